"""Progress on standard error. It is drawn only when told to, never by a timer."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console
from rich.table import Column

from clprobe.commands.common import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, highlight=False)
    if not console.is_terminal:
        yield _in_lines(console)
        return
    columns = (
        rich.TextColumn("{task.description}", markup=False, table_column=Column(width=48)),
        rich.BarColumn(bar_width=20),
        rich.TaskProgressColumn(),
    )
    with rich.Progress(*columns, console=console, auto_refresh=False, transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda what, done: bar.update(task, description=what, completed=done, refresh=True)


def _in_lines(console: Console) -> Progress:
    """For a log: each stage, and each quarter of the measurement."""
    shown = set()

    def show(what: str, done: float | None) -> None:
        mark = what if done is None else int(4 * done)
        if mark not in shown:
            shown.add(mark)
            console.print(what if done is None else f"{what} ({done:.0%})")

    return show
