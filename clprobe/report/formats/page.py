"""A document as one HTML file that needs no network and runs no script."""

import html
import re
from collections.abc import Sequence
from itertools import groupby

import jinja2
from rich.cells import cell_len

from clprobe.report import parts
from clprobe.report.blocks import Bars, Block, Paragraph, Table, Tone
from clprobe.report.charts import flame
from clprobe.storage.text import printable

_MOST_ROWS = 2000
_MOST_UNFOLDED_ROWS = 30
_PHONE_WIDTH, _PADDING = 42, 2  # characters, in a table
_VISIBLE_SHARE = 0.002  # of a bar: about a pixel


def render(blocks: Sequence[Block]) -> str:
    title = _first(blocks, "title")
    return _template().render(
        blocks=blocks, title=title.text if title else "Report", headline=_first(blocks, "answer")
    )


def _first(blocks: Sequence[Block], tone: Tone) -> Paragraph | None:
    return next(
        (each for each in blocks if isinstance(each, Paragraph) and each.tone == tone), None
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("clprobe.report.formats"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        printable=printable,
        prose=_prose,
        kind=lambda block: type(block).__name__,
        groups=_groups,
        labels_on_a_phone=_labels_on_a_phone,
        boxes=flame.boxes,
        stacked_parts=_stacked_parts,
    )
    environment.globals.update(
        colours=parts.COLOURS,
        names=parts.NAMES,
        most_rows=_MOST_ROWS,
        most_unfolded=_MOST_UNFOLDED_ROWS,
    )
    return environment.get_template("page.html")


def _prose(text: str) -> str:
    """Escaped text, in which words between backticks are set as code."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(printable(text)))


def _groups(table: Table) -> list[tuple[str, int]]:
    """Each shared heading, and how many columns it spans."""
    runs = groupby(column.group for column in table.columns)
    return [(name, len(list(columns))) for name, columns in runs]


def _labels_on_a_phone(table: Table) -> list[str]:
    """A label for each column's cells if the table is too wide for a phone, and otherwise none."""
    cells = [table.texts(row) for row in table.rows]
    width = 0
    for place, column in enumerate(table.columns):
        words = " ".join([column.name, *(row[place] for row in cells)]).split()
        width += max(map(cell_len, words), default=0) + _PADDING
    if width <= _PHONE_WIDTH or len(table.columns) <= 2:  # two columns of text can wrap
        return []
    return [": ".join(filter(None, [column.group, column.name])) for column in table.columns]


def _stacked_parts(chart: Bars) -> list[str]:
    """The parts that need a legend. A bar of one part is explained by its label."""
    stacked = (bar.segments for bar in chart.bars if len(bar.segments) > 1)
    seen = (part for each in stacked for part, size in each if chart.share(size) >= _VISIBLE_SHARE)
    return list(dict.fromkeys(seen))
