"""Analysing the capture of a program that starts a new thread for each of its frames."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import clprobe
from benchmarks.figure import Figure
from tests import driver

FRAMES = 24_000
_SHAPES = Path(driver.__file__).parents[1] / "integration" / "record" / "programs" / "shapes.c"
_CLPROBE = (sys.executable, "-m", "clprobe")


def _capture(frames: int, folder: Path) -> Path:
    (captures := folder / str(frames)).mkdir()
    library = subprocess.check_output([*_CLPROBE, "library"], text=True).strip()
    settings = driver.known_cost_environment(folder, skip_kernels=1)
    settings |= {"LD_PRELOAD": library, "CLPROBE_CAPTURE": str(captures)}
    command = [str(driver.build(_SHAPES, folder)), "new_threads", str(frames)]
    subprocess.run(command, env=os.environ | settings, check=True, capture_output=True)
    return captures


def _report(captures: Path) -> tuple[float, float]:
    """The seconds and the megabytes that `clprobe report` takes."""
    start = time.perf_counter()
    with subprocess.Popen([*_CLPROBE, "report", str(captures)], stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def _cpu_seconds(captures: Path, frames: int) -> float:
    start = time.process_time()
    result = clprobe.load(captures)
    assert result.cases[0].frames > 0.95 * frames
    return time.process_time() - start


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        captures = {frames: _capture(frames, Path(folder)) for frames in (FRAMES // 4, FRAMES)}
        seconds, megabytes = _report(captures[FRAMES])
        few, many = (min(_cpu_seconds(path, n) for _ in range(2)) for n, path in captures.items())
    what = f"{FRAMES:,} frames on as many threads"
    return [
        Figure(f"{what}: time", seconds, "s", at_most=10),
        Figure(f"{what}: memory", megabytes, "MB", at_most=500),
        Figure("CPU for four times the frames (4 is linear)", many / few, "times", at_most=6),
    ]
