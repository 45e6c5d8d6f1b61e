"""An explanation as a document: the answer, the tables that prove it, the command to type next."""

import heapq
from collections.abc import Iterator
from dataclasses import replace

from clprobe.logs.breakdown import Breakdown
from clprobe.logs.explanation import ExplainedTable, Explanation
from clprobe.logs.findings.backends import COMPARISONS
from clprobe.logs.table import UNKNOWN_TYPE, Activity, Group, LogOp, LogTable, Times
from clprobe.logs.words import ms, percent, short
from clprobe.report import blocks
from clprobe.report.blocks import Block, Cell, Column, Paragraph, Row, Table, make_table
from clprobe.words import counted

_TABLES_SHOWN = 3
_RUNS_SHOWN = 20
_TYPES_SHOWN = 10
_TYPES_SHOWN_OF_SEVERAL = 6
_OPERATORS_SHOWN = 5
_NAME_WIDTH = 40
_MS = "{:,.3f}"
_PERCENT = "{:.1f}%"


def document(explanation: Explanation) -> list[Block]:
    tables = explanation.log.tables
    preparation = [t for t in explanation.tables if t.breakdown.table.times is Times.PREPARATION]
    work = [t for t in explanation.tables if t.breakdown.table.times is not Times.PREPARATION]
    # Several runs with nothing but a frame time share one table.
    bare = [t for t in work if t.breakdown.table.frame_ms and not t.breakdown.table.ops]
    if len(bare) > 1:
        work = [t for t in work if t.findings or t.breakdown.table.ops]
    # Where not all fit, a GPU's tables matter most.
    chosen = sorted(work or preparation, key=lambda each: not each.breakdown.table.accelerated)
    shown = sorted(chosen[:_TABLES_SHOWN], key=lambda each: each.place)
    is_single = len(shown) == 1 and len(bare) <= 1

    parts: list[Block] = []
    compared = [each for each in explanation.findings if each.id in COMPARISONS]
    if compared:
        # The command comes last, among the next steps.
        answer, *others = (replace(each, command=None) for each in compared)
        parts += [Paragraph(f"{answer.title}.", "answer"), replace(answer, title=""), *others]
    elif not is_single:
        count = len({each.place for each in (*chosen, *bare)})
        holds = f"{count:,} separate profiles" if count else "CPU load, but no table"
        parts.append(Paragraph(f"The log holds {holds}.", "answer"))
    if len(bare) > 1:
        parts.append(_frame_times(bare))
    for each in shown:
        label = f"Table {each.place + 1}: " if len(tables) > 1 else ""
        headline = Paragraph(
            label + _headline(each.breakdown), "answer" if is_single else "heading"
        )
        parts += [headline, *each.findings, *_tables(each.breakdown, brief=len(shown) > 1)]
        parts.append(Paragraph(" ".join(_remarks(each.breakdown, tables)), "note"))
    parts += [each for each in explanation.findings if each.id not in COMPARISONS]
    notes = [*_not_shown(preparation if work else [], len(chosen) - len(shown))]
    parts += [Paragraph(note, "note") for note in (*notes, *explanation.blind_spots)]
    return [*parts, *explanation.next_steps]


def _frame_times(runs: list[ExplainedTable]) -> Table:
    columns = [Column("table", "{}"), Column("model"), Column("backend"), Column("setup")]
    rows = []
    for each in runs:
        table, settings = each.breakdown.table, each.breakdown.table.settings
        model = settings.model and short(settings.model, _NAME_WIDTH)
        rows.append(Row([each.place + 1, model, settings.backend, settings.setup, table.frame_ms]))
    table_of_runs = make_table("Frame times", [*columns, Column("ms a frame", _MS)], rows)
    return table_of_runs.head(_RUNS_SHOWN)


def _headline(breakdown: Breakdown) -> str:
    table = breakdown.table
    title, comma, view = table.title.partition(", ")
    if backend := table.settings.backend or ("a GPU" if table.accelerated else None):
        title += f" on {backend}"
    title += comma + view + ("" if table.complete else " (incomplete)")
    about = "" if table.complete else "about "
    facts = [_rows_read(breakdown)] if table.ops else []
    if not table.format.per_frame or table.times is Times.PREPARATION:
        facts.append(f"{ms(breakdown.whole_ms)} ms")
    elif table.frame_ms:
        facts.append(f"{about}{ms(table.frame_ms)} ms a frame")
    elif breakdown.known_whole_ms and breakdown.ranks_work:
        where = " on the device" if breakdown.on_device else ""
        facts.append(f"{about}{ms(breakdown.whole_ms)} ms a frame{where}")
    elif not facts:
        facts.append("no timings")
    return f"{title}: {', '.join(facts)}"


