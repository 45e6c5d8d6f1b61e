"""An explanation as text: the answer, the tables that prove it, the command to type next."""

import heapq
from collections.abc import Iterator

from rich.cells import cell_len

from clprobe.logs.explanation import Explanation, Section
from clprobe.logs.findings import Profile, is_start_up, is_waiting
from clprobe.logs.table import Group, Table
from clprobe.logs.v2basic import UNKNOWN_TYPE
from clprobe.logs.words import count, ms, percent, short

_TABLES_SHOWN = 3
_TYPES_SHOWN = 10
_OPERATORS_SHOWN = 5


def render(explanation: Explanation, width: int, bold: bool) -> str:
    def heading(text: str) -> list[str]:
        return [f"\x1b[1m{line}\x1b[0m" if bold else line for line in _wrap(text, width)]

    tables = explanation.log.tables
    shown = explanation.sections[:_TABLES_SHOWN]
    blocks: list[list[str]] = []
    for section in shown:
        label = f"Table {section.number}: " if len(tables) > 1 else ""
        blocks.append(heading(label + _title(section.profile)))
        blocks += [_wrap(finding.text, width) for finding in section.findings]
        blocks += _ranking(section, width, brief=len(shown) > 1)
        blocks.append(_wrap(" ".join(_remarks(section.profile, tables)), width))
    if hidden := len(explanation.sections) - len(shown):
        blocks.append(_wrap(f"Not shown: {count(hidden, 'more table')}. --json has all.", width))
    blocks += [_wrap(finding.text, width) for finding in explanation.findings]
    blocks += [_wrap(text, width) for text in explanation.blind_spots]

    steps = []
    for step in explanation.next_steps:
        # Commands stay on one line, to be copied.
        steps += [*heading(f"{step.purpose}:"), f"  {step.command}"]
    return "\n\n".join("\n".join(block) for block in [*blocks, steps] if block)


def _title(profile: Profile) -> str:
    table = profile.table
    title = f"{table.title} on {table.backend}" if table.backend else table.title
    if not table.complete:
        title += " (incomplete)"
    if not table.is_mnn:
        return f"{title}: {count(len(profile.groups), 'event')}, {ms(profile.whole_ms)} ms"
    operators = count(sum(group.calls for group in profile.groups), "operator")
    frame = f", {ms(table.frame_ms)} ms a frame" if table.frame_ms else ""
    return f"{title}: {operators}{frame}"


def _ranking(section: Section, width: int, brief: bool) -> Iterator[list[str]]:
    profile, table = section.profile, section.profile.table
    if not table.ops:
        return
    most = _TYPES_SHOWN - 4 * brief
    typed = any(group.type != UNKNOWN_TYPE for group in profile.groups)
    if typed:
        yield _columns(list(_type_rows(profile, most)), width)
    # Single operators are worth naming only where their order is more than noise.
    named = any(op.name != op.type for op in table.ops)
    if named and not (typed and (brief or table.tick_ms)):
        rows = [["operator", _unit(table), "share"]]
        for op in heapq.nlargest(_OPERATORS_SHOWN, table.ops, key=lambda op: op.total_ms):
            rows.append([op.name, _figure(op.total_ms), percent(op.total_ms, profile.whole_ms)])
        yield _columns(rows, width)


def _type_rows(profile: Profile, most: int) -> Iterator[list[str]]:
    groups = profile.groups[:most]
    if rest := profile.groups[most:]:
        others = Group(f"({len(rest):,} more)")
        others.calls = sum(group.calls for group in rest)
        others.total_ms = sum(group.total_ms for group in rest)
        others.flops_pct = sum(group.flops_pct for group in rest)
        groups.append(others)
    has_flops = any(group.flops_pct for group in groups)
    yield ["type", "calls", _unit(profile.table), "share", "flops" if has_flops else ""]
    for group in groups:
        note = "waiting" if is_waiting(group) else "start-up" if is_start_up(group) else ""
        last = f"{group.flops_pct:.1f}%" if has_flops else note
        yield [group.type, f"{group.calls:,}", _figure(group.total_ms), profile.share(group), last]


def _unit(table: Table) -> str:
    if not table.is_mnn:
        return "total ms"
    return "enqueue ms" if table.enqueue_only else "ms a frame"


def _figure(value_ms: float) -> str:
    return f"{value_ms:,.3f}"


def _remarks(profile: Profile, tables: list[Table]) -> Iterator[str]:
    table = profile.table
    if table.nested:
        rows = count(len(table.nested), "nested row")
        yield f"Counted within their parents, not again: {rows}."
    if gpu_ms := sum(op.gpu_ms or 0.0 for op in table.ops):
        yield f"The GPU accounts for {ms(gpu_ms)} ms ({percent(gpu_ms, profile.whole_ms)})."
    for number, other in enumerate(tables, 1):
        if other.same_time_as is table:
            yield f"Table {number} ({other.title}) shows the same time again."


def _columns(rows: list[list[str]], width: int) -> list[str]:
    """Names to the left, cut to fit, and figures to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    room = min(widths[0], max(12, width - 2 - sum(each + 3 for each in widths[1:])))
    lines = []
    for name, *figures in rows:
        label = short(name, room)
        cells = [cell.rjust(each) for cell, each in zip(figures, widths[1:], strict=True)]
        lines.append("   ".join([f"  {label}{' ' * (room - cell_len(label))}", *cells]).rstrip())
    return lines


def _wrap(text: str, width: int) -> list[str]:
    """textwrap counts characters, but Chinese names take two columns for each."""
    lines: list[str] = []
    for word in text.split():
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
