"""Programs of the shapes that real applications have, against their own clocks."""

import json
import os
import shlex
import tempfile
from pathlib import Path
from unittest import mock

import clprobe
from benchmarks.figure import Figure
from tests import driver

SOURCE = Path(__file__).parents[1] / "tests/integration/record/programs/shapes.c"
# The launches of each of a shape's loops, the one that sets the pace first.
LOOPS = {
    "irregular": [3, 30],
    "cascade": [12, 4],
    "phases": [8, 24],
    "two_threads": [3, 18],
    "pool": [12],
    "new_threads": [12],
    "handing_over": [12],
    "helpers": [12],
    "changing_sizes": [12],
    "decoding": [24],
    "tuning": [12],
    "waiting_for_each": [12],
    "double_buffering": [12],
    "stages": [9],
    "chained_stages": [9],
    "only_flushing": [12],
    "flat_out": [12],
}
_FRAMES = 70


def measure() -> list[Figure]:
    misread, cpu_errors, period_errors = 0, [], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        program, printed = driver.build(SOURCE, folder), folder / "truth.json"
        settings = driver.known_cost_environment(folder, enqueue_us=100, kernel_us=300)
        with mock.patch.dict(os.environ, settings):
            for shape, loops in LOOPS.items():
                command = shlex.join([str(program), shape, str(_FRAMES)])
                result = clprobe.trace(["sh", "-c", f"{command} >{shlex.quote(str(printed))}"])
                case, truth = result.cases[0], json.loads(printed.read_text())
                misread += [loop.kernels for loop in result.loops] != loops
                cpu_errors.append(100 * abs(case.process_cpu_ms / truth["cpu_ms"] - 1))
                period_errors.append(100 * abs(case.period_ms / truth["period_ms"] - 1))
    return [
        Figure(f"of {len(LOOPS)} shapes of program, loops misread in", misread, "", at_most=0),
        Figure("their CPU a frame is off by at most", max(cpu_errors), "%", at_most=10),
        Figure("their period is off by at most", max(period_errors), "%", at_most=10),
    ]
