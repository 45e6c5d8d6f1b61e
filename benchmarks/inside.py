"""What tracing and `--stacks` add to a program that launches 82 kernels at 20 frames a second."""

import os
import runpy
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure
from clprobe.target.binaries import TRACER
from clprobe.target.local import Local
from tests import driver

_REPEATS = 5
_FRAMES = "60"
_UNIT = "% of a core"


def _percent_of_a_core(command: list[Path], **settings: str) -> float:
    output = subprocess.check_output([*command, _FRAMES], env={**os.environ, **settings})
    return 100 * float(output)


def _tracer_that_stays_outside(folder: Path, abi: str) -> str:
    """The same library, but it never starts to count ioctls or to read /proc and the sensors."""
    build = runpy.run_path(str(Path(__file__).parents[1] / "native" / "build.py"))
    names = "start", "thread_begins", "poll", "after_fork"
    (stub := folder / "stub.c").write_text("".join(f"void inside_{n}(void) {{}}\n" for n in names))
    sources = [each for each in build["sources"]("tracer") if each.name != "inside.c"]
    build["compile_for"](abi, [*sources, stub], library := folder / "outside.so")
    return str(library)


def measure() -> list[Figure]:
    here = Local()
    with tempfile.TemporaryDirectory() as scratch:
        parts = Path(__file__).with_suffix(".c"), "libnull.so"
        command = [driver.build(part, Path(scratch)) for part in parts]
        traced = {"LD_PRELOAD": here.install(TRACER), "CLPROBE_CAPTURE": scratch}
        traced |= here.facts.sensor_setting
        outside = traced | {"LD_PRELOAD": _tracer_that_stays_outside(Path(scratch), here.facts.abi)}
        steps = [{}, outside, traced, traced | {"CLPROBE_STACKS": "1"}]
        # In turns, so that drift falls on all alike.
        loads = [[_percent_of_a_core(command, **each) for each in steps] for _ in range(_REPEATS)]
    here.close()
    calls, always_on, stacks = np.median(np.diff(loads), axis=0).tolist()
    return [
        Figure("tracing calls and threads' clocks adds", calls, _UNIT),
        Figure("ioctls, scheduling and sensors add", always_on, _UNIT, at_most=0.3),
        Figure("sampling stacks adds", stacks, _UNIT, at_most=1),
    ]
