"""Rows never join another table's, and a stray line does not divide a table."""

import re

import pytest

from clprobe.logs.reader import read_log
from tests.unit.logs import writers
from tests.unit.logs.writers import Event, Node

NODES = [Node("a1", "Softmax", 7.0), Node("a2", "Interp", 9.0), Node("a3", "Scale", 11.0)]
EVENTS = [Event("concat", 10, 900.5), Event("split", 10, 70.5), Event("scale", 10, 60.5)]
STRAY = "W0301 12:00:01.123456 991 alloc.cc:77] the pool grew to 512 MB in 3 steps\n"


def lite(**form):
    other = writers.paddle_lite(scale=3, **form).replace("conv2d", "fc").replace("pool", "act")
    return writers.paddle_lite(**form), other


LOGS = {
    "v2basic": (writers.v2basic(), writers.v2basic(NODES)),
    "timeprofile": (writers.timeprofile(), writers.timeprofile(NODES)),
    "modulebasic": (writers.modulebasic(), writers.modulebasic(NODES)),
    "kernel time": (writers.kernel_times() * 3, writers.kernel_times({"A0": 5, "B0": 7})),
    "paddle-lite": lite(),
    "paddle-lite, detailed": lite(concise=False),
    "paddle-lite, older": tuple(log.replace("KernelFuncName", "KernelName") for log in lite()),
    "paddle": (writers.paddle({0: writers.EVENTS}), writers.paddle({0: EVENTS})),
    "tflite": (writers.tflite(), writers.tflite(NODES)),
}


def profiles(log):
    tables = (table for table in read_log(log.encode()).tables if not table.same_time_as)
    return [(len(table.ops), round(table.read_ms, 3), table.complete) for table in tables]


@pytest.mark.parametrize("tool", LOGS)
def test_another_tables_rows_stay_out(tool):
    log, other = LOGS[tool]
    rows = [row for row in other.splitlines(True) if re.search(r"\d\.\d.*\d\.\d|kernel time", row)]
    assert rows
    for row in rows:
        for pasted in f"{row}\nand then:\n\n{log}", f"{log}\nand before:\n{row}":
            assert set(profiles(log)) <= set(profiles(pasted)), pasted


@pytest.mark.parametrize("tool", LOGS)
def test_a_stray_line_changes_nothing_between_rows_and_divides_nothing_within_one(tool):
    log, _ = LOGS[tool]
    whole = profiles(log)
    for line in re.finditer(r".+\n", log):
        assert profiles(log[: line.start()] + STRAY + log[line.start() :]) == whole, line
        middle = sum(line.span()) // 2
        assert len(profiles(log[:middle] + STRAY + log[middle:])) == len(whole), line


def test_a_frame_with_a_spoilt_name_still_counts():
    frame = writers.kernel_times()
    spliced = frame.replace("ci3hi", f"ci3hi{STRAY.replace('W0301', 'WARN:')}")
    (table,) = read_log(f"{spliced}{frame * 2}Avg= 1.5 ms, min= 1 ms, max= 2 ms".encode()).tables
    assert (table.runs, table.frame_ms) == (3, 1.5)
    assert [op.name for op in table.ops] == list(writers.KERNELS)
