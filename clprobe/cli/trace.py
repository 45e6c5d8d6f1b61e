"""clprobe trace: attribute the CPU of the user's own program."""

from typing import Annotated

import typer

from clprobe.cli import flags

SETTINGS = {"allow_interspersed_args": False}  # the program's flags are its own, even without --


def command(
    program: Annotated[list[str], typer.Argument(metavar="-- PROGRAM ARGS...")],
    device: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="Run it where this device is: adreno, for example."),
    ] = None,
    serial: flags.Serial = None,
    strategy: Annotated[
        str,
        typer.Option(
            metavar="A,B,...",
            help="A wait (original, callback, poll, predict) and options (replay, flush=N, args, "
            "throttle), as in callback+replay. Several take turns.",
        ),
    ] = "original",
    soc: flags.Soc = None,
    kdmips: flags.Kdmips = None,
    stacks: flags.Stacks = False,
    device_times: Annotated[
        bool, typer.Option("--device-times", help="Also time each launch on the device.")
    ] = False,
    output: flags.Output = None,
) -> None:
    """Split your own program's CPU by phase, and try other waits without a rebuild."""
    from clprobe.cli.deliver import deliver
    from clprobe.commands.trace import Options, measure

    options = Options(program, device, serial, strategy, soc, kdmips, stacks, device_times)
    raise typer.Exit(deliver(lambda: measure(options), output, stderr=True).exit_code or 0)
