"""clprobe report: a saved result or a capture, in one of six formats."""

import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from clprobe.cli.common.output import Format, publish, write


class ReportFormat(str, Enum):
    TEXT = "text"
    HTML = "html"
    MARKDOWN = "markdown"
    CSV = "csv"
    PERFETTO = "perfetto"
    JSON = "json"


class Sort(str, Enum):
    TOTAL = "total"
    CALLS = "calls"
    MAX = "max"
    AVERAGE = "average"
    FIRST_END = "first-end"
    CPU = "cpu"


_BY_SUFFIX = {
    ".html": ReportFormat.HTML,
    ".md": ReportFormat.MARKDOWN,
    ".csv": ReportFormat.CSV,
    ".json": ReportFormat.JSON,
}
# Nobody wants these poured into a terminal.
_FILE_SUFFIXES = {ReportFormat.HTML: ".html", ReportFormat.PERFETTO: ".perfetto.json"}


def command(
    path: Annotated[Path, typer.Argument(metavar="RESULT", help="A saved result, or a capture.")],
    format: Annotated[
        ReportFormat | None,
        typer.Option(help="Default: text, unless -o ends in .html, .md, .csv or .json."),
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
    """Turn a result or a capture into text, HTML, Markdown, CSV, JSON or a Perfetto trace."""
    from clprobe.analysis.of_files import open_result
    from clprobe.formats import results
    from clprobe.formats.sharing import safe_to_share
    from clprobe.report.documents import overview
    from clprobe.report.formats import perfetto, spreadsheet
    from clprobe.report.sections.events import event_tables
    from clprobe.storage import naming

    format = format or _BY_SUFFIX.get(output.suffix.lower() if output else "", ReportFormat.TEXT)
    result = open_result(path)
    if format is ReportFormat.JSON and output:
        result = naming.with_own_file(result, output)
    result = safe_to_share(result)
    events = event_tables(result, sort.value, by_thread)
    if output is None and format in _FILE_SUFFIXES and sys.stdout.isatty():
        output = path.with_suffix(_FILE_SUFFIXES[format])

    if format is ReportFormat.JSON:
        write(results.to_json(result), output, [path])
    elif format is ReportFormat.CSV:
        write(spreadsheet.render(result, events).encode(), output, [path])
    elif format is ReportFormat.PERFETTO:
        write(perfetto.render(result), output, [path])
    else:
        document = overview.full_report(result, events, drawings=format is ReportFormat.HTML)
        publish(document, Format(format.value), output, [path])
