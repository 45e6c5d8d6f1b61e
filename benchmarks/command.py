"""The command as a user meets it: time to help, the default run, and its memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from benchmarks.figure import Figure

_CLPROBE = (sys.executable, "-m", "clprobe")


def _seconds(*arguments: str, **settings: str) -> float:
    start = time.perf_counter()
    command, environment = [*_CLPROBE, *arguments], {**os.environ, **settings}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def _peak_megabytes(frames: int) -> float:
    """Of the command and its engine together."""
    flags = ["--size=8", "--strategy=event", "--rounds=2", f"--frames={frames}", "-o", os.devnull]
    quiet, peak = subprocess.DEVNULL, 0
    with psutil.Popen([*_CLPROBE, "run", *flags], stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children()]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
    assert process.returncode == 0
    return peak / 1e6


def measure() -> list[Figure]:
    to_help = statistics.median(_seconds("--help") for _ in range(9))
    with tempfile.TemporaryDirectory() as cache:
        cold = _seconds("run", "-o", os.devnull, POCL_CACHE_DIR=cache)
    _, few, many = map(_peak_megabytes, (1, 300, 3000))  # the first fills the kernel cache
    return [
        Figure("clprobe --help", to_help, "s", at_most=0.3),
        Figure("the default run, with a cold kernel cache", cold, "s", at_most=45),
        Figure("peak memory at ten times the frames", many / few, "times", at_most=1.05),
    ]
