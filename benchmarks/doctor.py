"""`clprobe doctor` with cold kernel caches, on each real driver that the tests have."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figure import Figure

_WITH_MESA = str(Path(__file__).parents[1] / ".ci" / "with-mesa")


def _figures(driver: str, *under: str, failing: frozenset[str] = frozenset()) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        caches = {"POCL_CACHE_DIR": folder, "MESA_SHADER_CACHE_DIR": folder}
        flags = ["--device=0:0", "--json", "-o", os.devnull]
        start = time.perf_counter()
        done = subprocess.run(
            [*under, sys.executable, "-m", "clprobe", "doctor", *flags],
            env=os.environ | caches,
            capture_output=True,
        )
        seconds = time.perf_counter() - start
    checks = json.loads(done.stdout)["checks"]
    wrong = failing ^ {each["name"] for each in checks if each["status"] == "failed"}
    return [
        Figure(f"doctor on {driver}", seconds, "s", at_most=60),
        Figure(f"checks that come out wrong on {driver}", len(wrong), "", at_most=0),
    ]


def measure() -> list[Figure]:
    figures = _figures("PoCL")
    if intel := os.environ.get("CLPROBE_TEST_INTEL"):
        figures += _figures("Intel's runtime", "env", f"OCL_ICD_VENDORS={intel}")
    if os.environ.get("CLPROBE_TEST_MESA"):
        figures += _figures("llvmpipe", _WITH_MESA, "llvmpipe")
        # Its GPU computes and times nothing, which doctor must find out.
        failing = frozenset(["buffers", "device clock"])
        figures += _figures("radeonsi over drm-shim", _WITH_MESA, "radeonsi", failing=failing)
    return figures
