"""MNN's timeProfile.out: the same time twice, by operator and then by type.

Node Name   Op Type       Avg(ms)    %           Flops Rate
conv1       Convolution   0.250000   5.000000    9.000000

Node Type     Avg(ms)    %           Called times   Flops Rate
Convolution   4.000000   80.000000   12.000000      99.000000
total time : 5.000000 ms, total mflops : 300.000000
"""

import re
from collections.abc import Iterator

from clprobe.logs import mnn
from clprobe.logs.rows import (
    DECIMAL,
    END,
    HEADLESS_REACH,
    NAN,
    NUMBER,
    RowForm,
    check_sum,
    number,
    optional_number,
    scan,
)
from clprobe.logs.table import Op, Table, pair

BY_OPERATOR = "timeProfile.out, by operator"
BY_TYPE = "timeProfile.out, by type"

_HEADING = re.compile(
    r"Node\s+(?:(?P<named>Name\s+Op\s+)Type|Type)\s+Avg\s*\(ms\)\s+%"
    r"(?:\s+Called\s+times)?(?:\s+Flops\s+Rate)?"
)
_AFTER_ROWS = re.compile(rf"Print\s+<=|Sort\s+by\s|total\s+time\s*:\s*(?P<total>{NUMBER})\s*ms")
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


def read(text: str) -> Iterator[Table]:
    preamble = 0
    previous = None
    for start, end, named, headed in _sections(text):
        table = Table("mnn-timeprofile", BY_OPERATOR if named else BY_TYPE, start)
        mnn.read_preamble(text, preamble, start, table)
        after = _AFTER_ROWS.search(text, start, end)
        preamble = _read_rows(text, start, after.start() if after else end, table, headed)
        if after and after["total"]:
            table.stated_ms = number(after["total"])
        elif not named and table.complete:
            table.stated_ms = table.read_ms
        table.frame_ms = table.stated_ms or None
        if previous and previous.title == BY_OPERATOR and not named and _same_run(previous, table):
            table.backend, table.input_elements = previous.backend, previous.input_elements
            pair(table, previous)
        yield table
        previous = table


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


def _read_rows(text: str, start: int, end: int, table: Table, headed: bool) -> int:
    """Return where the rows end."""
    named = table.title == BY_OPERATOR
    form = _OPERATOR_ROW if named else _TYPE_ROW
    position, shares = start, 0.0
    for name, _, row in scan(text, start, end, form, table, headed=headed):
        if named:
            kind, cost, share, flops = row.groups()
            calls = 1
        else:
            cost, share, count, flops = row.groups()
            kind, calls = name, int(count)
        position = row.end()
        if not name:
            table.unreadable_rows += 1
            continue
        table.ops.append(Op(name, kind, None, calls, number(cost), optional_number(flops)))
        shares += optional_number(share) or 0.0

    if not table.ops:
        table.gaps.append("it has no rows")
    elif shares:
        table.stated_ms = 100 * table.read_ms / shares
        # The tool sums in single precision.
        check_sum(table, shares, 100, 0.005 + 1e-5 * len(table.ops), "the total time")
    return position


def _same_run(operators: Table, types: Table) -> bool:
    if not (operators.ops and types.ops):
        return False
    if not (operators.stated_ms and types.stated_ms):
        return True
    return abs(operators.stated_ms - types.stated_ms) < 0.02 * types.stated_ms
