"""What is missing or unreadable is reported, and what is whole is not."""

import gzip

import pytest

from clprobe.errors import UsageError
from clprobe.logs import reader
from clprobe.logs.formats import rows
from tests.unit.logs import writers
from tests.unit.logs.writers import EVENTS, Event, Node, explained, findings, without

V2BASIC = writers.v2basic()
TIMEPROFILE = writers.timeprofile()
PADDLE = writers.paddle({0: EVENTS})
MERGED = writers.paddle({None: EVENTS})
OLD_MERGED = writers.paddle({None: EVENTS}, ratio=False)

layouts = pytest.mark.parametrize(
    "layout", [str, lambda log: " ".join(log.split())], ids=["lines", "one line"]
)


def names(log, table=0):
    return [op["name"] for op in explained(log)["tables"][table]["ops"]]


@layouts
@pytest.mark.parametrize(
    ("log", "good", "bad", "lost"),
    [
        (V2BASIC, "0.133700", "0.1#3700", "207"),
        (V2BASIC, "cost 2.511300", "cost -2.511300", "stem/conv"),
        (TIMEPROFILE, "1.207100", "???", "neck/conv"),
        (PADDLE, "231.25", "n/a", "layer_norm"),
        (PADDLE, "231.25", "2 31.25", "layer_norm"),
        (OLD_MERGED, "612.5", "", "matmul"),
        (OLD_MERGED, "54.5", "5x.5", "dropout"),
    ],
    ids=range(7),
)
def test_an_unreadable_row_is_counted_and_spares_the_others(layout, log, good, bad, lost):
    damaged = layout(log.replace(good, bad, 1))
    assert names(damaged) == [name for name in names(log) if name != lost]
    assert explained(damaged)["tables"][0]["unreadable_rows"] == 1
    assert "1 row could not be read" in findings(damaged)["incomplete-log"]


@pytest.mark.parametrize(
    ("log", "name"),
    [(V2BASIC, "gate"), (writers.v2basic(age=1), "gate"), (TIMEPROFILE, "gate"), (PADDLE, "gelu")],
    ids=range(4),
)
def test_a_row_removed_without_trace_shows_in_the_sums(log, name):
    assert "the rows read make up" in findings(without(log, name))["incomplete-log"]


@layouts
@pytest.mark.parametrize("ellipsis", ["...", "……", "[...]", "<snip>"])
def test_an_ellipsis_marks_a_table_that_has_no_sums(layout, ellipsis):
    log = layout(OLD_MERGED.replace("\ngelu", f"\n{ellipsis}\ngelu"))
    assert names(log) == names(OLD_MERGED)
    assert "elided" in findings(log)["incomplete-log"]


def test_a_missing_thread_shows_against_the_merged_report():
    log = without(writers.merged_and_threads(), "thread1::")
    assert "50.0% of the merged report's calls" in findings(log)["incomplete-log"]


def test_a_cut_merged_report_gives_way_to_the_threads():
    log = writers.merged_and_threads().replace("\ngelu", "\n#", 1).replace("203.5", "", 1)
    assert [table["same_time_as"] for table in explained(log)["tables"]] == [1, None]


def test_reports_of_different_runs_are_not_paired():
    log = MERGED + writers.paddle({0: [Event("matmul", 900, 7000.5)]})
    assert [table["same_time_as"] for table in explained(log)["tables"]] == [None, None]


def test_an_elided_heading_does_not_join_two_reports():
    lines = writers.merged_and_threads().splitlines()
    second = lines.index(writers.BANNER, 1)
    log = "\n".join([*lines[:second], "...", *(line for line in lines if "::" in line)])
    assert [len(table["ops"]) for table in explained(log)["tables"]] == [4, 8]


@pytest.mark.parametrize(
    ("log", "first"),
    [(V2BASIC, "neck/conv"), (TIMEPROFILE, "neck/conv"), (PADDLE, "thread0::layer_norm")],
    ids=range(3),
)
def test_a_table_without_its_top_is_read(log, first):
    cut = log[log.index(first) :]
    assert names(cut)[0] == first.removeprefix("thread0::")
    assert "incomplete-log" in findings(cut)


def test_shares_of_a_cut_table_are_shares_of_the_whole():
    assert "dominant-op" not in findings(without(PADDLE, "matmul"))


