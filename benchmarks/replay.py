"""`replay` on unmodified programs of 82 kernels. The known-cost driver is a simulation.

Its waits sleep, and its frames take 48 ms. A launch costs the caller 50 µs and the driver's thread
80 µs. A replay costs as much as one launch, 1 µs more for each of its kernels, and the real
enqueues of the PoCL underneath. Each program launches as one framework does.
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

_SOURCE = Path(__file__).parents[1] / "tests/integration/native/programs/frameworks.c"
_KERNELS = 82
_COSTS = {"enqueue_us": 50, "kernel_thread_us": 80, "device_us": 48_000, "most_recorded": _KERNELS}
_EXTENSIONS = {"qcom": "Qualcomm's recordings", "khr": "command buffers"}
# A framework, its scene, the extension, and the least cut in host CPU.
_PATTERNS = [
    ("TNN", "unread_events", "qcom", 10),
    ("OpenCV", "callbacks", "qcom", 10),
    ("CLBlast", "new_kernels", "khr", 10),
    ("llama.cpp", "changing_values", "qcom", 4),
    ("llama.cpp", "changing_values", "khr", 4),
]
_HOLDING_NS, _HOLDING_CLOCK_READS = 300, 10


def _compare(folder: Path, scene: str, frames: int, environment: dict[str, str]) -> Comparison:
    command = [str(driver.build(_SOURCE, folder)), scene, str(frames), str(_KERNELS)]
    with mock.patch.dict(os.environ, environment):
        comparison = clprobe.trace(command, strategy="original,replay").cases[1].vs_baseline
    assert comparison
    return comparison


def _figures(
    name: str, change: Comparison, least_cut: int | None = None, most_delay: int | None = None
) -> list[Figure]:
    cut, slower = 1 / change.cpu_ratio, 100 * (change.latency_ratio - 1)
    return [
        Figure(f"{name}: total host CPU is cut by", cut, "times", at_least=least_cut),
        Figure(f"{name}: latency rises by", slower, "%", at_most=most_delay),
    ]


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
    return Figure("holding a launch back, with its event", held, "ns", at_most=limit)


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for framework, scene, extension, least_cut in _PATTERNS:
            environment = driver.known_cost_environment(folder, recording=extension, **_COSTS)
            name = f"simulated, as {framework}, on {_EXTENSIONS[extension]}"
            figures += _figures(name, _compare(folder, scene, 110, environment), least_cut, 2)
        plain = _compare(folder, "steady", 4000, {"OCL_ICD_VENDORS": str(driver.SYSTEM_POCL)})
        return [*figures, *_figures("plain PoCL", plain), _holding(folder)]
