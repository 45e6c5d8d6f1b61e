"""The public functions. Each imports its work when called, so that `import clprobe` is quick."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from clprobe import defaults
from clprobe.errors import IncompleteError, Interrupted
from clprobe.result import Result
from clprobe.storage.files import check_writable

StrPath = str | os.PathLike[str]


def run(
    *,
    device: str | None = None,
    serial: str | None = None,
    engine: str | None = None,
    workload: StrPath = defaults.WORKLOAD,
    size: int | None = None,
    frame_ms: float | None = None,
    memory: str = defaults.MEMORY,
    precision: str = defaults.PRECISION,
    strategy: str | Sequence[str] | None = None,
    rounds: int = defaults.ROUNDS,
    frames: int = defaults.FRAMES,
    fps: float | None = None,
    cpus: str | None = None,
    soc: str | None = None,
    kdmips: float | None = None,
    stacks: bool = False,
    timeout: int = defaults.TIMEOUT_SECONDS,
    output: StrPath | None = None,
) -> Result:
    """Measure a network under several strategies. The arguments are the flags of `clprobe run`.

    Nothing is printed, and nothing is saved without `output`. If the run breaks off after a whole
    round, the ClprobeError or KeyboardInterrupt has the finished rounds as `result`.
    """
    arguments = {name: value for name, value in locals().items() if name != "output"}
    from clprobe.commands.run import Options, measure

    return _saving(lambda: measure(Options(**arguments)), output)


def trace(
    command: Sequence[StrPath],
    *,
    device: str | None = None,
    serial: str | None = None,
    strategy: str | Sequence[str] = "original",
    soc: str | None = None,
    kdmips: float | None = None,
    stacks: bool = False,
    output: StrPath | None = None,
) -> Result:
    """Run a program and attribute its CPU. The arguments are the flags of `clprobe trace`.

    The program's failure is no error here: see the result's `exit_code` and `complete`.
    """
    from clprobe.commands.trace import Options, measure

    options = Options(command, device, serial, strategy, soc, kdmips, stacks)
    return _saving(lambda: measure(options), output)


def load(path: StrPath) -> Result:
    """Open a saved result, or the tracer's capture. It needs no OpenCL."""
    from clprobe.commands.captures import open_result

    return open_result(path)


def _saving(measure: Callable[[], Result], output: StrPath | None) -> Result:
    if output is None:
        return measure()
    from clprobe.storage.results import save

    check_writable(Path(output))
    try:
        result = measure()
    except (IncompleteError, Interrupted) as stopped:
        save(stopped.result, output)
        raise
    save(result, output)
    return result
