"""The flags of `clprobe trace`, and the arguments of `clprobe.trace`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from clprobe.errors import UsageError
from clprobe.options.declare import Kdmips, Option, Options, Output, Serial, Soc, Stacks, StrPath

Where = Annotated[str | None, Option("SPEC", "Run where this device is: adreno, for example.")]
Seconds = Annotated[
    float | None,
    Option("S", "Measure this long after start-up, then end the program.", within=(0.1, 86_400)),
]
Frame = Annotated[
    str | None, Option("KERNEL", "The kernel that begins each frame. Default: clprobe finds it.")
]
Fps = Annotated[
    float | None,
    Option(
        "N",
        "Give loads and savings at this frame rate. It does not pace the program.",
        within=(0.1, 100_000),
    ),
]


@dataclass(frozen=True)
class TraceOptions(Options):
    command: Annotated[
        Sequence[StrPath], Option("-- PROGRAM ARGS...", "The program to run, and its arguments.")
    ] = ()
    _: KW_ONLY
    device: Where = None
    serial: Serial = None
    app: Annotated[
        str | None, Option("PACKAGE", "Trace this debuggable Android app, in place of a program.")
    ] = None
    user: Annotated[
        int | None,
        Option("N", "The Android user who runs the app. Default: the current.", within=(0, 99_999)),
    ] = None
    strategy: Annotated[
        str | Sequence[str],
        Option(
            "A,B,...|auto",
            "A wait (original, callback, poll, predict), options (replay, flush=N, args, "
            "throttle) or both, as in callback+replay. Several take turns. auto tries them all, "
            "in several starts of the program, and checks the winner's outputs.",
        ),
    ] = "original"
    among: Annotated[
        str | Sequence[str] | None,
        Option("A,B,...", "Let auto try only these strategies, and check the outputs of each."),
    ] = None
    seconds: Seconds = None
    rounds: Annotated[
        int | None,
        Option(
            "N",
            "End the program once each strategy has had this many turns.",
            within=(1, 10_000),
        ),
    ] = None
    frame: Frame = None
    fps: Fps = None
    soc: Soc = None
    kdmips: Kdmips = None
    stacks: Stacks = False
    device_times: Annotated[bool, Option(help="Also time each launch on the device.")] = False
    output: Output = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.command, str) or not (self.command or self.app):
            raise UsageError("Give the program and its arguments: clprobe trace -- PROGRAM ARGS...")
        if self.command and self.app:
            raise UsageError("Give either --app or a program, not both.")
        if self.user is not None and not self.app:
            raise UsageError("--user says whose app to trace, so it needs --app PACKAGE.")
