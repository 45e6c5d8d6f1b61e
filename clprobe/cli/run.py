"""clprobe run: measure a network under several strategies."""

from typing import TYPE_CHECKING

import typer

from clprobe.cli.common.from_options import from_options
from clprobe.options.run import RunOptions

if TYPE_CHECKING:  # --help does not need it
    from clprobe.result import Result


@from_options(RunOptions)
def command(options: RunOptions) -> None:
    """Run a network, split its host CPU by phase, and compare ways to read it back."""
    from clprobe.cli.common.deliver import deliver
    from clprobe.cli.common.progress import progress_bar, warn
    from clprobe.commands.run import measure

    def with_progress() -> "Result":
        with progress_bar() as progress:
            return measure(options, progress, warn)

    result = deliver(with_progress, options.output)
    if not all(case.output_verified for case in result.cases):
        raise typer.Exit(1)
