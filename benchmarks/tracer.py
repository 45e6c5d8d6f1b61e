"""What the tracer adds to an enqueue, on a driver that does nothing."""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.figure import Figure
from clprobe.target.binaries import TRACER
from clprobe.target.local import Local
from tests import driver

_REPEATS = 15
_FRAMES_AND_KERNELS = ("1", "5000", "82")


def _nanoseconds(command: list[str], folder: Path, **settings: str) -> tuple[float, float]:
    """Of a launch, and of a reading of the monotonic clock."""
    done = subprocess.run(
        [*command, *_FRAMES_AND_KERNELS],
        env={**os.environ, "HOME": str(folder), **settings},
        capture_output=True,
        check=True,
    )
    launching, launches, reading, readings = map(int, done.stdout.split()[-4:])
    return launching / launches, reading / readings


def _peer() -> tuple[str, Path] | None:
    """Intel's OpenCL Intercept Layer: its launcher and its library, installed or as built."""
    if not (loader := shutil.which("cliloader")):
        return None
    return loader, next(Path(loader).resolve().parents[1].glob("*/libOpenCL.so"))


def _complete_null_driver(folder: Path, peer_library: Path) -> str:
    """The peer refuses a driver that lacks any of its functions, so the rest become stubs."""
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", peer_library], text=True)
    names = set(re.findall(r" T (cl\w+)", symbols))
    stubs = "".join(f"__attribute__((weak)) long {name}(void) {{ return 0; }}\n" for name in names)
    (folder / "stubs.c").write_text(stubs)
    return str(driver.build("libnull.so", folder, str(folder / "stubs.c")))


def measure() -> list[Figure]:
    peer, here = _peer(), Local()
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        launcher = str(driver.build("launcher", folder))
        null = (
            _complete_null_driver(folder, peer[1])
            if peer
            else str(driver.build("libnull.so", folder))
        )
        traced = {"LD_PRELOAD": here.install(TRACER), "CLPROBE_CAPTURE": scratch}
        for _ in range(_REPEATS):  # in turns, so that drift falls on all alike
            bare, clock = _nanoseconds([launcher, null], folder)
            ours.append(_nanoseconds([launcher, null], folder, **traced)[0] - bare)
            if peer:
                command = [peer[0], "--host-timing", launcher, str(peer[1])]
                theirs.append(_nanoseconds(command, folder, CLI_OpenCLFileName=null)[0] - bare)
            else:
                theirs.append(3 * clock)
    here.close()

    added, baseline = statistics.median(ours), statistics.median(theirs)
    name = "the Intercept Layer's host timing" if peer else "three reads of the monotonic clock"
    return [
        Figure("the tracer adds to an enqueue", added, "ns"),
        Figure(name, baseline, "ns"),
        Figure("the tracer against that", added / baseline, "times", at_most=0.25 if peer else 1),
    ]