@pytest.mark.parametrize(
    "prose", ["thread0::matmul takes 61% here", "pass 2\nloss 0.25", "Total time: 16.5"]
)
def test_prose_after_a_table_is_no_row(prose):
    assert explained(f"{PADDLE}{prose}\n") == explained(PADDLE)


def test_other_output_between_rows_is_no_row():
    assert explained(PADDLE.replace("thread0::gelu", "saving\nthread0::gelu")) == explained(PADDLE)


def test_figures_that_contradict_each_other_are_reported():
    assert "Calls times Ave." in findings(PADDLE.replace("612.5", "912.5"))["figures-disagree"]
    repeated = V2BASIC.replace("Avg=", V2BASIC.splitlines()[2] + "\nAvg=")
    assert "of OpSum" in findings(repeated)["figures-disagree"]


@layouts
def test_nested_rows_with_plain_names_are_found_by_their_figures(layout):
    parts = (Event("relu", 5, 20.5), Event("conv", 5, 300.25, (Event("pack", 5, 70.125),)))
    events = [Event("Executor::Run", 5, 500.5, parts), Event("feed", 5, 31.75)]
    log = layout(writers.paddle({None: events}, overhead=0.1))
    assert names(log) == ["Executor::Run", "feed"]
    assert "conv computes longest (56.4%)" in findings(log)["container-op"]


def test_many_nested_rows_in_descending_order_are_found():
    parts = tuple(Event(f"part{n}", 5, 40.37 - 1.93 * n) for n in range(15))
    log = writers.paddle({None: [Event("Executor::Run", 5, 500.5, parts), Event("feed", 5, 1.75)]})
    assert names(" ".join(log.split())) == ["Executor::Run", "feed"]


def test_a_top_level_copy_is_not_taken_for_a_nested_one():
    log = writers.paddle({None: [*EVENTS, Event("GpuMemcpySync:CPU->GPU", 4, 9.5)]}, overhead=0.1)
    assert len(names(" ".join(log.split()))) == 5


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (bytes(4096), "binary"),
        (gzip.compress(writers.GPU_LOG.read_bytes(), mtime=0), "binary"),
        (b"step 1 2 3 4 5\nstep 2 3 4 5 6\n", "No profiler's table"),
        (PADDLE[: PADDLE.index("thread0")].encode(), "no row that can be read"),
    ],
    ids=range(6),
)
def test_other_files_get_the_cause_and_the_known_formats(data, cause):
    with pytest.raises(
        UsageError, match=f"(?s){cause}.*MNNV2Basic.*timeProfile.*Paddle.*clprobe trace"
    ):
        reader.read_log(data)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 3)
    with pytest.raises(UsageError, match="over 3 rows"):
        explained(PADDLE)


def test_sums_that_drift_in_single_precision_are_no_damage():
    nodes = [Node(f"n{index}", f"Type{index % 5}", 0.05) for index in range(600)]
    for share in ("20.004000", "19.996000"):
        log = writers.timeprofile(nodes, by_name=False).replace("20.000000 \t120", f"{share} \t120")
        assert share in log
        assert not findings(log)


def test_a_small_row_missing_from_a_small_model_is_not_taken_for_drift():
    log = writers.timeprofile([*writers.NODES, Node("tiny", "Scale", 0.004)], by_name=False)
    assert "99.9%" in findings(without(log, "Scale"))["incomplete-log"]


def test_the_top_of_a_table_is_a_share_of_the_frame():
    log = writers.v2basic(backend=0)
    cut = log[: log.index("neck/conv")]
    assert list(findings(cut)) == ["incomplete-log"]
    assert "2 operators with 4.4% of the time, about 4.01 ms" in writers.text(cut, width=100)
    assert "--workload" not in writers.text(cut)


def test_no_row_is_called_the_costliest_while_a_missing_one_may_be():
    nodes = [Node(f"n{index}", f"Type{index}", 0.0125) for index in range(8)]
    log = writers.v2basic([*nodes, Node("b", "MatMul", 0.3), Node("stem", "Convolution", 0.6)])
    log = without(log, "stem")
    assert "30.0% of the time. The missing rows may hold more." in findings(log)["dominant-op"]


def test_shares_without_any_total_say_what_they_are_of():
    log = OLD_MERGED.replace("\ngelu", "\n...\ngelu")
    assert "61.2% of the rows read" in findings(log)["dominant-op"]
