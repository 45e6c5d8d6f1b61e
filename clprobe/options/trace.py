"""The flags of `clprobe trace`, and the arguments of `clprobe.trace`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from clprobe.options.declare import Flag, Kdmips, Options, Output, Serial, Soc, Stacks, StrPath


@dataclass(frozen=True)
class TraceOptions(Options):
    command: Annotated[Sequence[StrPath], Flag("-- PROGRAM ARGS...")]
    _: KW_ONLY
    device: Annotated[
        str | None, Flag("SPEC", "Run it where this device is: adreno, for example.")
    ] = None
    serial: Serial = None
    strategy: Annotated[
        str | Sequence[str],
        Flag("A,B,...", "How it waits: original, callback, poll or predict. Several take turns."),
    ] = "original"
    soc: Soc = None
    kdmips: Kdmips = None
    stacks: Stacks = False
    device_times: Annotated[bool, Flag(help="Also time each launch on the device.")] = False
    output: Output = None
