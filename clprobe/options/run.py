"""The flags of `clprobe run`, and the arguments of `clprobe.run`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from clprobe.errors import UsageError
from clprobe.options.declare import Kdmips, Option, Options, Output, Serial, Soc, Stacks, StrPath

SIZES = (8, 4096)
MOST_FRAMES = 200_000  # in one turn: what the agent's capture holds


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    device: Annotated[
        str | None,
        Option(
            "SPEC",
            "Part of a name (adreno, mali, pocl), gpu, cpu or platform:device. Boards are searched "
            "when nothing here matches. Default: the first GPU, or else the first device.",
        ),
    ] = None
    serial: Serial = None
    engine: Annotated[
        str | None,
        Option(help="Default: pyopencl where it is installed.", choices=("pyopencl", "native")),
    ] = None
    workload: Annotated[
        StrPath,
        Option(
            "NAME|FILE", "detector, mobilenet, segmenter, a profiler's log or a trace's result."
        ),
    ] = "detector"
    size: Annotated[int | None, Option("N", "The input's side, in pixels.", within=SIZES)] = None
    frame_ms: Annotated[
        float | None,
        Option("T", "Choose the size that gives this frame time.", within=(0.1, 10_000)),
    ] = None
    memory: Annotated[
        str | None,
        Option(
            help="Where tensors live. Default: buffer, or for a log as its framework would choose.",
            choices=("buffer", "image"),
        ),
    ] = None
    precision: Annotated[
        str | None,
        Option(
            help="The kernels' arithmetic. Default: fp32, or for a log as its framework would "
            "choose.",
            choices=("fp32", "fp16"),
        ),
    ] = None
    strategy: Annotated[
        str | Sequence[str] | None,
        Option(
            "A,B,...",
            "Each is a wait (blocking, finish, event, callback, poll, predict) and any of +map, "
            "+pipeline, +flush=N, +replay, +throttle. The first is the baseline. "
            "Default: the six waits, callback+map, blocking+replay, callback+replay, and "
            "blocking+throttle where the device has it.",
        ),
    ] = None
    rounds: Annotated[
        int | None,
        Option(
            "N",
            "Each round runs every strategy once. Default: 12, or 24 for a CPU's small detector.",
            within=(1, 10_000),
        ),
    ] = None
    frames: Annotated[
        int, Option("N", "Measured frames of a strategy in a round.", within=(1, MOST_FRAMES))
    ] = 5
    fps: Annotated[
        float | None, Option("N", "Pace the frames as a camera would.", within=(0.1, 100_000))
    ] = None
    cpus: Annotated[str | None, Option("LIST", "Pin the calling thread: 4-7 or 0,2.")] = None
    soc: Soc = None
    kdmips: Kdmips = None
    stacks: Stacks = False
    timeout: Annotated[
        int,
        Option("SECONDS", "Give up on a build or a frame that takes longer.", within=(1, 86_400)),
    ] = 45
    output: Output = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size is not None and self.frame_ms is not None:
            raise UsageError("Give either --size or --frame-ms, not both.")
