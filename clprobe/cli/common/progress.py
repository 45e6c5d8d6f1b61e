"""Progress on standard error. It is drawn only when told to, never by a timer.

Losing the terminal or the pipe must not lose a measurement, so no write here raises OSError.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich import progress as rich
from rich.console import Console
from rich.table import Column

from clprobe.cli.common import stopping
from clprobe.storage.text import printable
from clprobe.target.measuring import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    with _display() as show:

        def progress(what: str, done: float | None) -> None:
            if done is not None:  # a step of a measurement, and not a last word after Ctrl-C
                stopping.if_asked()
            show(what, done)

        yield progress


@contextmanager
def _display() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, highlight=False)
    if not console.is_terminal:
        yield _in_lines()
        return
    columns = (
        rich.TextColumn("{task.description}", markup=False, table_column=Column(width=48)),
        rich.BarColumn(bar_width=20),
        rich.TaskProgressColumn(),
    )
    bar = rich.Progress(*columns, console=console, auto_refresh=False, transient=True)
    task = bar.add_task("", total=1)

    def draw(what: str, done: float | None) -> None:
        with suppress(OSError):
            bar.start()
            bar.update(task, description=what, completed=done, refresh=True)

    try:
        yield draw
    finally:
        with suppress(OSError):
            bar.stop()


def warn(text: str) -> None:
    """A line that stays, above the bar."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def _in_lines() -> Progress:
    """For a log: each stage, and each quarter of the measurement."""
    latest: str | int | None = None

    def show(what: str, done: float | None) -> None:
        nonlocal latest
        mark = what if done is None else int(4 * done)
        if mark == latest:
            return
        latest = mark
        try:
            print(what if done is None else f"{what} ({done:.0%})", file=sys.stderr, flush=True)
        except OSError as error:
            # Nobody is listening: stop as at Ctrl-C, but not before there is something to keep.
            if isinstance(error, BrokenPipeError) and done and mark:
                raise KeyboardInterrupt from error

    return show
