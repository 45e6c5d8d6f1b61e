"""Lets the example run on processors that PoCL's wheel does not know, such as AMD's Zen 5."""

import os
import subprocess
import sys
from pathlib import Path

HELPER = "libcpuname.so"  # native/pocl/cpu_name.c says what it does


def run_again_with_help() -> None:
    """Runs this program again with the helper preloaded, and exits. Returns if it cannot help."""
    preloaded = os.environ.get("LD_PRELOAD", "")
    tracer = subprocess.check_output([sys.executable, "-m", "clprobe", "library"], text=True)
    helper = Path(tracer.strip()).with_name(HELPER)
    if helper.exists() and HELPER not in preloaded:
        print("The kernel did not build. Trying again, for plain x86-64.", file=sys.stderr)
        environment = {**os.environ, "LD_PRELOAD": f"{preloaded} {helper}"}
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=environment))
