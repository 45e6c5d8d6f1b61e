"""The flags of `clprobe doctor`."""

from dataclasses import dataclass
from typing import Annotated

from clprobe.options.declare import Option, Options, Serial, StrPath


@dataclass(frozen=True, kw_only=True)
class DoctorOptions(Options):
    device: Annotated[
        str | None,
        Option(
            "SPEC", "The device to check, as in run. Default: the first GPU, or else the first."
        ),
    ] = None
    serial: Serial = None
    output: Annotated[
        StrPath | None,
        Option("FILE", "Default: a new file in results/.", spelled=("--output", "-o")),
    ] = None
