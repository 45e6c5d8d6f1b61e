"""Fitting a document into a terminal's width without losing a character.

A table that is too wide first closes its gaps, then wraps its long names, and at last goes on
underneath with the columns that tell its rows apart repeated. Rich's own tables can neither do
that nor put one heading over several columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, takewhile, zip_longest

from rich.cells import cell_len, chop_cells, set_cell_size

from clprobe.report.blocks import Bars, Block, Column, Command, Paragraph, Table, Tone
from clprobe.result import Finding
from clprobe.storage.text import printable

Line = tuple[str, Tone]

_GAPS = ((2, 3), (2, 2), (1, 2))  # within a group of columns, and between groups
_NEVER_WRAPPED = 26
# A row is named by text, or by a plain number such as a thread's id.
_KEY_FORMATS = (None, "{}")
_NARROWEST_KEY = 8
_LONGEST_BAR, _SHORTEST_BAR = 20, 10
_INDENT = "  "


@dataclass(frozen=True)
class _Strip:
    """A column with its text."""

    column: Column
    cells: list[str]
    width: int


def lines(blocks: Sequence[Block], width: int) -> Iterator[Line]:
    before = None
    for block in blocks:
        if laid := list(_block(block, width)):
            if before and not _continues(before, block):
                yield "", "plain"
            yield from laid
            before = block


def _continues(before: Block, block: Block) -> bool:
    if isinstance(before, Paragraph) and isinstance(block, Paragraph):
        return before.tone == block.tone
    return isinstance(before, Command | Paragraph) and isinstance(block, Command)


def _block(block: Block, width: int) -> Iterator[Line]:
    match block:
        case Paragraph(text, tone):
            yield from _prose(text, width, tone)
        case Command():
            yield from _command(block, width)
        case Finding():
            yield from _finding(block, width)
        case Table():
            yield from _table(block, width)
        case Bars():
            yield from _bars(block, width)


def _prose(text: str, width: int, tone: Tone = "plain", indent: str = "") -> Iterator[Line]:
    if text:
        yield from ((indent + line, tone) for line in _wrap(text, width - len(indent)))


def _command(command: Command, width: int) -> Iterator[Line]:
    line = printable(command.line)
    joined = f"{printable(command.purpose)}: {line}"
    if command.purpose and cell_len(joined) <= width:
        yield joined, "plain"
    else:
        yield from _prose(command.purpose and f"{command.purpose}:", width)
        yield _INDENT + line, "plain"


def _finding(finding: Finding, width: int) -> Iterator[Line]:
    indent = _INDENT if finding.title else ""
    yield from _prose(finding.title, width, "heading")
    yield from _prose(finding.text, width, indent=indent)
    if finding.command:
        yield indent + _INDENT + printable(finding.command), "plain"


def _bars(chart: Bars, width: int) -> Iterator[Line]:
    """Bars shrink to keep their remarks beside them. A longer remark goes underneath."""
    labels = [_INDENT * (1 + bar.depth) + printable(bar.label) for bar in chart.bars]
    label_width = min(max(map(cell_len, labels), default=0), width // 3)
    columns = zip_longest(*(bar.figures for bar in chart.bars), fillvalue="")
    widths = [2 + max(map(cell_len, column)) for column in columns]
    room = max(0, width - label_width - 2 - sum(widths))
    beside_remarks = (room - cell_len(f"   {printable(bar.remark)}") for bar in chart.bars)
    cells = min(_LONGEST_BAR, room, *(each for each in beside_remarks if each >= _SHORTEST_BAR))
    yield from _prose(chart.title, width, "heading")
    for bar, label in zip(chart.bars, labels, strict=True):
        if cell_len(label) > label_width:
            yield from _prose(bar.label, width, indent=_INDENT * (1 + bar.depth))
            label = ""
        drawn = "" if bar.depth else chart.drawn(bar, cells)
        line = f"{set_cell_size(label, label_width)}  {drawn:{cells}}"
        line += "".join(
            figure.rjust(each) for figure, each in zip(bar.figures, widths, strict=False)
        )
        beside = f"{line}   {printable(bar.remark)}".rstrip()
        if cell_len(beside) <= width:
            yield beside, "plain"
        else:
            yield line, "plain"
            yield from _prose(bar.remark, width, "note", _INDENT * (3 + bar.depth))
    yield from _prose(" ".join(chart.notes), width, "note")


def _wrap(text: str, width: int) -> list[str]:
    """Like textwrap, but counts the two cells of a CJK character and keeps flags whole."""
    text = printable(text)
    if cell_len(text) <= width:
        return [text]
    wrapped: list[str] = []
    for word in text.split():
        if wrapped and cell_len(f"{wrapped[-1]} {word}") <= width:
            wrapped[-1] += f" {word}"
        else:
            wrapped += chop_cells(word, width)
    return wrapped


def _table(table: Table, width: int) -> Iterator[Line]:
    if not table.rows:
        return
    yield from _prose(table.title, width, "heading")
    texts = [table.texts(row) for row in table.rows]
    strips = []
    for index, column in enumerate(table.columns):
        cells = [printable(column.name), *(row[index] for row in texts)]
        strips.append(_Strip(column, cells, max(map(cell_len, cells))))
    strips = [strip for group in _groups(strips) for strip in _under_heading(group)]
    tones: list[Tone] = ["note", *(row.tone for row in table.rows)]
    for index, part in enumerate(_fit(strips, width)):
        if index:
            yield "", "plain"
        yield from _draw(part, tones, width)
    notes = " ".join(table.notes)
    for note in [notes] if 0 < cell_len(notes) <= width else table.notes:
        yield from _prose(note, width, "note")


def _under_heading(group: list[_Strip]) -> list[_Strip]:
    """A group is at least as wide as its heading."""
    first, *rest = group
    missing = max(0, cell_len(first.column.group) - _width(group))
    return [replace(first, width=first.width + missing), *rest]


def _fit(strips: list[_Strip], width: int) -> list[list[_Strip]]:
    for limit in range(width, min(_NEVER_WRAPPED, width // 2) - 1, -1):
        capped = [
            strip if strip.column.format else replace(strip, width=min(strip.width, limit))
            for strip in strips
        ]
        if _fits(capped, width):
            return [capped]
    keys = _keys(capped, width)
    rest = [strip for strip in capped if not any(strip.cells is key.cells for key in keys)]
    parts = [[*keys]]
    for group in _groups(rest):
        for piece in [group] if _fits([*keys, *group], width) else [[strip] for strip in group]:
            if len(parts[-1]) > len(keys) and not _fits([*parts[-1], *piece], width):
                parts.append([*keys])
            parts[-1] += piece
    if len(parts) == 2:
        return _balance(keys, _groups(rest), width) or parts
    return parts


def _keys(strips: list[_Strip], width: int) -> list[_Strip]:
    """The first column, and each next one that tells more rows apart, while there is room."""

    def distinct(columns: list[_Strip]) -> int:
        return len(set(zip(*(strip.cells for strip in columns), strict=True)))

    figures = (strip for strip in strips if strip.column.format)
    keys, widest = strips[:1], max(figures, key=lambda strip: strip.width, default=strips[-1])
    for strip in takewhile(lambda strip: strip.column.format in _KEY_FORMATS, strips[1:-1]):
        if distinct([*keys, strip]) > distinct(keys):
            room = width - _width([*keys, widest]) - _GAPS[-1][1]
            if strip.width <= room or (not strip.column.format and room >= _NARROWEST_KEY):
                keys.append(replace(strip, width=min(strip.width, room)))
    return keys


def _balance(
    keys: list[_Strip], groups: list[list[_Strip]], width: int
) -> list[list[_Strip]] | None:
    """Two halves of like width read better than a full table and a stray column."""
    halves = [
        [
            [*keys, *(strip for group in half for strip in group)]
            for half in (groups[:i], groups[i:])
        ]
        for i in range(1, len(groups))
    ]
    fitting = [pair for pair in halves if all(_fits(half, width) for half in pair)]
    return min(fitting, key=lambda pair: max(_width(half) for half in pair), default=None)


def _groups(strips: list[_Strip]) -> list[list[_Strip]]:
    return [list(group) for _, group in groupby(strips, lambda strip: strip.column.group)]


def _fits(strips: list[_Strip], width: int) -> bool:
    return _width(strips) <= width


def _width(strips: list[_Strip], gaps: tuple[int, int] = _GAPS[-1]) -> int:
    return _starts(strips, gaps)[-1] + strips[-1].width


def _starts(strips: list[_Strip], gaps: tuple[int, int]) -> list[int]:
    starts = [0]
    for left, right in pairwise(strips):
        together = left.column.group and left.column.group == right.column.group
        starts.append(starts[-1] + left.width + gaps[0 if together else 1])
    return starts


def _draw(strips: list[_Strip], tones: list[Tone], width: int) -> Iterator[Line]:
    gaps = next((gaps for gaps in _GAPS if _width(strips, gaps) <= width), _GAPS[-1])
    placed = list(zip(strips, _starts(strips, gaps), strict=True))

    headings = ""
    for name, group in groupby(placed, lambda pair: pair[0].column.group):
        members = list(group)
        start, end = members[0][1], members[-1][1] + members[-1][0].width
        if name:
            label = f" {name} ".center(end - start, "─") if end - start > len(name) + 3 else name
            headings += label.rjust(end - len(headings))
    if headings:
        yield headings, "note"

    for index, tone in enumerate(tones):
        wrapped = [_wrap(strip.cells[index], strip.width) for strip in strips]
        for pieces in zip_longest(*wrapped, fillvalue=""):
            line = ""
            for piece, (strip, start) in zip(pieces, placed, strict=True):
                indent = strip.width - cell_len(piece) if strip.column.format else 0
                line += " " * (start + indent - cell_len(line)) + piece
            yield line.rstrip(), tone
