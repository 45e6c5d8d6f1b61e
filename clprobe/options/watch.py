"""The arguments and flags of `clprobe watch`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from clprobe.options.declare import Kdmips, Option, Options, Output, Serial, Soc


@dataclass(frozen=True)
class WatchOptions(Options):
    process: Annotated[str, Option("PID|NAME", "The process, or an app's package.")]
    _: KW_ONLY
    serial: Serial = None
    seconds: Annotated[
        float | None,
        Option("N", "Default: until Ctrl-C or the process ends.", within=(0.1, 86_400)),
    ] = None
    soc: Soc = None
    kdmips: Kdmips = None
    output: Output = None
