"""`clprobe doctor` with cold kernel caches, on each real driver that the tests have."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figure import Figure

_WITH_MESA = str(Path(__file__).parents[1] / ".ci" / "with-mesa")


def _figure(driver: str, *under: str) -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        caches = {"POCL_CACHE_DIR": folder, "MESA_SHADER_CACHE_DIR": folder}
        doctor = [sys.executable, "-m", "clprobe", "doctor", "--device=0:0", "-o", os.devnull]
        start = time.perf_counter()
        subprocess.run([*under, *doctor], env=os.environ | caches, check=True, capture_output=True)
        return Figure(f"doctor on {driver}", time.perf_counter() - start, "s", at_most=60)


def measure() -> list[Figure]:
    figures = [_figure("PoCL")]
    if intel := os.environ.get("CLPROBE_TEST_INTEL"):
        figures.append(_figure("Intel's runtime", "env", f"OCL_ICD_VENDORS={intel}"))
    if os.environ.get("CLPROBE_TEST_MESA"):
        figures.append(_figure("llvmpipe", _WITH_MESA, "llvmpipe"))
    return figures
