"""The report as GitHub-flavoured Markdown, to paste into an issue."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from clprobe.report.blocks import Bars, Block, Column, Command, Paragraph, Row, Table, Tone
from clprobe.result import Finding
from clprobe.storage.text import printable

# GitHub refuses a comment of more than 65,536 characters.
_MOST_ROWS = 100
_FOLDED_FROM = 13
_LONGEST_BAR = 20
_FORMS: dict[Tone, str] = {
    "title": "### {}",
    "answer": "**{}**",
    "heading": "#### {}",
    "bad": "> **{}**",
}
_MARKUP = re.compile(
    r"""[\\`*\[\]|~$#]
    | (?<![^\W_])_ | _(?![^\W_])  # inside a word, as in conv_2d, it is no emphasis
    | :(?=\S) | (?<=www)\.        # links and emoji
    """,
    re.VERBOSE,
)
_LIST_MARKER = re.compile(r"^(\d*)([-+]|(?<=\d)[.)](?=\s|$))")
# A backslash does not stop GitHub from notifying @name or linking #1. A word joiner does.
_MENTION = re.compile(r"([@#])(?=\w)")


def render(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, (part for block in blocks for part in _block(block)))) + "\n"


def _block(block: Block) -> Iterator[str]:
    match block:
        case Paragraph():
            yield _paragraph(block)
        case Command(line, purpose):
            yield _paragraph(Paragraph(purpose and f"{purpose}:"))
            yield _code(line)
        case Finding():
            yield _paragraph(Paragraph(block.title, "heading"))
            yield _paragraph(Paragraph(block.text))
            yield _code(block.command or "")
        case Table() if block.rows:
            yield _table(block)
        case Bars() if block.bars:
            yield _table(_as_table(block))


def _code(line: str) -> str:
    """A fence must be longer than any run of backticks inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", line))])
    return f"{fence}sh\n{printable(line)}\n{fence}" if line else ""


def _as_table(chart: Bars) -> Table:
    figures = [Column("", "{}")] * len(chart.bars[0].figures)
    rows = [
        Row(
            ["↳ " * bar.depth + bar.label, chart.drawn(bar, _LONGEST_BAR), *bar.figures, bar.remark]
        )
        for bar in chart.bars
    ]
    return Table(chart.title, [Column(""), Column(""), *figures, Column("")], rows, chart.notes)


def _escape(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", html.escape(printable(text).strip(), quote=False))
    return _MENTION.sub(r"\1&NoBreak;", escaped)


def _paragraph(paragraph: Paragraph) -> str:
    text = _LIST_MARKER.sub(r"\1\\\2", _escape(paragraph.text))
    return _FORMS.get(paragraph.tone, "{}").format(text) if text else ""


def _table(table: Table) -> str:
    table = table.head(_MOST_ROWS)
    lines = [
        _line(map(_escape, _headings(table))),
        _line("--:" if column.format else ":--" for column in table.columns),
    ]
    for row in table.rows:
        first, *rest = map(_escape, table.texts(row))
        lines.append(_line([f"**{first}**" if first and row.tone != "plain" else first, *rest]))
    body = "\n\n".join(["\n".join(lines), *map(_escape, table.notes)])
    if not table.title:
        return body
    if len(table.rows) < _FOLDED_FROM:
        return f"#### {_escape(table.title)}\n\n{body}"
    summary = html.escape(printable(table.title))
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _headings(table: Table) -> Iterator[str]:
    """Markdown cannot span columns, so the first of a group carries its heading."""
    for group, columns in groupby(table.columns, lambda column: column.group):
        first, *rest = (column.name for column in columns)
        yield f"{group}: {first}" if group else first
        yield from rest


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
