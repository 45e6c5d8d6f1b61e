"""MNNV2Basic.out: a heading, a row for each operator, and a closing line.

    Run 10 time:
        conv1  [Convolution] run 10 average cost 0.250000 ms, 5.000 %, FlopsRate: 9.000 %
    Avg= 5.000000 ms, OpSum = 4.900000 ms min= 4.000000 ms, max= 6.000000 ms

Older versions lack the type, the percentages or OpSum.
"""

import heapq
import math
import re
import statistics
from collections.abc import Iterator

from clprobe.logs import mnn
from clprobe.logs.rows import NAN, NUMBER, RowForm, check_sum, number, optional_number, scan
from clprobe.logs.table import Op, Table

UNKNOWN_TYPE = "Unknown"

_HEADING = re.compile(r"Run\s+\d{1,9}\s+time:")
_CLOSING = re.compile(
    rf"Avg\s*=\s*(?P<avg>{NUMBER})\s*ms,?(?:\s*OpSum\s*=\s*(?P<sum>{NUMBER})\s*ms,?)?"
    rf"(?:\s*min\s*=\s*(?P<min>{NUMBER})\s*ms,?\s*max\s*=\s*(?P<max>{NUMBER})\s*ms)?"
)
_ANY_ROW = re.compile(r"average\s+cost\s")
_ROW = RowForm(
    re.compile(
        rf"(?:\[(?<=\s\[)([A-Za-z]\w*)\]\s+run|run)\s+(\d{{1,9}})\s+average\s+cost\s+({NUMBER})\s*ms"
        rf"(?:,\s*({NUMBER}|{NAN})\s*%(?:,\s*FlopsRate:\s*({NUMBER}|{NAN})\s*%)?)?(?!,)"
    ),
    columns=4,
    mark=re.compile(r"average\s+cost|FlopsRate|\]\s+run\b"),
)

# On the CPU the rows cover nearly all of a frame. Far less means that the work ran elsewhere.
_ENQUEUE_SHARE = 0.5
# With fewer ticks than this in a typical row, its rank is a matter of luck.
_ENOUGH_TICKS = 20


def read(text: str) -> Iterator[Table]:
    marks = heapq.merge(_HEADING.finditer(text), _CLOSING.finditer(text), key=re.Match.start)
    preamble = position = 0
    headed = False
    for mark in (*marks, None):
        end = mark.start() if mark else len(text)
        closing = mark if mark and mark.re is _CLOSING else None
        first_row = _ANY_ROW.search(text, position, end)
        if first_row or (closing and (headed or closing["sum"])):
            table = Table("mnn-v2basic", "MNNV2Basic.out", first_row.start() if first_row else end)
            mnn.read_preamble(text, preamble, table.offset, table)
            # The next run's preamble follows the last row if this run has no closing line.
            preamble = _read_rows(text, position, end, table, headed)
            _read_closing(closing, table)
            yield table
        if mark:
            position, headed = mark.end(), mark.re is _HEADING


def _read_rows(text: str, start: int, end: int, table: Table, headed: bool) -> int:
    """Return where the rows end."""
    last = None
    for name, _, last in scan(text, start, end, _ROW, table, headed=headed):
        kind, _, cost, _, flops = last.groups()
        if kind and not name:
            name, kind = f"[{kind}]", None
        table.ops.append(
            Op(name, kind or UNKNOWN_TYPE, None, 1, number(cost), optional_number(flops))
        )
    if not last:
        table.gaps.append("it has no rows")
        return start
    table.runs = int(last[2])
    # Rows are sorted by cost, so the last one's share gives the frame time most precisely.
    if share := optional_number(last[4]):
        table.frame_ms = 100 * number(last[3]) / share or None
    return last.end()


def _read_closing(closing: re.Match[str] | None, table: Table) -> None:
    extremes = []
    if closing:
        table.frame_ms = number(closing["avg"]) or None
        table.stated_ms = optional_number(closing["sum"])
        extremes = [number(cell) for cell in closing.group("min", "max") if cell]
    else:
        table.gaps.append("the closing Avg= line is missing")

    rows = len(table.ops)
    flops = sum(op.flops_pct or 0.0 for op in table.ops)
    if table.stated_ms and rows:
        slack = 1e-4 * table.stated_ms + 1e-6 * (rows + 1)
        check_sum(table, table.read_ms, table.stated_ms, slack, "OpSum")
    # Rows that cost nothing leave OpSum as it is, but they do have flops.
    if flops and table.complete:
        check_sum(table, flops, 100, 0.005 + 0.0005 * rows, "the model's flops")

    table.tick_ms = _coarse_tick(table, extremes)
    if table.backend:
        table.enqueue_only = table.backend != mnn.CPU
    elif table.frame_ms and (table.stated_ms is not None or table.complete or flops > 95):
        table.enqueue_only = table.whole_ms < _ENQUEUE_SHARE * table.frame_ms


def _coarse_tick(table: Table, extremes: list[float]) -> int | None:
    """A row is a sum of clock differences over the runs, so it holds whole ticks."""
    runs = table.runs
    if not runs:
        return None
    slack = min(1e-6 * runs + 1e-4, 0.05)  # rows are printed to six places
    sums = [op.total_ms * runs for op in table.ops]
    readings = [reading for reading in (*extremes, *sums) if reading]
    if len(readings) < 2 or any(abs(each - round(each)) > slack for each in readings):
        return None
    # A few readings may share a factor by chance.
    tick = math.gcd(*map(round, readings)) if len(readings) >= 8 else 1
    return tick if tick and statistics.median(sums) < _ENOUGH_TICKS * tick else None
