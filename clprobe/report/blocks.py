"""What a document is made of, as plain data that every format renders in its own way.

A document is a list of blocks. The reports of results, logs, comparisons and checks are all
documents, so each of them can be had as text, Markdown or HTML.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from clprobe.result import Finding
from clprobe.storage.text import printable

Cell = str | float | None
# A title says what the document is about, an answer what came of it, and a heading opens a section.
Tone = Literal["plain", "title", "answer", "heading", "note", "good", "bad"]


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Command:
    """A line to paste, so no format wraps or shortens it."""

    line: str
    purpose: str = ""


@dataclass(frozen=True)
class Column:
    name: str
    format: str | None = None  # for str.format; None in a column of text
    group: str = ""  # a heading shared with its neighbours, which carries the unit


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    notes: Sequence[str] = ()

    def texts(self, row: Row) -> list[str]:
        return [_text(cell, column) for cell, column in zip(row.cells, self.columns, strict=True)]

    def head(self, rows: int) -> "Table":
        """The first rows, under a title that admits to the cut."""
        if len(self.rows) <= rows:
            return self
        title = f"{self.title} (first {rows:,} of {len(self.rows):,})".strip()
        return replace(self, title=title, rows=self.rows[:rows])


@dataclass(frozen=True)
class Bar:
    label: str
    segments: Sequence[tuple[str, float]]  # parts of the host's CPU, which choose the colours
    figures: Sequence[str]
    remark: str = ""
    depth: int = 0  # a deeper bar is a piece of the one above it

    @property
    def length(self) -> float:
        return sum(max(0.0, size) for _, size in self.segments)


@dataclass(frozen=True)
class Bars:
    """A bar chart, which is simple enough for every format to draw."""

    title: str
    bars: Sequence[Bar]
    notes: Sequence[str] = ()

    def share(self, length: float) -> float:
        """A length as a share of the longest bar's."""
        return (percent(max(0.0, length), max(bar.length for bar in self.bars)) or 0.0) / 100

    def drawn(self, bar: Bar, cells: int) -> str:
        return "█" * round(cells * self.share(bar.length))


@dataclass(frozen=True)
class Chart:
    """A drawing. Only HTML shows it."""

    title: str
    caption: str
    legend: Sequence[str]  # parts of the host's CPU; the page draws it, so that it wraps
    wide_svg: str
    narrow_svg: str


@dataclass(frozen=True)
class Flame:
    """A flame graph. Only HTML shows it."""

    stacks: Mapping[str, int]
    caption: str


Block = Paragraph | Finding | Command | Table | Bars | Chart | Flame


def make_table(
    title: str, columns: Sequence[Column], rows: Sequence[Row], notes: Sequence[str] = ()
) -> Table:
    """A table without the columns that are None in every row."""
    kept = [i for i in range(len(columns)) if any(row.cells[i] is not None for row in rows)]
    narrowed = [Row([row.cells[i] for i in kept], row.tone) for row in rows]
    return Table(title, [columns[i] for i in kept], narrowed, notes)


def _text(cell: Cell, column: Column) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return printable(cell)
    return (column.format or "{}").format(cell).replace("-", "−")


def percent(part: float, whole: float) -> float | None:
    """None where the whole is too small to divide by: no clock here resolves a picosecond."""
    return 100 * part / whole if whole > 1e-9 else None


def as_change(ratio: float | None) -> float | None:
    """A ratio of 0.39 is a change of −61%."""
    return None if ratio is None else 100 * (ratio - 1)
