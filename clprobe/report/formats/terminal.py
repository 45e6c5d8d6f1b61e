"""The report in a terminal, a pipe or a text file."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from clprobe.report.blocks import Block, Tone
from clprobe.report.documents import overview
from clprobe.report.formats import terminal_layout
from clprobe.result import Result
from clprobe.storage.text import printable

WIDEST = 100
_NARROWEST = 40
_STYLES: dict[Tone, str] = {
    "title": "bold",
    "heading": "bold",
    "answer": "bold cyan",
    "note": "dim",
    "good": "bold green",
    "bad": "bold red",
}
# One for one, so that columns stay aligned. Otherwise −61% would come out as ?61%.
_ASCII = str.maketrans("−–─×·†…°█µ→", "---x|+~ #u>")


def show(result: Result, saved: Path | None = None, stderr: bool = False) -> None:
    """Print the answer, the table that proves it, and the next command to type."""
    console = Console(stderr=stderr)
    width = _width(console)
    lines = list(terminal_layout.lines(overview.short_report(result), width))
    if saved:
        lines += [(line, "plain") for line in ["", *_next_step(saved, width)]]
    _print(console, lines)


def show_blocks(blocks: Sequence[Block]) -> None:
    console = Console()
    _print(console, terminal_layout.lines(blocks, _width(console)))


def render(blocks: Sequence[Block], width: int = WIDEST) -> str:
    return "".join(f"{text}\n" for text, _ in terminal_layout.lines(blocks, width))


def _width(console: Console) -> int:
    return max(_NARROWEST, min(console.width, WIDEST))


def _next_step(saved: Path, width: int) -> list[str]:
    """Never wrapped, since a broken command cannot be pasted."""
    name, page = printable(str(saved)), printable(f"{saved.stem}.html")
    parts = [f"Saved {name}", shlex.join(["clprobe", "report", name, "-o", page])]
    joined = " · ".join(parts)
    return [joined] if cell_len(joined) <= width else parts


def _print(console: Console, lines: Iterable[terminal_layout.Line]) -> None:
    encoding = console.encoding
    styles = {} if console.no_color else _STYLES
    report = Text()
    for line, tone in lines:
        if not encoding.startswith("utf"):
            line = line.translate(_ASCII).encode(encoding, errors="replace").decode(encoding)
        report.append(line, styles.get(tone)).append("\n")
    console.print(report, end="", soft_wrap=True)
