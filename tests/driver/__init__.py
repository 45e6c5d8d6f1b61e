"""The C parts that tests and benchmarks run against, built on demand with the system's cc."""

import fcntl
import os
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
FLAGS = ["-std=gnu11", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread"]
SYSTEM_POCL = Path("/etc/OpenCL/vendors/pocl.icd")
HEADERS = Path("/usr/include/CL/cl_icd.h")
# The PoCL that comes with clprobe on Linux x86-64, and the loader beside it.
_PACKAGED = (
    Path(pyopencl.origin).with_name(".libs") if (pyopencl := find_spec("pyopencl")) else HERE
)
PACKAGED_POCL = next(_PACKAGED.glob("libpocl*"), None)
_LOADER = (
    ["-lOpenCL"]
    if HEADERS.exists()
    else [*map(str, _PACKAGED.glob("libOpenCL*")), f"-Wl,-rpath,{_PACKAGED}"]
)
SHARED = ["-shared", "-fPIC", "-Wl,-Bsymbolic"]
KNOBS = set(re.findall(r"^    X\((\w+)\)", (HERE / "known/knobs.h").read_text(), re.MULTILINE))

_RECIPES = {
    "libknown.so": [*map(str, sorted(HERE.glob("known/*.c"))), *SHARED],
    "libnull.so": ["null.c", *SHARED],
    "libkgsl.so": ["kgsl.c", *SHARED],
    "client": ["client.c", *_LOADER],
    "launcher": ["launcher.c"],
    "confine": ["confine.c"],
}
# The ledger has a letter for each call, with the CPU that it took:
#   U  a write            K  a live launch        F  clFinish           R, r  a read: blocking, not
#   O  making or freeing  A  clSetKernelArg       W  clWaitForEvents    P, p  a map: blocking, not
#   M  a marker           L  clFlush              C  setting a callback    N  an unmap
#   B  a barrier          Q, q  a replay: Qualcomm's, Khronos's         D  a wait in another call
#   T, E, I, G, J  the threads known-cost, known-events, known-idle, known-staging and known-linger
# O and A are entered only if a knob gives them a cost. These are parts of other entries:
#   u  planted user time  s  planted system time
# These only count:
#   k  a replayed launch  H  a throttled queue    Y, Z  a recording made, freed    i  an ioctl
#   l  a look at an event's status
_PHASES = {
    "upload": "U",
    "enqueue": "KLQqA",
    "wait": "DFWC",
    "readback": "RrPpN",
    "driver_threads": "TEIGJ",
}


def build(what: str | Path, folder: Path, *flags: str) -> Path:
    """Builds a part by its name here, or any C file by its path, once for each folder.

    A file may include "burn.h" and call OpenCL. With `*SHARED` it becomes a library.
    """
    if isinstance(what, Path):
        made = folder / (f"lib{what.stem}.so" if "-shared" in flags else what.stem)
        recipe = [str(what.resolve()), "-I.", "-Wl,--as-needed", "-lOpenCL", "-lm"]
    else:
        made, recipe = folder / what, _RECIPES[what]
    with to_make(made) as is_missing:
        if is_missing:
            command = ["cc", *FLAGS, *flags, *recipe, "-ldl", "-o", str(made)]
            subprocess.run(command, cwd=HERE, check=True)
    return made


@contextmanager
def to_make(path: Path) -> Iterator[bool]:
    """Whether a file is still missing. Another worker that wants it waits for the block to end."""
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield not path.exists()


def known_cost_environment(folder: Path, **knobs: object) -> dict[str, str]:
    """Selects the known-cost driver, alone. The knobs are listed in known/knobs.h."""
    assert knobs.keys() <= KNOBS, f"no such knob: {knobs.keys() - KNOBS}"
    listing = folder / f"known-{os.getpid()}.icd"
    listing.write_text(str(build("libknown.so", folder)))
    settings = {
        f"KNOWN_{name.upper()}": str(int(value) if isinstance(value, bool) else value)
        for name, value in knobs.items()
    }
    return {"OCL_ICD_VENDORS": str(listing), **settings}


@dataclass(frozen=True)
class Totals:
    """What the driver did in a whole process."""

    live_launches: int
    replayed_launches: int
    replays: int
    recordings_made: int
    recordings_freed: int
    flushes: int
    callbacks: int
    ioctls: int
    user_ms: float
    system_ms: float
    cpu_ms: dict[str, float]  # by phase


def totals(path: Path) -> Totals:
    count: Counter[str] = Counter()
    cpu: defaultdict[str, float] = defaultdict(float)
    for letter, spent in read_ledger(path):
        count[letter] += 1
        cpu[letter] += spent
    return Totals(
        live_launches=count["K"],
        replayed_launches=count["k"],
        replays=count["Q"] + count["q"],
        recordings_made=count["Y"],
        recordings_freed=count["Z"],
        flushes=count["L"],
        callbacks=count["C"],
        ioctls=count["i"],
        user_ms=cpu["u"],
        system_ms=cpu["s"],
        cpu_ms={phase: sum(cpu[each] for each in letters) for phase, letters in _PHASES.items()},
    )


def read_ledger(path: Path) -> list[tuple[str, float]]:
    """Each call's letter and its CPU in milliseconds."""
    entries = np.fromfile(path, np.int64).reshape(-1, 2)
    return [(chr(call), cpu / 1e6) for call, cpu in entries[entries[:, 0] > 0].tolist()]


def spent_a_frame(path: Path, frames: slice) -> dict[str, float]:
    """The mean of some frames, by phase. A frame begins with its upload."""
    all_frames: list[list[tuple[str, float]]] = []
    for call, cpu in read_ledger(path):
        if call == "U":
            all_frames.append([])
        if all_frames:
            all_frames[-1].append((call, cpu))
    chosen = all_frames[frames]
    return {
        phase: sum(cpu for frame in chosen for call, cpu in frame if call in calls) / len(chosen)
        for phase, calls in _PHASES.items()
    }
