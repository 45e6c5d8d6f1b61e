"""Analysing large captures: an hour at 30 frames a second, and a new thread for each frame."""

import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec

import clprobe
from benchmarks.figure import Figure
from clprobe.result import LoadChange
from clprobe.target.binaries import TRACER
from clprobe.target.local import Local
from clprobe.words import counted
from tests import driver

FRAMES = 24_000
_PROGRAMS = Path(driver.__file__).parents[1] / "integration" / "record" / "programs"
_STEP_MS = 45 * 60_000  # when long_life.c's own CPU triples
_CLPROBE = (sys.executable, "-m", "clprobe")


class _Story(msgspec.Struct):
    load_change: LoadChange | None


def _capture(command: list[str | Path], captures: Path, settings: dict[str, str]) -> Path:
    captures.mkdir()
    settings = settings | {"LD_PRELOAD": Local().install(TRACER), "CLPROBE_CAPTURE": str(captures)}
    subprocess.run(command, env=os.environ | settings, check=True, capture_output=True)
    return captures


def _report(captures: Path, what: str) -> tuple[list[Figure], Path]:
    """The time and the memory that `clprobe report` takes, and the result that it saves."""
    start, saved = time.perf_counter(), captures.with_suffix(".json")
    command = [*_CLPROBE, "report", str(captures), "--format", "json", "-o", str(saved)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return [
        Figure(f"{what}: time", time.perf_counter() - start, "s", at_most=10),
        Figure(f"{what}: memory", usage.ru_maxrss * 1024 / 1e6, "MB", at_most=500),
    ], saved


def _hour(folder: Path, waits: int) -> list[Figure]:
    """With 12 waits a frame, the capture has no room for the frames after the first 20 minutes."""
    program = driver.build(_PROGRAMS / "long_life.c", folder, "-rdynamic")
    command: list[str | Path] = [program, driver.build("libnull.so", folder), "60", str(waits)]
    what = f"an hour, with {counted(waits, 'wait')} a frame"
    figures, saved = _report(_capture(command, folder / f"hour-{waits}", {}), what)
    change = msgspec.json.decode(saved.read_bytes(), type=_Story).load_change
    error = abs(change.start_ms - _STEP_MS) / 1000 if change else math.inf
    return [*figures, Figure(f"{what}: error in placing its step", error, "s", at_most=10)]


def _threads(folder: Path) -> list[Figure]:
    settings = driver.known_cost_environment(folder, skip_kernels=1)
    program = driver.build(_PROGRAMS / "shapes.c", folder)
    captures = {
        frames: _capture([program, "new_threads", str(frames)], folder / str(frames), settings)
        for frames in (FRAMES // 4, FRAMES)
    }
    figures, _ = _report(captures[FRAMES], f"{FRAMES:,} frames on as many threads")
    few, many = (min(_cpu_seconds(path, n) for _ in range(2)) for n, path in captures.items())
    growth = Figure("CPU for four times the frames (4 is linear)", many / few, "times", at_most=6)
    return [*figures, growth]


def _cpu_seconds(captures: Path, frames: int) -> float:
    start = time.process_time()
    result = clprobe.load(captures)
    assert result.cases[0].frames > 0.95 * frames
    return time.process_time() - start


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        return [*_hour(Path(folder), 1), *_hour(Path(folder), 12), *_threads(Path(folder))]
