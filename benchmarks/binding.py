"""What a look-up costs under the library, and the shipped library's size and cost."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.figure import Figure
from clprobe.ship.cure import unproved
from clprobe.ship.library import make_library
from clprobe.target.binaries import TRACER, binary_path
from clprobe.target.local import Local
from tests import driver

_REPEATS = 11
_THREADS_FRAMES_AND_KERNELS = ("1", "5000", "82")


def _numbers(command: list[str | Path], preload: str | Path = "") -> NDArray[np.float64]:
    output = subprocess.check_output(command, env={**os.environ, "LD_PRELOAD": str(preload)})
    return np.array(output.split(), float)


def _look_ups(folder: Path, null: Path, abi: str) -> list[Figure]:
    command: list[str | Path] = [driver.build(Path(__file__).with_suffix(".c"), folder), null]
    ratios = [
        _numbers(command, binary_path(TRACER, abi)) / _numbers(command) for _ in range(_REPEATS)
    ]
    by_handle, by_default = np.median(ratios, axis=0).tolist()
    return [
        Figure("a repeated look-up costs", by_handle, "times dlsym alone", at_most=2),
        Figure("one with RTLD_DEFAULT costs", by_default, "times dlsym alone", at_most=2),
    ]


def _added_to_a_launch(folder: Path, null: Path, abi: str, strategy: str) -> Figure:
    library = folder / "libcure.so"
    library.write_bytes(make_library(unproved(strategy), abi, library.name))
    command: list[str | Path] = [driver.build("launcher", folder), null]
    command += _THREADS_FRAMES_AND_KERNELS
    added, clock = [], []
    for _ in range(_REPEATS):  # in turns, so that drift falls on both alike
        bare, cured = _numbers(command)[-4:], _numbers(command, library)[-4:]
        added.append(cured[0] / cured[1] - bare[0] / bare[1])
        clock.append(bare[2] / bare[3])
    name = f"the shipped library with {strategy} adds to a launch that it does not hold"
    limit = max(25, round(float(np.median(clock))))  # or one reading of the clock
    return Figure(name, float(np.median(added)), "ns", at_most=limit)


def measure() -> list[Figure]:
    here = Local()
    abi = here.facts.abi
    here.close()
    size = len(make_library(unproved("replay"), "android-arm64", "libcure.so"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        null = driver.build("libnull.so", folder)
        return [
            *_look_ups(folder, null, abi),
            Figure("the shipped library for arm64 takes", size / 1024, "KiB", at_most=150),
            # This driver cannot record, so replay holds nothing.
            *(_added_to_a_launch(folder, null, abi, each) for each in ("callback", "replay")),
        ]
