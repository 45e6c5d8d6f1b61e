import pytest

from tests.unit.logs import writers
from tests.unit.logs.writers import EVENTS, Event, Node, findings, load_block, paddle, v2basic

TICKS = [Node(f"n{index}", "Convolution", index % 3 / 10) for index in range(12)]


def test_the_gpu_log():
    found = findings(writers.GPU_LOG.read_text())
    assert list(found) == ["enqueue-times-only", "cpu-load", "coarse-clock"]
    assert "only 5.2 of the 41.3 ms" in found["enqueue-times-only"]
    assert "about 12.9 ms of CPU a frame, most of it" in found["cpu-load"]
    assert "ticks at 1 ms" in found["coarse-clock"]


@pytest.mark.parametrize(
    ("preamble", "frame_ms", "expected"),
    [
        ("", 40, True),
        ("", 4, False),
        ("Use extra forward type: 3", 40, True),
        ("Use extra forward type: 3", 4, True),
        ("Use extra forward type: 0", 40, False),
        ("Use extra forward type: 3\nflops is 9.5 M, backendType is 13", 40, False),
        ("Use extra forward type: 3\nCan't Find type=3 backend, use 0 instead", 40, False),
    ],
)
def test_rows_are_enqueue_times_only_on_a_gpu(preamble, frame_ms, expected):
    found = findings(f"{preamble}\n{v2basic(frame_ms=frame_ms)}")
    assert ("enqueue-times-only" in found) == expected
    assert ("dominant-op" in found) != expected
    assert "coarse-clock" not in found


def test_missing_rows_do_not_pass_for_a_gpu():
    assert "enqueue-times-only" not in findings(writers.without(v2basic(age=1), "/conv"))


def test_each_run_keeps_its_own_backend_and_load():
    log = (
        v2basic(backend=3, frame_ms=40)
        + load_block(10, 20)
        + v2basic(backend=0)
        + load_block(99, 99)
    )
    result = writers.explained(log)
    assert [table["backend"] for table in result["tables"]] == ["OpenCL", "CPU"]
    gpu, cpu = (each["text"] for each in result["findings"] if each["id"] == "cpu-load")
    assert "about 4 ms of CPU a frame, and enqueueing (3.89 ms) can explain" in gpu
    assert "99.00%" in cpu
    assert "enqueue" not in cpu


def test_a_load_block_alone():
    result = writers.explained(load_block(12.5, 40))
    assert result["tables"] == []
    assert result["loads"][0]["max"]["single_core_pct"] == 40
    assert "12.50% of one core" in result["findings"][0]["text"]


def test_a_coarse_clock_needs_whole_ticks_everywhere_and_few_of_them():
    assert "ticks at 1 ms" in findings(v2basic(TICKS, extremes=(1, 3)))["coarse-clock"]
    assert "coarse-clock" not in findings(v2basic(TICKS, extremes=(1.031, 2.977)))
    assert "coarse-clock" not in findings(v2basic(TICKS, extremes=(1, 3), runs=1000))


def test_a_coarse_clock_shows_through_rounded_averages():
    thirds = [node._replace(ms=node.ms * 100 / 3) for node in TICKS]
    assert "ticks at 10 ms" in findings(v2basic(thirds, extremes=(30, 50), runs=3))["coarse-clock"]


def test_op_sum_above_the_frame_time():
    assert "warm-up-counted" in findings(v2basic(frame_ms=3))
    assert "warm-up-counted" not in findings(v2basic())


def test_waiting_is_told_from_computing_and_said_once():
    log = writers.merged_and_threads([Event("send_barrier", 4, 3000), *EVENTS])
    (finding,) = writers.explained(log)["findings"]
    assert finding["id"] == "barrier-dominates"
    assert "75.0% of the time is waiting in send_barrier" in finding["text"]


def test_a_short_barrier_is_no_finding():
    found = findings(paddle({0: [*EVENTS, Event("send_barrier", 4, 9.5)]}))
    assert list(found) == ["dominant-op"]


def test_an_even_profile_has_no_dominant_operator():
    assert not findings(paddle({0: [Event(name, 10, 25.5) for name in "abc"]}))


@pytest.mark.parametrize(("lookup_ms", "dense"), [(12.5, True), (900.5, False)])
def test_dense_embedding_updates(lookup_ms, dense):
    events = [Event("adam", 50, 2000), Event("lookup_table_v2_grad", 50, 1500), *EVENTS]
    log = paddle({0: [*events, Event("lookup_table_v2", 50, lookup_ms)]})
    assert ("dense updates" in findings(log)["dominant-op"]) == dense


def test_one_slow_call_is_start_up():
    found = findings(paddle({0: [Event("prepare", 20, 700, longest=690), *EVENTS]}, overhead=0.4))
    assert found["start-up-cost"].startswith("prepare (41.2%, 690 ms in one call)")
    assert found["dominant-op"].startswith("matmul")
    assert found["framework-overhead"].startswith("40.0%")


def test_enqueue_times_are_not_ranked():
    shown = writers.text(v2basic(backend=3, frame_ms=40))
    assert "not ranked" in shown
    assert "stem/conv" not in shown
    assert "share" not in shown


def test_an_enqueue_far_above_the_noise_is_named():
    quick = [Node(f"n{index}", "Convolution", 0.0041 + index / 1000) for index in range(20)]
    assert "slow-enqueue" not in findings(v2basic(quick, backend=3, frame_ms=1))
    found = findings(v2basic([*quick, Node("boxes", "TopKV2", 6.5)], backend=3, frame_ms=9))
    assert "boxes takes 6.5 ms" in found["slow-enqueue"]


def test_a_container_is_not_computing():
    found = findings(paddle({0: [Event("while", 10, 1500), *EVENTS]}))
    assert list(found) == ["container-op"]
    assert "while takes 60.0%" in found["container-op"]
    assert "counts twice" in found["container-op"]


def test_the_while_of_mnn_does_compute():
    assert list(findings(v2basic([Node("bmm", "While", 9.1234), *writers.NODES]))) == [
        "dominant-op"
    ]


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (paddle({0: [Event("GpuMemcpySync:CPU->GPU", 9, 3000), *EVENTS]}), "75.0% of the time"),
        (v2basic([*writers.NODES, Node("r", "Raster", 15.5732)]), "80.0% of the time"),
    ],
    ids=["transfer", "layout"],
)
def test_copies_are_not_computing(log, expected):
    assert list(findings(log)) == ["copies"]
    assert findings(log)["copies"].startswith(expected)


@pytest.mark.parametrize(("total_ms", "found"), [(300, True), (30, False)])
def test_copies_inside_other_rows_show_in_the_summary(total_ms, found):
    log = paddle({0: EVENTS}, overhead=0.1).replace("0      Total: 0", f"40  Total: {total_ms}")
    assert ("30.0% of the time (300 ms)" in findings(log).get("copies", "")) == found
    assert ("copies" in findings(log)) == found


def test_a_load_is_not_tied_to_a_frame_that_the_profiler_lengthened():
    assert "cannot be tied" in findings(writers.timeprofile() + load_block(10, 20))["cpu-load"]
    assert "about 1.04 ms of CPU" in findings(writers.tflite() + load_block(10, 20))["cpu-load"]
