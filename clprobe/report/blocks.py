"""What a report is made of, as plain data that every format renders in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from clprobe.storage.text import printable

Cell = str | float | None
Tone = Literal["plain", "title", "answer", "finding", "note", "good", "bad"]


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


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


Block = Paragraph | Table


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


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
