"""clprobe trace: attribute the CPU of the user's own program."""

import sys
from contextlib import suppress

import typer

from clprobe.cli.common.from_options import from_options
from clprobe.options.trace import TraceOptions


@from_options(TraceOptions)
def command(options: TraceOptions) -> None:
    """Show where your own program's CPU goes, and try cures on it without a rebuild."""
    from clprobe.cli.common.deliver import deliver
    from clprobe.commands.trace import measure

    result = deliver(lambda: measure(options, _say), options.output, stderr=True)
    raise typer.Exit(result.exit_code or 0)


def _say(what: str, done: float | None) -> None:
    """Lines and no bar, because the program writes to the same terminal."""
    with suppress(OSError):  # after a hang-up, the result is still worth saving
        print(f"clprobe: {what}", file=sys.stderr, flush=True)
