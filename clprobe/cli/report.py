"""clprobe report: a saved result in one of five formats."""

import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from clprobe.errors import UsageError
from clprobe.report.blocks import Table
from clprobe.result import Result
from clprobe.storage.files import check_writable, write_atomically
from clprobe.storage.text import printable


class Format(str, Enum):
    TEXT = "text"
    HTML = "html"
    MARKDOWN = "markdown"
    CSV = "csv"
    PERFETTO = "perfetto"


class Sort(str, Enum):
    TOTAL = "total"
    CALLS = "calls"
    MAX = "max"
    AVERAGE = "average"
    FIRST_END = "first-end"
    CPU = "cpu"


_BY_SUFFIX = {".html": Format.HTML, ".md": Format.MARKDOWN, ".csv": Format.CSV}
# Nobody wants these poured into a terminal.
_FILE_SUFFIXES = {Format.HTML: ".html", Format.PERFETTO: ".perfetto.json"}


def command(
    path: Annotated[Path, typer.Argument(metavar="RESULT", help="A saved result, or a capture.")],
    format: Annotated[
        Format | None,
        typer.Option(help="Default: text, unless -o ends in .html, .md or .csv."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Default: standard output. On a terminal, html and perfetto go beside RESULT.",
        ),
    ] = None,
    sort: Annotated[Sort, typer.Option(help="The order of the event tables.")] = Sort.TOTAL,
    by_thread: Annotated[
        bool, typer.Option("--by-thread", help="Keep threads apart in the event tables.")
    ] = False,
) -> None:
    """Turn a saved result into text, HTML, Markdown, CSV or a Perfetto trace."""
    from clprobe.commands.captures import open_result
    from clprobe.report import overview, terminal
    from clprobe.report.events import event_tables

    result = open_result(path)
    format = format or _BY_SUFFIX.get(output.suffix.lower() if output else "", Format.TEXT)
    events = event_tables(result, sort.value, by_thread)
    if output is None and format in _FILE_SUFFIXES and sys.stdout.isatty():
        output = path.with_suffix(_FILE_SUFFIXES[format])

    if output is not None and str(output) != "-":
        check_writable(output)
        if output.exists() and output.samefile(path):
            raise UsageError(f"{output} is the result being read. Give -o another name.")
        write_atomically(output, _render(result, format, events))
        print(f"Saved {printable(str(output))}", file=sys.stderr)
    elif format is Format.TEXT:
        terminal.show_blocks(overview.full_report(result, events))
    else:
        typer.echo(_render(result, format, events), nl=False)


def _render(result: Result, format: Format, events: list[Table]) -> bytes:
    from clprobe.report import markdown, overview, perfetto, spreadsheet, terminal

    match format:
        case Format.TEXT:
            return terminal.render(overview.full_report(result, events)).encode()
        case Format.MARKDOWN:
            return markdown.render(overview.full_report(result, events)).encode()
        case Format.CSV:
            return spreadsheet.render(result, events).encode()
        case Format.PERFETTO:
            return perfetto.render(result)
        case Format.HTML:
            from clprobe.report import page  # matplotlib takes a second to import

            return page.render(result, events).encode()
