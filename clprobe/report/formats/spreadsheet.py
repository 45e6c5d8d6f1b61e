"""The report as one rectangular CSV, whose first column names the table that a row is from."""

import csv
import io
from collections.abc import Sequence

from clprobe.report.blocks import Cell, Column, Row, Table
from clprobe.report.documents import overview
from clprobe.report.sections import details
from clprobe.result import Result
from clprobe.storage.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def render(result: Result, events: Sequence[Table]) -> str:
    answer = Table("Answer", [Column("text")], [Row([text]) for text in overview.prose(result)])
    tables = [*events, *details.tables(result, []), answer]
    labels = dict.fromkeys(_label(column) for table in tables for column in table.columns)
    output = io.StringIO()
    writer = csv.DictWriter(output, ["Table", *labels], lineterminator="\n")
    writer.writeheader()
    for table in tables:
        names = [_label(column) for column in table.columns]
        for row in table.rows:
            cells = dict(zip(names, map(_inert, row.cells), strict=True))
            writer.writerow({"Table": table.title, **cells})
    return output.getvalue()


def _label(column: Column) -> str:
    return f"{column.name} ({column.group})" if column.group else column.name


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return None if cell is None else round(cell, 6)
    # Where the comma is the decimal mark, spreadsheets also start a new cell at each semicolon.
    return ";".join(
        f"'{piece}" if piece.lstrip(' "').startswith(_FORMULA_STARTS) else piece
        for piece in printable(cell).split(";")
    )
