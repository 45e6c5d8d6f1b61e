"""`replay` on an unmodified program of 82 kernels. The known-cost driver is a simulation.

Its waits sleep, and its frames take 48 ms. A launch costs the caller 50 µs and the driver's thread
80 µs. A replay costs as much as one launch, 1 µs more for each of its kernels, and the real
enqueues of the PoCL underneath.
"""

import os
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import clprobe
from benchmarks.figure import Figure
from clprobe.result import Comparison
from clprobe.target.binaries import TRACER, binary_path
from clprobe.target.local import Local
from tests import driver

_KERNELS = 82
_COSTS = {"enqueue_us": 50, "kernel_thread_us": 80, "device_us": 48_000}
_HOLDING_NS, _HOLDING_CLOCK_READS = 300, 10


def _compare(folder: Path, frames: int, environment: dict[str, str]) -> Comparison:
    client = [str(driver.build("client", folder)), f"frames={frames}", f"kernels={_KERNELS}"]
    with mock.patch.dict(os.environ, environment):
        comparison = clprobe.trace(client, strategy="original,replay").cases[1].vs_baseline
    assert comparison
    return comparison


def _holding(folder: Path) -> Figure:
    here = Local()
    settings = {
        "LD_PRELOAD": str(binary_path(TRACER, here.facts.abi)),
        "CLPROBE_STRATEGY": "replay",
    }
    here.close()
    program = driver.build(Path(__file__).with_name("held.c"), folder)
    environment = {**os.environ, **driver.known_cost_environment(folder), **settings}
    held, clock = map(float, subprocess.check_output([program], env=environment).split())
    limit = round(max(_HOLDING_NS, _HOLDING_CLOCK_READS * clock))
    return Figure("holding a launch back", held, "ns", at_most=limit)


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for recording, name in ("qcom", "Qualcomm's recordings"), ("khr", "command buffers"):
            knobs = {**_COSTS, "recording": recording, "most_recorded": _KERNELS}
            change = _compare(folder, 240, driver.known_cost_environment(folder, **knobs))
            cut, slower = 1 / change.cpu_ratio, 100 * (change.latency_ratio - 1)
            figures += [
                Figure(f"{name}: total host CPU is cut by", cut, "times", at_least=4),
                Figure(f"{name}: latency rises by", slower, "%", at_most=2),
            ]
        change = _compare(folder, 4000, {"OCL_ICD_VENDORS": str(driver.SYSTEM_POCL)})
        return [
            *figures,
            Figure("plain PoCL: total host CPU is cut by", 1 / change.cpu_ratio, "times"),
            Figure("plain PoCL: latency rises by", 100 * (change.latency_ratio - 1), "%"),
            _holding(folder),
        ]
