"""clprobe library: the files for loading the tracer by hand."""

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
    wrap_sh: Annotated[
        bool, typer.Option("--wrap-sh", help="Print the path of wrap.sh, for an APK, instead.")
    ] = False,
) -> None:
    """Print the path of the tracer, to preload it by hand or put it in an APK."""
    from contextlib import closing

    from clprobe.target.binaries import TRACER, WRAP_SCRIPT, binary_path
    from clprobe.target.local import Local

    if wrap_sh:
        print(WRAP_SCRIPT)
        return
    with closing(Local()) as here:
        print(binary_path(TRACER, abi or here.facts.abi))
