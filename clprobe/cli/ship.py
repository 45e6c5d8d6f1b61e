"""clprobe ship: a library that keeps a cure in a release build."""

from pathlib import Path
from typing import Annotated

import typer

from clprobe.storage.text import printable


def command(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="cure.aar for an app, libcure.so for a program."
        ),
    ],
    result: Annotated[
        Path | None,
        typer.Argument(metavar="[RESULT.json]", help="A trace's result that recommends a cure."),
    ] = None,
    strategy: Annotated[
        str | None,
        typer.Option(metavar="S", help="Instead of a result: this cure, unproved, on any device."),
    ] = None,
    abi: Annotated[
        list[str] | None,
        typer.Option(
            "--abi",
            metavar="ABI",
            help="android-arm64, android-armv7, android-x86_64, linux-arm64 or linux-x86_64. "
            "Default: the result's, or this machine's. An AAR takes several, and by default all "
            "of Android's.",
        ),
    ] = None,
    any_device: Annotated[
        bool,
        typer.Option("--any-device", help="Act on other devices and drivers than the proved one."),
    ] = False,
) -> None:
    """Make a library with a cure built in, for a release build."""
    from clprobe.commands.ship import ship

    for line in ship(result, strategy, abi or [], any_device, output):
        print(printable(line))
