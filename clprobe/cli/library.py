"""clprobe library: the tracer's path, for preloading it by hand."""

from typing import Annotated

import typer


def command(
    abi: Annotated[
        str | None,
        typer.Argument(
            help="android-arm64, android-armv7, android-x86_64, linux-arm64 or linux-x86_64. "
            "Default: this machine's."
        ),
    ] = None,
) -> None:
    """Print the path of the library to preload, for production use or an APK."""
    from contextlib import closing

    from clprobe.target.binaries import TRACER, binary_path
    from clprobe.target.local import Local

    with closing(Local()) as here:
        print(binary_path(TRACER, abi or here.facts.abi))