def _rows_read(breakdown: Breakdown) -> str:
    table = breakdown.table
    if not table.format.per_frame:
        rows = counted(len(breakdown.groups), "event")
    elif not table.counted:
        rows = f"{counted(len(breakdown.groups), 'type')} of operator"
    else:
        calls = sum(group.calls for group in breakdown.groups)
        rows = counted(calls, "kernel" if table.times is Times.DEVICE else "operator")
    if table.complete or not (breakdown.known_whole_ms and breakdown.ranks_work):
        return rows
    return f"{rows} with {percent(breakdown.read_ms, breakdown.whole_ms)} of {breakdown.whole}"


def _tables(breakdown: Breakdown, brief: bool) -> Iterator[Table]:
    table = breakdown.table
    most = _TYPES_SHOWN_OF_SEVERAL if brief else _TYPES_SHOWN
    typed = any(group.type != UNKNOWN_TYPE for group in breakdown.groups)
    if table.times is Times.ENQUEUE or table.tick_ms:
        if typed and table.counted:
            yield _counts(breakdown, most)
        return
    if typed:
        yield _ranking(breakdown, "type", _first(breakdown.groups, most))
    if any(op.name != op.type for op in table.ops) and not (typed and brief):
        costliest = heapq.nlargest(_OPERATORS_SHOWN, table.ops, key=breakdown.cost)
        yield _ranking(breakdown, "kernel" if breakdown.on_device else "operator", costliest)
    holders = {group.type for group in breakdown.doing(Activity.CONTAINER)}
    if (inner := [op for op in table.nested if op.inside in holders]) and not brief:
        costliest = heapq.nlargest(_OPERATORS_SHOWN, inner, key=breakdown.cost)
        yield _ranking(breakdown, "inside containers", costliest)


def _first(groups: list[Group], most: int) -> list[Group]:
    """So many groups, and one more for all the rest."""
    if not (rest := groups[most:]):
        return groups
    others = Group(f"({len(rest):,} more)")
    for figure in ("calls", "total_ms", "gpu_ms", "flops_pct"):
        setattr(others, figure, sum(getattr(group, figure) for group in rest))
    return [*groups[:most], others]


def _counts(breakdown: Breakdown, most: int) -> Table:
    """The model's make-up, where the times must not be ranked."""
    groups = sorted(breakdown.groups, key=lambda group: (-group.calls, group.type))
    has_flops = any(group.flops_pct for group in groups)
    rows = [
        Row([short(group.type, _NAME_WIDTH), group.calls, group.flops_pct if has_flops else None])
        for group in _first(groups, most)
    ]
    columns = [Column("type"), Column("operators", "{:,}"), Column("flops", _PERCENT)]
    note = "The rows' times do not follow the operators' work, so they are not ranked."
    return make_table("", columns, rows, [note])


def _ranking(breakdown: Breakdown, heading: str, rows: list[Group] | list[LogOp]) -> Table:
    table = breakdown.table
    both = table.times is Times.ENQUEUE_AND_DEVICE
    has_flops = any(row.flops_pct for row in rows)
    has_calls = table.counted and any(isinstance(row, Group) or row.calls > 1 for row in rows)
    per_frame = table.format.per_frame and table.times is not Times.PREPARATION

    def cells(row: Group | LogOp) -> list[Cell]:
        return [
            short(row.type if isinstance(row, Group) else row.name, _NAME_WIDTH),
            row.calls if has_calls else None,
            row.total_ms if both else None,
            breakdown.cost(row),
            blocks.percent(breakdown.cost(row), breakdown.whole_ms),
            row.flops_pct or 0.0 if has_flops else None,
            breakdown.activity(row).value or None,
        ]

    unit = "device ms" if breakdown.on_device else "ms a frame" if per_frame else "total ms"
    columns = [Column(heading), Column("calls", "{:,}"), Column("host ms", _MS), Column(unit, _MS)]
    columns += [Column("share", _PERCENT), Column("flops", _PERCENT), Column("")]
    return make_table("", columns, [Row(cells(row)) for row in rows])


def _remarks(breakdown: Breakdown, tables: list[LogTable]) -> Iterator[str]:
    table = breakdown.table
    if table.nested:
        nested = counted(len(table.nested), "nested row")
        yield f"Counted within their parents, not again: {nested}."
    if not breakdown.on_device and (gpu_ms := sum(group.gpu_ms for group in breakdown.groups)):
        yield f"The GPU accounts for {ms(gpu_ms)} ms ({percent(gpu_ms, breakdown.whole_ms)})."
    repeats = [(place, each) for place, each in enumerate(tables, 1) if each.same_time_as is table]
    if len(repeats) == 1:
        yield f"Table {repeats[0][0]} ({repeats[0][1].title}) shows the same time again."
    elif repeats:
        yield f"{len(repeats):,} other tables show the same time again."


def _not_shown(preparation: list[ExplainedTable], hidden: int) -> Iterator[str]:
    for each in preparation[:_TABLES_SHOWN]:
        yield (
            f"Table {each.place + 1} ({each.breakdown.table.title}) holds "
            f"{ms(each.breakdown.whole_ms)} ms of preparation, apart from the operators' work."
        )
    if hidden := hidden + len(preparation[_TABLES_SHOWN:]):
        yield f"Not shown: {counted(hidden, 'more table')}. --json has all."
