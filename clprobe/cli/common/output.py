"""--format and -o, for every command that prints a document."""

import sys
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clprobe.errors import UsageError
from clprobe.storage.files import check_writable, write_atomically
from clprobe.storage.text import printable

if TYPE_CHECKING:  # --help does not need it
    from clprobe.report.blocks import Block


class Format(str, Enum):
    TEXT = "text"
    HTML = "html"
    MARKDOWN = "markdown"
    JSON = "json"


_BY_SUFFIX = {".html": Format.HTML, ".md": Format.MARKDOWN, ".json": Format.JSON}

FormatFlag = Annotated[
    Format | None,
    typer.Option("--format", help="Default: text, unless -o ends in .html, .md or .json."),
]
FileFlag = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
]


def chosen(format: Format | None, output: Path | None) -> Format:
    return format or _BY_SUFFIX.get(output.suffix.lower() if output else "", Format.TEXT)


def publish(
    document: Sequence["Block"],
    format: Format | None,
    output: Path | None,
    sources: Sequence[Path] = (),
    json: str = "",
) -> None:
    """Print or save a document, or `json` in its place. The `sources` are never overwritten."""
    from clprobe.report.formats import markdown, page, terminal

    match chosen(format, output):
        case Format.TEXT if not _is_file(output):
            terminal.show_blocks(document)
            return
        case Format.TEXT:
            text = terminal.render(document)
        case Format.MARKDOWN:
            text = markdown.render(document)
        case Format.HTML:
            text = page.render(document)
        case Format.JSON:
            text = f"{json.rstrip()}\n"
    write(text.encode(errors="replace"), output, sources)


def to_json(data: object) -> str:
    import msgspec

    return msgspec.json.format(msgspec.json.encode(data)).decode()


def write(data: bytes, output: Path | None, sources: Sequence[Path]) -> None:
    if output is None or not _is_file(output):
        typer.echo(data, nl=False)
        return
    check_writable(output)
    if output.exists() and any(output.samefile(source) for source in sources):
        raise UsageError(f"{output} is the file being read. Give -o another name.")
    write_atomically(output, data)
    print(f"Saved {printable(str(output))}", file=sys.stderr)


def _is_file(output: Path | None) -> bool:
    return output is not None and str(output) != "-"
