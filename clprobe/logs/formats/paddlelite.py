"""Paddle-Lite's profiler: a Detailed table after every run, and two Concise ones at the end.

    ===== Concise Dispatch Profiler Summary: N/A, Exclude 10 warm-ups =====
    OperatorType KerneAttr(Place) KernelFuncName Avg(ms) Min(ms) Max(ms) Avg(%) GOPs CalledTimes
    conv2d       arm/float/NCHW   conv_3x3       2.500   2.400   2.900   50.00% 0.300 4

Dispatch is the time in an operator's kernel function, and Create the time in preparing the call.
A Detailed table has a row for each operator, with its shapes and a Last(ms). With OpenCL, the
device's times follow in clAvg(ms), clMin(ms), clMax(ms) and clAvg(%).
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from clprobe.logs.formats.rows import (
    DECIMAL,
    END,
    HEADLESS_REACH,
    NAN,
    NUMBER,
    RowForm,
    check_shares,
    number,
    scan,
)
from clprobe.logs.table import (
    CPU,
    OPENCL,
    Activity,
    Fallback,
    LogFormat,
    LogOp,
    LogTable,
    Settings,
    Times,
)
from clprobe.storage.text import printable

FORMAT = LogFormat(
    "paddle-lite",
    "Paddle-Lite's profiler",
    "Paddle-Lite",
    "Paddle-Lite's host times are the calling thread's wall time. They leave out the driver's "
    "threads and, on OpenCL, the wait that the profiler adds after each kernel.",
    {
        Activity.TRANSFER: re.compile(r"io_copy(_once)?"),
        Activity.LAYOUT: re.compile(r"layout(_once)?"),
        Activity.CONTAINER: re.compile(r"while|conditional_block|subgraph"),
    },
    stalls=True,
)

_COLUMNS = (
    r"OperatorType\s+Kernel?Attr\S*\s+Kernel(?:Func)?Name"
    r"(?:\s+(?:Remark|\w+Dim|\w+\((?:ms|%)\)|GOP[sS]|CalledTimes|\w+WorkSize)){1,24}"
)
# Either the title or the columns' names begin a table, since a paste may have lost the other.
_HEADING = re.compile(
    rf"(?P<stage>Create|Dispatch)\s+Profiler\s+Summary:(?:.{{0,300}}?{_COLUMNS})?|{_COLUMNS}",
    re.DOTALL,
)
_PLACE = r"[a-z]\w{1,20}/\w{1,20}/\w{1,30}"
_ROW = RowForm(
    re.compile(
        rf"\s(?P<place>{_PLACE})\s+(?P<function>\S{{1,300}})"
        rf"(?:\s+(?!{_PLACE})\S{{1,300}}){{0,12}}?\s+"
        rf"(?P<host>{DECIMAL})\s+{DECIMAL}\s+{DECIMAL}\s+(?P<last>{DECIMAL}\s+)?"
        rf"(?P<share>{DECIMAL})%\s+(?P<gops>{DECIMAL})\s+(?P<calls>{NUMBER}|{NAN}){END}"
        rf"(?:\s+(?P<gpu>{DECIMAL})\s+{DECIMAL}\s+{DECIMAL}\s+(?P<gpu_share>{DECIMAL})%"
        r"(?:\s+(?:N/A|\d[\d,.]{0,60})(?!\S)){0,2})?"
    ),
    columns=6,
    mark=re.compile(rf"(?<!\S){_PLACE}(?!\S)"),
)
_SHARE_STEP = 0.01
_BACKENDS = {"opencl": OPENCL, "metal": "Metal", "cuda": "CUDA"}
_CPU_TARGETS = {"arm", "x86", "host"}
_ENDS_OF_A_MODEL = {"feed", "fetch"}


def read(text: str) -> Iterator[LogTable]:
    is_headed = "OperatorType" in text or "Profiler Summary" in text
    headings = list(_HEADING.finditer(text)) if is_headed else []
    ends = [*(heading.start() for heading in headings), len(text)]
    sections = [(h.end(), end, h) for h, end in zip(headings, ends[1:], strict=True)]
    has_tail = _ROW.figures.search(text, 0, min(ends[0], HEADLESS_REACH))
    tables = []
    for start, end, heading in [(0, ends[0], None), *sections] if has_tail else sections:
        for place, span in enumerate(itertools.pairwise(_cuts(text, start, end))):
            tables.append(_read_table(text, *span, None if place else heading))
    _mark_repeats([table for table in tables if table.ops and table.times is not Times.PREPARATION])
    yield from tables


def _cuts(text: str, start: int, end: int) -> Iterator[int]:
    """Once a table's shares add up, further rows are those of another, whose heading is lost."""
    yield start
    shares, rows, position = 0.0, 0, start
    for row in _ROW.figures.finditer(text, start, end):
        share, slack = number(row["share"]), _SHARE_STEP * (rows + 1)
        if abs(shares - 100) <= slack < shares + share - 100:
            yield position
            shares, rows = 0.0, 0
        shares, rows, position = shares + share, rows + 1, row.end()
    yield end


