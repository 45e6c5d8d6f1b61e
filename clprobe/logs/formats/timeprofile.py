"""MNN's timeProfile.out: the same time twice, by operator and then by type.

Node Name   Op Type       Avg(ms)    %           Flops Rate
conv1       Convolution   0.250000   5.000000    9.000000

Node Type     Avg(ms)    %           Called times   Flops Rate
Convolution   4.000000   80.000000   12.000000      99.000000
total time : 5.000000 ms, total mflops : 300.000000
"""

import re
from collections.abc import Iterator

from clprobe.logs.formats import mnn
from clprobe.logs.formats.rows import (
    DECIMAL,
    END,
    HEADLESS_REACH,
    NAN,
    NUMBER,
    RowForm,
    check_shares,
    number,
    optional_number,
    scan,
)
from clprobe.logs.table import LogFormat, LogOp, LogTable, pair

FORMAT = LogFormat(
    "mnn-timeprofile",
    "MNN's timeProfile.out",
    "MNN",
    "timeProfile.out waits after each operator, which inflates the small ones and the frame, "
    "above all on a GPU. Its times are wall time and cannot show what the CPU spends.",
    mnn.ACTIVITIES,
    on_opencl=mnn.ON_OPENCL,
    stalls=True,
)

_HEADING = re.compile(
    r"Node\s+(?:(?P<named>Name\s+Op\s+)Type|Type)\s+Avg\s*\(ms\)\s+%"
    r"(?:\s+Called\s+times)?(?:\s+Flops\s+Rate)?"
)
_AFTER_ROWS = re.compile(rf"Print\s+<=|Sort\s+by\s|total\s+time\s*:\s*(?P<total>{NUMBER})\s*ms")
_ALL_RUNS = re.compile(rf".{{0,200}}?cost\s+time:\s*({NUMBER})\s*ms", re.DOTALL)
_SHARE = rf"({DECIMAL}|{NAN})"
_OPERATOR_ROW = RowForm(
    re.compile(rf"\s([A-Za-z]\w*)\s+({DECIMAL})\s+{_SHARE}\s+{_SHARE}{END}"), columns=3
)
_TYPE_ROW = RowForm(
    re.compile(rf"\s({DECIMAL})\s+{_SHARE}\s+(\d{{1,15}})(?:[.,]0+)?\s+{_SHARE}{END}"), columns=4
)
# Without a heading, only the tool's six decimal places tell its rows from other figures.
_BARE_ROW = re.compile(
    r"(?<!\S)[A-Za-z]\w*(?:\s+\d{1,9}[.,]\d{6}){3}(?P<fourth>\s+\d{1,3}[.,]\d{6})?(?!\S)"
)

_DEFAULT_RUNS = 100
# The tool adds each call's time to a single-precision total, and each addition can lose this much.
_DRIFT_PCT = 100 * 2**-24
_MOST_DRIFT_PCT = 3  # the losses mostly cancel, so more than this is a missing row


def read(text: str) -> Iterator[LogTable]:
    preamble = 0
    previous = None
    for start, end, named, headed in _sections(text):
        title = f"timeProfile.out, by {'operator' if named else 'type'}"
        given = mnn.arguments(text, preamble, start)
        table = LogTable(FORMAT, title, start, mnn.settings(given), grouped=not named)
        after = _AFTER_ROWS.search(text, start, end)
        preamble, shares = _read_rows(text, start, after.start() if after else end, table, headed)
        runs = max(
            _DEFAULT_RUNS, mnn.whole_number(given, "runs") or 0, _runs_timed(text, start, end)
        )
        drift = _DRIFT_PCT * runs * sum(op.calls for op in table.ops)
        check_shares(table, shares, 1e-6, min(drift, _MOST_DRIFT_PCT))
        if after and after["total"]:
            table.stated_ms = number(after["total"])
        elif table.grouped and table.complete:
            table.stated_ms = table.read_ms
        table.frame_ms = table.stated_ms or None
        if previous and table.grouped and not previous.grouped and _same_run(previous, table):
            table.settings = previous.settings
            pair(table, previous)
        yield table
        previous = table


def _runs_timed(text: str, start: int, end: int) -> float:
    """The tool ends with the time of all its runs, after that of one."""
    for after in _AFTER_ROWS.finditer(text, start, end):
        if after["total"] and (whole := _ALL_RUNS.match(text, after.end(), end)):
            return number(whole[1]) / (number(after["total"]) or 1)
    return 0


def _sections(text: str) -> Iterator[tuple[int, int, bool, bool]]:
    """Each table's start and end, whether it is by operator, and whether it has a heading."""
    headings = list(_HEADING.finditer(text))
    ends = [*(heading.start() for heading in headings), len(text)]
    bare = _BARE_ROW.search(text, 0, min(ends[0], HEADLESS_REACH))
    if bare and (headings or _AFTER_ROWS.search(text, bare.end(), HEADLESS_REACH)):
        start = bare.start() if bare["fourth"] else text.rfind("\n", 0, bare.start()) + 1
        yield start, ends[0], not bare["fourth"], False
    for heading, end in zip(headings, ends[1:], strict=True):
        yield heading.end(), end, bool(heading["named"]), True


def _read_rows(text: str, start: int, end: int, table: LogTable, headed: bool) -> tuple[int, float]:
    """Return where the rows end, and the sum of their percentages."""
    form = _TYPE_ROW if table.grouped else _OPERATOR_ROW
    position, shares = start, 0.0
    for name, _, row in scan(text, start, end, form, table, headed=headed):
        if table.grouped:
            cost, share, count, flops = row.groups()
            kind, calls = name, int(count)
        else:
            kind, cost, share, flops = row.groups()
            calls = 1
        position = row.end()
        if not name:
            table.unreadable_rows += 1
            continue
        table.ops.append(LogOp(name, kind, None, calls, number(cost), optional_number(flops)))
        shares += optional_number(share) or 0.0

    if not table.ops:
        table.gaps.append("it has no rows")
    return position, shares


def _same_run(operators: LogTable, types: LogTable) -> bool:
    if not (operators.ops and types.ops):
        return False
    if not (operators.stated_ms and types.stated_ms):
        return True
    return abs(operators.stated_ms - types.stated_ms) < 0.02 * types.stated_ms
