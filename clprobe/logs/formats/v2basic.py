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

from clprobe.logs.formats import kerneltime, mnn
from clprobe.logs.formats.rows import NAN, NUMBER, RowForm, check_sum, number, optional_number, scan
from clprobe.logs.table import CPU, UNKNOWN_TYPE, LogFormat, LogOp, LogTable, Times

FORMAT = LogFormat(
    "mnn-v2basic",
    "MNN's MNNV2Basic.out",
    "MNN",
    "MNNV2Basic.out times the calling thread by the wall clock. It cannot show CPU time, other "
    "threads or, on a GPU, how long each operator takes there.",
    mnn.ACTIVITIES,
    on_opencl=mnn.ON_OPENCL,
    enqueue_advice=mnn.ENQUEUE_ADVICE,
)

_HEADING = re.compile(r"Run\s+\d{1,9}\s+time:")
_ANY_ROW = re.compile(r"average\s+cost\s")
_ROW = RowForm(
    re.compile(
        rf"(?:\[(?<=\s\[)([A-Za-z]\w*)\]\s+run|run)\s+(\d{{1,9}})\s+average\s+cost\s+({NUMBER})\s*ms"
        rf"(?:,\s*({NUMBER}|{NAN})\s*%(?:,\s*FlopsRate:\s*({NUMBER}|{NAN})\s*%)?)?(?!,)"
    ),
    columns=4,
    mark=re.compile(r"average\s+cost|FlopsRate|\]\s+run\b"),
)

# With fewer ticks than this in a typical row, its rank is a matter of luck.
_ENOUGH_TICKS = 20
# With this much of the flops, the rows read are nearly all of the model.
_NEARLY_ALL_PCT = 95
# OpSum is part of Avg, unless it counts more runs. A little is allowed for rounding.
_WARM_UP_RATIO = 1.02


def read(text: str) -> Iterator[LogTable]:
    marks = heapq.merge(_HEADING.finditer(text), mnn.CLOSING.finditer(text), key=re.Match.start)
    preamble = position = 0
    headed = False
    for mark in (*marks, None):
        end = mark.start() if mark else len(text)
        closing = mark if mark and mark.re is mnn.CLOSING else None
        first_row = _ANY_ROW.search(text, position, end)
        if first_row or (closing and (headed or closing["sum"])):
            table = LogTable(FORMAT, "MNNV2Basic.out", first_row.start() if first_row else end)
            table.settings = mnn.settings(mnn.arguments(text, preamble, table.offset))
            # A build that times its kernels prints them between the heading and the rows.
            headed &= text.find(kerneltime.SIGN, position, table.offset) < 0
            # The next run's preamble follows the last row if this run has no closing line.
            preamble = _read_rows(text, position, end, table, headed)
            _read_closing(closing, table)
            yield table
        if mark:
            position, headed = mark.end(), mark.re is _HEADING


def closes(text: str, start: int, closing: re.Match[str]) -> bool:
    """Whether a closing line is this tool's. ModuleBasic.out prints one like it."""
    signs = (sign.search(text, start, closing.start()) for sign in (_HEADING, _ANY_ROW))
    return bool(closing["sum"]) or any(signs)


def _read_rows(text: str, start: int, end: int, table: LogTable, headed: bool) -> int:
    """Return where the rows end."""
    last = None
    for name, _, last in scan(text, start, end, _ROW, table, headed=headed):
        kind, _, cost, _, flops = last.groups()
        if kind and not name:
            name, kind = f"[{kind}]", None
        table.ops.append(
            LogOp(name, kind or UNKNOWN_TYPE, None, 1, number(cost), optional_number(flops))
        )
    if not last:
        table.gaps.append("it has no rows")
        return start
    table.runs = int(last[2])
    # Rows are sorted by cost, so the last one's share gives the frame time most precisely.
    if share := optional_number(last[4]):
        table.frame_ms = 100 * number(last[3]) / share or None
    return last.end()


def _read_closing(closing: re.Match[str] | None, table: LogTable) -> None:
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
    if _only_enqueues(table, flops):
        table.times = Times.ENQUEUE
    if table.stated_ms and table.frame_ms:
        table.counts_warm_up = table.stated_ms > _WARM_UP_RATIO * table.frame_ms


def _only_enqueues(table: LogTable, flops_pct: float) -> bool:
    """This tool does not wait after an operator, so on a GPU a row does not hold its work."""
    if table.settings.backend:
        return table.settings.backend != CPU
    rows_ms = table.all_rows_ms
    if rows_ms is None and flops_pct > _NEARLY_ALL_PCT:
        rows_ms = table.read_ms
    return rows_ms is not None and rows_ms < mnn.ENQUEUE_SHARE * (table.frame_ms or 0)


def _coarse_tick(table: LogTable, extremes: list[float]) -> int | None:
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
