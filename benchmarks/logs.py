"""Time and peak memory of `clprobe explain` on 50 MB logs."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.figure import Figure

LOG_BYTES = 50_000_000
MOST_SECONDS = 15
MOST_MEGABYTES = 1000

_MNN_TYPES = ("Convolution", "Raster", "Pooling", "BinaryOp")
_EVENTS_A_THREAD = 40
_KERNELS_A_FRAME = 82


def _mnn(chance: random.Random) -> Iterator[str]:
    yield "Run 10 time:"
    for index in range(sys.maxsize):
        yield (
            f"node.{index} \t[{chance.choice(_MNN_TYPES)}] run 10 average cost "
            f"{chance.random():.6f} ms, 0.001 %, FlopsRate: 0.000 %"
        )


def _paddle(chance: random.Random) -> Iterator[str]:
    yield "------------------------->     Profiling Report     <-------------------------"
    yield "Event Calls Total Min. Max. Ave. Ratio."
    for thread in range(sys.maxsize):
        totals = sorted((chance.uniform(1, 900) for _ in range(_EVENTS_A_THREAD)), reverse=True)
        whole = sum(totals)
        for index, total in enumerate(totals):
            each = total / 20
            yield (
                f"thread{thread}::op_{index} 20 {total:g} {each / 2:g} {each * 2:g} {each:g} "
                f"{total / whole:g}"
            )


def _kernel_times(chance: random.Random) -> Iterator[str]:
    """MNN prints these in every frame, so such logs do grow this large."""
    while True:
        times = [chance.randrange(5, 900) for _ in range(_KERNELS_A_FRAME)]
        for index, time_us in enumerate(times):
            yield f"kernel time = {time_us}    us {_MNN_TYPES[index % len(_MNN_TYPES)]}0"
        yield f"total kernel time = {sum(times)}  us"


_LOGS: dict[str, Callable[[random.Random], Iterator[str]]] = {
    "MNN": _mnn,
    "Paddle": _paddle,
    "kernel time": _kernel_times,
}


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.txt")
        for tool, lines in _LOGS.items():
            for layout, separator in (("", "\n"), (" on one line", " ")):
                _write(path, lines(random.Random(1)), separator)
                for options in ([], ["--json"]):
                    seconds, megabytes = _explain(path, options)
                    name = f"{' '.join(['explain', *options])}, 50 MB {tool} log{layout}"
                    figures += [
                        Figure(f"{name}: time", seconds, "s", at_most=MOST_SECONDS),
                        Figure(f"{name}: peak memory", megabytes, "MB", at_most=MOST_MEGABYTES),
                    ]
    return figures


def _write(path: Path, lines: Iterator[str], separator: str) -> None:
    written = 0
    with path.open("w", encoding="utf-8") as file:
        while written < LOG_BYTES:
            written += file.write(next(lines) + separator)


def _explain(path: Path, options: list[str]) -> tuple[float, float]:
    command = [sys.executable, "-m", "clprobe", "explain", str(path), *options]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        # wait4 gives this child's own peak, where getrusage gives the highest of all children.
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak_bytes / 1e6
