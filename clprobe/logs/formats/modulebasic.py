"""MNN's ModuleBasic.out: a frame time, and with 4 in its run mask the operators' times.

    conv1 [Convolution] : 2.5000000 ms, FLOP: 90.0000000, COUNT: 10, Speed: 36.0000000 GFlops
    Convolution : 40.0000000 ms, FLOP: 990.0000000, COUNT: 120, Speed: 24.7500000 GFlops
    OP Summer: 48.0000000 ms, Flops: 1000.0000000, Speed: 20.8333340 GFlops
    Avg= 5.000000 ms, min= 4.000000 ms, max= 6.000000 ms

Rows with a COUNT are totals over all runs. Older versions print only the types, for one frame and
without a COUNT, and the oldest without FLOP too.
"""

import itertools
import math
import re
from collections.abc import Iterator

from clprobe.logs.formats import mnn, v2basic
from clprobe.logs.formats.rows import NAN, NUMBER, RowForm, check_sum, last_match, number, scan
from clprobe.logs.table import LogFormat, LogOp, LogTable, Times, pair

FORMAT = LogFormat(
    "mnn-modulebasic",
    "MNN's ModuleBasic.out",
    "MNN",
    "ModuleBasic.out's times are wall time, and cannot show what the CPU spends. When it times "
    "operators it waits after each, which inflates the small ones and the frame.",
    mnn.ACTIVITIES,
    on_opencl=mnn.ON_OPENCL,
    stalls=True,
    enqueue_advice=mnn.ENQUEUE_ADVICE,
)

_SIGNS = ("ModuleBasic", "from input info", "Run for 0 time", "OP Summer", ", FLOP:")
_TIME = r"\d{1,15}[.,]\d{7}(?!\d)"
_FIGURES = (
    rf"\s+:\s+({_TIME})(?:\s*ms)?(?:,\s*FLOP:\s*({NUMBER})(?:,\s*COUNT:\s*(\d{{1,15}}))?"
    rf",\s*Speed:\s*(?:{NUMBER}|{NAN})\s*GFlops)?(?!,|\s*ms)"
)
_MARK = re.compile(r"FLOP:|GFlops")
_OPERATOR_ROW = RowForm(re.compile(rf"\s\[([A-Za-z]\w*)\]{_FIGURES}"), columns=4, mark=_MARK)
_TYPE_ROW = RowForm(re.compile(rf"(?<=\w)(){_FIGURES}"), columns=4, mark=_MARK)
_TYPES_HEADING = re.compile(r"Per\s+Type\s+Trace:")
_TOTAL = re.compile(rf"OP\s+Summer:\s*({NUMBER})")
_OPENING = re.compile(r"from\s+input\s+info")
_ROW_OR_TOTAL = re.compile(f"{_FIGURES}|{_TOTAL.pattern}")


def read(text: str) -> Iterator[LogTable]:
    if not any(sign in text for sign in _SIGNS):
        return
    start = 0
    for closing in (*mnn.CLOSING.finditer(text), None):
        end = closing.start() if closing else len(text)
        if any(text.find(sign, start, end) >= 0 for sign in _SIGNS):
            for first, last in itertools.pairwise(_cuts(text, start, end)):
                yield from _read_run(text, first, last, closing if last == end else None)
        start = closing.end() if closing else end


def _cuts(text: str, start: int, end: int) -> Iterator[int]:
    """A run whose closing line is lost ends with its last row before the next run's opening."""
    yield start
    for opening in _OPENING.finditer(text, start, end):
        if last := last_match(_ROW_OR_TOTAL, text[start : opening.start()]):
            yield start + last.end()
        start = opening.end()
    yield end


def _read_run(text: str, start: int, end: int, closing: re.Match[str] | None) -> list[LogTable]:
    given = mnn.arguments(text, start, end)
    total = _TOTAL.search(text, start, end)
    rows_end = total.start() if total else end
    heading = _TYPES_HEADING.search(text, start, rows_end)
    split, types_start = heading.span() if heading else (rows_end, start)
    tables = [
        table
        for table in (
            _read_rows(text, start, split, grouped=False),
            _read_rows(text, types_start, rows_end, grouped=True),
        )
        if table.ops
    ]
    if not tables and closing and not v2basic.closes(text, start, closing):
        tables = [LogTable(FORMAT, "ModuleBasic.out", end)]

    runs = _runs(tables, mnn.whole_number(given, "runs"))
    for table in tables:
        table.settings = mnn.settings(given)
        table.frame_ms = number(closing["avg"]) or None if closing else None
        if table.ops:
            _scale(table, runs, number(total[1]) if total else None)
    if len(tables) == 2:
        pair(summary=tables[1], detail=tables[0])
    return tables


def _read_rows(text: str, start: int, end: int, grouped: bool) -> LogTable:
    title = f"ModuleBasic.out, by {'type' if grouped else 'operator'}"
    table = LogTable(FORMAT, title, end, grouped=grouped)
    form = _TYPE_ROW if grouped else _OPERATOR_ROW
    if not grouped:
        # The rows by type follow, and would look like damaged ones.
        last = max((row.end() for row in form.figures.finditer(text, start, end)), default=start)
        end = last if _TYPE_ROW.figures.search(text, last, end) else end
    for name, _, row in scan(text, start, end, form, table, headed=False):
        kind, cost, flops, calls = row.groups()
        table.counted = bool(calls)
        op = LogOp(name, kind or name, None, int(calls or 1), number(cost))
        op.flops_pct = number(flops) if flops else None
        table.ops.append(op)
    return table


def _runs(tables: list[LogTable], asked: int | None) -> int:
    """Every COUNT is a multiple of the number of runs, which the tool does not print."""
    common = math.gcd(*(op.calls for table in tables for op in table.ops)) or 1
    return asked if asked and common % asked == 0 else common


def _scale(table: LogTable, runs: int, total_ms: float | None) -> None:
    """Turn totals into the figures of one frame, and flops into shares."""
    if total_ms is None:
        table.gaps.append("the OP Summer line is missing")
    else:
        # The tool sums in single precision.
        check_sum(table, table.read_ms, total_ms, 1e-4 * total_ms + 1e-5, "OP Summer")
        table.stated_ms = total_ms / runs
    flops = sum(op.flops_pct or 0.0 for op in table.ops) if table.complete else 0
    for op in table.ops:
        op.calls //= runs
        op.total_ms /= runs
        op.flops_pct = 100 * (op.flops_pct or 0.0) / flops if flops else None
    table.runs = runs if table.counted else None
    # The oldest versions did not wait after each operator.
    share = (table.stated_ms or math.inf) / (table.frame_ms or 1e-9)
    if table.accelerated and not table.counted and share < mnn.ENQUEUE_SHARE:
        table.times = Times.ENQUEUE
