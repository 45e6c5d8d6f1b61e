"""The flags of `clprobe versus`, and the arguments of `clprobe.versus`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from clprobe.errors import UsageError
from clprobe.options.declare import Kdmips, Option, Options, Output, Serial, Soc
from clprobe.options.trace import Fps, Frame, Seconds, Where


@dataclass(frozen=True)
class VersusOptions(Options):
    commands: Annotated[
        Sequence[str],
        Option(
            "'COMMAND' 'COMMAND'...", "Shell commands, each in quotes. The first is the baseline."
        ),
    ]
    _: KW_ONLY
    device: Where = None
    serial: Serial = None
    rounds: Annotated[int, Option("N", "How often each command is run.", within=(1, 1000))] = 6
    seconds: Seconds = None
    frame: Frame = None
    fps: Fps = None
    name: Annotated[
        Sequence[str], Option("NAME", "A name for a command. Repeat it, in the commands' order.")
    ] = ()
    soc: Soc = None
    kdmips: Kdmips = None
    output: Output = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.commands, str) or len(self.commands) < 2:
            raise UsageError(
                "Give at least two commands, each in quotes: clprobe versus './old model' "
                "'./new model'. To look at one, use `clprobe trace`."
            )
        if isinstance(self.name, str):
            raise UsageError("Give the names as a list.")
        if not all(isinstance(each, str) and each.strip() for each in (*self.commands, *self.name)):
            raise UsageError("Each command and each name must be a string that is not empty.")
        if len(self.name) > len(self.commands):
            raise UsageError(
                f"There are {len(self.name)} names for {len(self.commands)} commands. "
                "Give --name at most once for each."
            )
