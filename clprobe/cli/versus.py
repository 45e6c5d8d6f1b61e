"""clprobe versus: compare whole commands."""

from typing import TYPE_CHECKING

import typer

from clprobe.cli.common.from_options import from_options
from clprobe.options.versus import VersusOptions

if TYPE_CHECKING:  # --help does not need it
    from clprobe.result import Result


@from_options(VersusOptions)
def command(options: VersusOptions) -> None:
    """Compare the CPU of whole commands: two builds, flags, models or precisions."""
    from clprobe.cli.common.deliver import deliver
    from clprobe.cli.common.progress import progress_bar
    from clprobe.commands.versus import measure

    def with_progress() -> "Result":
        with progress_bar() as progress:
            return measure(options, progress)

    if any(case.failure for case in deliver(with_progress, options.output).cases):
        raise typer.Exit(1)
