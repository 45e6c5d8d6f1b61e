"""clprobe run: measure a network under several strategies."""

from typing import Annotated

import typer

from clprobe import defaults
from clprobe.cli import flags
from clprobe.result import Result


def _option(metavar: str, help: str) -> object:
    return typer.Option(metavar=metavar, help=help)


def command(
    device: Annotated[
        str | None,
        _option(
            "SPEC",
            "Part of a name (adreno, mali, pocl), gpu, cpu or platform:device. Boards are searched "
            "when nothing here matches. Default: the first GPU, or else the first device.",
        ),
    ] = None,
    serial: flags.Serial = None,
    engine: Annotated[
        str | None, _option("pyopencl|native", "Default: pyopencl where it is installed.")
    ] = None,
    workload: Annotated[
        str, _option("NAME|FILE", "detector, mobilenet, segmenter, an MNN log or a trace's result.")
    ] = defaults.WORKLOAD,
    size: Annotated[int | None, _option("N", "The input's side, in pixels.")] = None,
    frame_ms: Annotated[
        float | None, _option("T", "Choose the size that gives this frame time.")
    ] = None,
    memory: Annotated[
        str, _option("buffer|image", "Where tensors live. MNN uses images on Adreno.")
    ] = defaults.MEMORY,
    precision: Annotated[
        str, _option("fp32|fp16", "The kernels' arithmetic.")
    ] = defaults.PRECISION,
    strategy: Annotated[
        str | None,
        _option(
            "A,B,...",
            "Each is a wait (blocking, finish, event, callback, poll, predict) and any of +map, "
            "+pipeline, +flush=N, +replay, +throttle. The first is the baseline. "
            "Default: the six waits, callback+map and callback+replay.",
        ),
    ] = None,
    rounds: Annotated[int, _option("N", "Each round runs every strategy once.")] = defaults.ROUNDS,
    frames: Annotated[
        int, _option("N", "Measured frames of a strategy in a round.")
    ] = defaults.FRAMES,
    fps: Annotated[float | None, _option("N", "Pace the frames as a camera would.")] = None,
    cpus: Annotated[str | None, _option("LIST", "Pin the calling thread: 4-7 or 0,2.")] = None,
    soc: flags.Soc = None,
    kdmips: flags.Kdmips = None,
    stacks: flags.Stacks = False,
    timeout: Annotated[
        int, _option("SECONDS", "Give up on a build or a frame that takes longer.")
    ] = defaults.TIMEOUT_SECONDS,
    output: flags.Output = None,
) -> None:
    """Run a network, split its host CPU by phase, and compare ways to read it back."""
    arguments = {name: value for name, value in locals().items() if name != "output"}
    from clprobe.cli.deliver import deliver
    from clprobe.cli.progress import progress_bar
    from clprobe.commands.run import Options, measure

    def with_progress() -> Result:
        with progress_bar() as progress:
            return measure(Options(**arguments), progress)

    result = deliver(with_progress, output)
    if not all(case.output_verified for case in result.cases):
        raise typer.Exit(1)
