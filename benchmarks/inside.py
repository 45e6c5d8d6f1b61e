"""What tracing and `--stacks` add to a program that launches 82 kernels at 20 frames a second."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.figure import Figure
from clprobe.target.binaries import TRACER
from clprobe.target.local import Local
from tests import driver

_REPEATS = 5
_FRAMES = "60"


def _percent_of_a_core(command: list[Path], **settings: str) -> float:
    output = subprocess.check_output([*command, _FRAMES], env={**os.environ, **settings})
    return 100 * float(output)


def measure() -> list[Figure]:
    here, always_on, stacks = Local(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        parts = Path(__file__).with_suffix(".c"), "libnull.so"
        command = [driver.build(part, Path(scratch)) for part in parts]
        traced = {"LD_PRELOAD": here.install(TRACER), "CLPROBE_CAPTURE": scratch}
        traced |= here.facts.sensor_setting
        for _ in range(_REPEATS):  # in turns, so that drift falls on all alike
            bare, plain = _percent_of_a_core(command), _percent_of_a_core(command, **traced)
            always_on.append(plain - bare)
            stacks.append(_percent_of_a_core(command, **traced, CLPROBE_STACKS="1") - plain)
    here.close()
    unit = "% of a core"
    return [
        Figure("all that a trace always records", statistics.median(always_on), unit, at_most=0.3),
        Figure("sampling stacks as well", statistics.median(stacks), unit, at_most=1),
    ]