def _read_table(text: str, start: int, end: int, heading: re.Match[str] | None) -> LogTable:
    table = LogTable(FORMAT, "Paddle-Lite", start)
    rows = []
    for kind, _, row in scan(text, start, end, _ROW, table, headed=bool(heading)):
        table.grouped = not row["last"]
        if not kind or (table.grouped and not row["calls"].isdecimal()):
            table.unreadable_rows += 1
            continue
        calls = int(row["calls"]) if table.grouped else 1
        table.ops.append(LogOp(printable(row["function"]), kind, None, calls, number(row["host"])))
        rows.append(row)
    if not rows:
        table.gaps.append("it has no rows")
        return table

    table.in_run_order = not table.grouped
    table.title += ", concise" if table.grouped else ", detailed"
    table.settings = _settings({row["place"] for row in rows})
    check_shares(table, sum(number(row["share"]) for row in rows), _SHARE_STEP)
    gops = [number(row["gops"]) for row in rows]
    if table.complete and (all_gops := sum(gops)):
        for op, its in zip(table.ops, gops, strict=True):
            op.flops_pct = 100 * its / all_gops
    if heading and heading["stage"] == "Create":
        table.title += ", Create"
        table.times = Times.PREPARATION
    elif table.settings.backend == OPENCL:
        _read_device_times(table, rows)
    return table


def _settings(places: set[str]) -> Settings:
    """A place is a target, a precision and a layout. The precision is only the kernel's label."""
    targets = sorted({place.partition("/")[0] for place in places} - _CPU_TARGETS)
    backend = _BACKENDS.get(targets[0], targets[0]) if targets else CPU
    images = any("/Image" in place for place in places)
    return Settings(backend, ("image" if images else "buffer") if backend == OPENCL else None)


def _read_device_times(table: LogTable, rows: list[re.Match[str]]) -> None:
    shares, on_cpu = 0.0, 0
    for op, row in zip(table.ops, rows, strict=True):
        if row["place"].partition("/")[0] in _CPU_TARGETS:
            on_cpu += op.calls * (op.type not in _ENDS_OF_A_MODEL)
        elif row["gpu"]:
            op.gpu_ms = number(row["gpu"])
            shares += number(row["gpu_share"])
    if on_cpu:
        table.settings = replace(table.settings, fallback=Fallback(on_cpu=on_cpu))
    table.times = Times.ENQUEUE_AND_DEVICE if shares else Times.ENQUEUE
    if shares:
        read_ms = sum(op.gpu_ms or 0.0 for op in table.ops)
        table.stated_gpu_ms = read_ms if table.complete else max(read_ms, 100 * read_ms / shares)


def _mark_repeats(tables: list[LogTable]) -> None:
    """Each table of one program averages all its runs so far, so only the last is explained."""
    program: list[LogTable] = []
    for table, following in itertools.zip_longest(tables, tables[1:]):
        program.append(table)
        if following and not table.grouped and _same_model(table, following):
            continue
        # A table is all zeros until the warm-up is over.
        main = max(reversed(program), key=lambda each: (each.read_ms > 0, each.complete))
        for each in program:
            each.same_time_as = None if each is main else main
        program = []


def _same_model(one: LogTable, other: LogTable) -> bool:
    if one.settings.backend != other.settings.backend:
        return False
    if one.complete and other.complete:
        return sum(op.calls for op in one.ops) == sum(op.calls for op in other.ops)
    fewer, more = sorted(({op.name for op in table.ops} for table in (one, other)), key=len)
    # A message printed into a row may have spoilt one name.
    return len(fewer - more) <= (len(fewer) > 2)
