"""The C parts that tests and benchmarks run against, built on demand with the system's cc."""

import subprocess
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
FLAGS = ["-std=gnu11", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread"]
SYSTEM_POCL = Path("/etc/OpenCL/vendors/pocl.icd")
HEADERS = Path("/usr/include/CL/cl_icd.h")
SHARED = ["-shared", "-fPIC", "-Wl,-Bsymbolic"]

_RECIPES = {
    "libknown.so": ["known_cost.c", *SHARED],
    "libnull.so": ["null.c", *SHARED],
    "client": ["client.c", "-lOpenCL"],
    "launcher": ["launcher.c"],
    "confine": ["confine.c"],
}
# The ledger's letters, by the phase that clprobe should book them to.
_PHASES = {
    "upload": "U",
    "enqueue": "KLQ",
    "wait": "DFWC",
    "readback": "RrPpN",
    "driver_threads": "T",
}


def build(name: str, folder: Path, *flags: str) -> Path:
    if not (folder / name).exists():
        command = ["cc", *FLAGS, *flags, *_RECIPES[name], "-ldl", "-o", str(folder / name)]
        subprocess.run(command, cwd=HERE, check=True)
    return folder / name


def known_cost_environment(folder: Path, **knobs: object) -> dict[str, str]:
    """Selects the known-cost driver, alone. The knobs are listed in known_cost.c."""
    (folder / "known.icd").write_text(str(build("libknown.so", folder)))
    settings = {f"KNOWN_{name.upper()}": str(value) for name, value in knobs.items()}
    return {"OCL_ICD_VENDORS": str(folder / "known.icd"), **settings}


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
