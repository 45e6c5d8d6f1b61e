"""TFLite's benchmark_model: with --enable_op_profiling, the operators' times.

    [node type]  [first]  [avg ms]  [%]      [cdf%]   [mem KB]  [times called]  [Name]
    CONV_2D      2.600    2.500     50.000%  50.000%  0.000     1               [conv1]:0
    [Node type]  [count]  [avg ms]  [avg %]  [cdf %]  [mem KB]  [times called]
    CONV_2D      12       4.000     80.000%  80.000%  0.000     12

A profile is a table in run order, its ten costliest rows again, and a table by type. There is one
for initialisation, one for the model, and one for each subgraph and for the inside of delegates.
`tfliteruns` reads the rest of what a run prints.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from clprobe.logs.formats import tfliteruns
from clprobe.logs.formats.rows import (
    DECIMAL,
    END,
    HEADLESS_REACH,
    INTEGER,
    RowForm,
    check_shares,
    check_sum,
    number,
    scan,
)
from clprobe.logs.table import (
    Activity,
    LogFormat,
    LogOp,
    LogTable,
    Times,
    pair,
)
from clprobe.storage.text import printable

_DELEGATE = r"TfLite\w*Delegate\w*|DELEGATE"
_CONTROL_FLOW = r"WHILE|IF|CALL_ONCE"
FORMAT = LogFormat(
    "tflite",
    "TFLite's benchmark_model",
    "LiteRT",
    "benchmark_model's times are wall time. They cannot show what the CPU spends while the model "
    "runs, on the calling thread or on a driver's.",
    {
        Activity.CONTAINER: re.compile(f"{_DELEGATE}|{_CONTROL_FLOW}"),
        Activity.LAYOUT: re.compile(r"RESHAPE|TRANSPOSE|(Delegate/)?(Copy|Transpose) \(.*"),
    },
    on_opencl="./benchmark_model --graph=MODEL --use_gpu=true",
)

_MARKS = re.compile(
    r"(?P<preparation>Info\s+for\s+Benchmark\s+Initialization)|(?P<model>Operator-wise\s+Profiling)"
    r"|(?P<delegate>Delegate\s+internal:)|(?P<subgraph>Subgraph\s+\(index:[^)]{1,200}\)\s+profile:)"
    r"|(?P<excerpt>Top\s+by\s+\w+)|Number\s+of\s+nodes\s+executed:\s*(?P<nodes>\d{1,9})"
    r"|(?P<heading>\[[Nn]ode\s+type\](?:\s+\[[\w %]{1,20}\]){4,9})|Timings\s+\(microseconds\)"
)
_TAIL = rf"\s+(?P<share>{DECIMAL})%\s+{DECIMAL}%\s+-?{DECIMAL}(?:\s+(?P<calls>{INTEGER}))?{END}"
_NAME = r"\[[^\n]{0,2000}?\](?::\d+)?(?!\S)|Delegate/[^\n]{1,300}?:\d+(?!\S)|\S{1,300}"
_PERCENT = re.compile(r"\d%")
_OPERATOR_ROW = RowForm(
    re.compile(rf"\s(?:-?{DECIMAL}\s+){{1,2}}(?P<ms>{DECIMAL}){_TAIL}\s+(?P<name>{_NAME})"),
    columns=6,
    mark=_PERCENT,
    long_names=True,
)
_TYPE_ROW = RowForm(
    re.compile(rf"\s(?P<count>{INTEGER})\s+(?P<ms>{DECIMAL}){_TAIL}"),
    columns=6,
    mark=_PERCENT,
    long_names=True,
)
_BARE_ROW = re.compile(r"\s\d+[.,]\d{3}%\s+\d+[.,]\d{3}%\s+\d+[.,]\d{3}\s")
_NODE_NUMBER = re.compile(r" \d+\b")  # the GPU delegate's types have them: add 3 -> relu 4
_SHARE_STEP = 0.001
_HOLDERS = {"delegate": re.compile(_DELEGATE), "subgraph": re.compile(_CONTROL_FLOW)}


@dataclass
class _Profile:
    part: str  # the name of the mark that announced it
    tables: list[LogTable] = field(default_factory=list)


def read(text: str) -> Iterator[LogTable]:
    signs = (*tfliteruns.SIGNS, "ode type]")
    if not any(sign in text for sign in signs) and not _BARE_ROW.search(text, 0, HEADLESS_REACH):
        return
    tables = [table for span in tfliteruns.spans(text) for table in _read_run(text, *span)]
    yield from tables
    # A summary of options may follow the runs that it sums up, and those say more.
    runs = {table.frame_ms: table for table in tables if not table.same_time_as}
    for offset, settings, count, frame_ms in tfliteruns.options(text):
        if run := runs.pop(frame_ms, None):
            backend = run.settings.backend or settings.backend
            run.settings = replace(run.settings, backend=backend, setup=settings.setup)
        else:
            yield LogTable(
                FORMAT, "benchmark_model", offset, settings, frame_ms=frame_ms or None, runs=count
            )


def _read_run(text: str, start: int, end: int) -> list[LogTable]:
    tables: list[LogTable] = []
    models: list[list[LogTable]] = []
    for profile in _profiles(text, start, end):
        if not profile.tables:
            continue
        if profile.part in _HOLDERS and models:
            _nest(profile, models[-1])
            continue
        tables += profile.tables
        if len(profile.tables) == 2:
            pair(summary=profile.tables[1], detail=profile.tables[0])
        if profile.part != "preparation":
            models.append(profile.tables)
            continue
        for table in profile.tables:
            table.title += ", initialisation"
            table.times = Times.PREPARATION

    preamble = text[start : tables[0].offset if tables else end]
    if not models:
        models.append([LogTable(FORMAT, "benchmark_model", start)])
    for place, model in enumerate(models):
        for table in model:
            # Tables that were pasted one after another do not share the first one's preamble.
            tfliteruns.read_preamble("" if place else preamble, table)
    timed = [table for table in models[0] if not table.ops and table.frame_ms]
    return [*timed, *tables]


def _profiles(text: str, start: int, end: int) -> Iterator[_Profile]:
    """The tables between two announcements, without those that repeat the costliest rows."""
    profile, excerpt, nodes = _Profile("model"), False, None
    for mark, following in itertools.pairwise([None, *_MARKS.finditer(text, start, end), None]):
        kind = mark.lastgroup if mark else None
        if kind in ("preparation", "model", *_HOLDERS):
            yield profile
            profile = _Profile(kind)
        elif mark and kind == "nodes":
            nodes = int(mark["nodes"])
        span = (mark.end() if mark else start, following.start() if following else end)
        table = _read_table(text, *span, heading=mark[0] if mark and kind == "heading" else "")
        excerpt |= kind == "excerpt"
        if not table.ops:
            continue
        if table.grouped:
            _check_count(table, nodes)
            # Without the run order, its costliest rows would only look like a cut table.
            yield _Profile(profile.part, [*([] if excerpt else profile.tables), table])
            profile, excerpt, nodes = _Profile("model"), False, None
        elif profile.tables and (excerpt or _repeats(table, profile.tables[0])):
            excerpt = False
        else:
            yield profile
            table.in_run_order = not excerpt
            profile = _Profile(profile.part, [table])
    yield profile


def _repeats(table: LogTable, earlier: LogTable) -> bool:
    rows = {(op.name, op.total_ms) for op in earlier.ops}
    return all((op.name, op.total_ms) in rows for op in table.ops)


def _read_table(text: str, start: int, end: int, heading: str) -> LogTable:
    first = _BARE_ROW.search(text, start, end)
    looks_grouped = bool(first and _TYPE_ROW.figures.search(text, start, first.end()))
    grouped = "[count]" in heading if heading else looks_grouped
    title = f"benchmark_model, by {'type' if grouped else 'operator'}"
    table = LogTable(FORMAT, title, start, grouped=grouped)
    if not first:
        return table
    shares = 0.0
    form = _TYPE_ROW if grouped else _OPERATOR_ROW
    for label, _, row in scan(text, start, end, form, table, headed=bool(heading)):
        kind = _NODE_NUMBER.sub("", label)
        if not kind:
            table.unreadable_rows += 1
            continue
        if grouped:
            op = LogOp(label, kind, None, int(row["calls"] or row["count"]), number(row["ms"]))
        else:
            # Here the average is that of one call, not of one frame.
            calls = int(row["calls"] or 1)
            name = printable(" ".join(row["name"].split()))
            op = LogOp(name, kind, None, calls, calls * number(row["ms"]))
        table.ops.append(op)
        shares += number(row["share"])
    check_shares(table, shares, _SHARE_STEP)
    return table


def _check_count(table: LogTable, nodes: int | None) -> None:
    """Rows too cheap to show in the shares still show in the count."""
    if nodes and table.complete:
        check_sum(table, min(nodes, sum(op.calls or 1 for op in table.ops)), nodes, 0, "its nodes")


def _nest(inner: _Profile, model: list[LogTable]) -> None:
    """A subgraph's or a delegate's time is in the model's row for it already."""
    rows = inner.tables[-1].ops
    for table in model:
        holders = {op.type for op in table.ops if _HOLDERS[inner.part].fullmatch(op.type)}
        inside = holders.pop() if len(holders) == 1 else None
        table.nested += [
            LogOp(op.name, op.type, None, op.calls, op.total_ms, inside=inside) for op in rows
        ]
