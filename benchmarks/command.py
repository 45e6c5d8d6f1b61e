"""The command as a user meets it: time to help, the default run and its precision, and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import clprobe
from benchmarks.figure import Figure
from tests import driver

_CLPROBE = (sys.executable, "-m", "clprobe")
_EQUALS = ("finish", "event")  # to blocking, on a driver that sleeps while it waits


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


def _default_run() -> tuple[float, float]:
    """Its seconds with a cold kernel cache, and the widest interval among the baseline's equals.

    Those strategies cost what the baseline does, so their intervals show the run's precision. One
    whose ends are less than 1.25 times apart cannot hold both a saving of 20% and none.
    """
    with tempfile.TemporaryDirectory() as folder:
        saved = f"{folder}/result.json"
        seconds = _seconds("run", "-o", saved, POCL_CACHE_DIR=f"{folder}/cache")
        equals = [each.vs_baseline for each in clprobe.load(saved).cases if each.name in _EQUALS]
    return seconds, max(each.high / each.low for each in equals if each and each.high and each.low)


def _lingering_run() -> float:
    """On a simulated driver whose callbacks leave a thread spinning until the process ends."""
    with tempfile.TemporaryDirectory() as folder:
        settings = driver.known_cost_environment(Path(folder), spin=1, callback_linger_ms=10**6)
        seconds = _seconds("run", "-o", f"{folder}/result.json", **settings)
        assert clprobe.load(f"{folder}/result.json").after_effects
    return seconds


def measure() -> list[Figure]:
    to_help = statistics.median(_seconds("--help") for _ in range(9))
    cold, interval = _default_run()
    _, few, many = map(_peak_megabytes, (1, 300, 3000))  # the first fills the kernel cache
    return [
        Figure("clprobe --help", to_help, "s", at_most=0.3),
        Figure("the default run, with a cold kernel cache", cold, "s", at_most=20),
        Figure("its widest interval of equals, high over low", interval, "times", at_most=1.25),
        Figure("the default run, on a lingering driver", _lingering_run(), "s", at_most=20),
        Figure("peak memory at ten times the frames", many / few, "times", at_most=1.05),
    ]
