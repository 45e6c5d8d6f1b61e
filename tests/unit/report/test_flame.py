from clprobe.report.charts.flame import boxes


def test_callees_lie_within_their_callers():
    found = boxes({"main;read;spin": 5, "main;enqueue": 2, "main": 1, "other;read": 2})
    assert {(box.name, box.depth, box.left, box.width) for box in found} == {
        ("main", 0, 0.0, 0.8),
        ("other", 0, 0.8, 0.2),
        ("enqueue", 1, 0.0, 0.2),
        ("read", 1, 0.2, 0.5),
        ("read", 1, 0.8, 0.2),
        ("spin", 2, 0.2, 0.5),
    }


def test_no_samples_give_no_boxes():
    assert boxes({"main": 0}) == []


def test_deep_recursion_is_cut_off():
    assert len(boxes({";".join(["again"] * 10_000): 1})) == 3000
