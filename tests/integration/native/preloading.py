"""Running a program with the library preloaded by hand, as a product would."""

import os
import subprocess
from collections import Counter
from pathlib import Path

from clprobe.formats.capture.read import read
from clprobe.formats.records import TallyKind
from clprobe.target.binaries import TRACER, binary_path

PROGRAMS = Path(__file__).parent / "programs"
LIBRARY = binary_path(TRACER, f"linux-{os.uname().machine.replace('aarch64', 'arm64')}")
EVERY_CURE = "callback+replay+flush=5+args+throttle"


def run(*command, **settings):
    line = list(map(str, command))
    done = subprocess.run(
        line, env={**os.environ, **settings}, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, (done.returncode, done.stdout + done.stderr)
    return done


def preloaded(strategy, *command, **settings):
    return run(*command, LD_PRELOAD=str(LIBRARY), CLPROBE_STRATEGY=strategy, **settings)


def recorded(strategy, *command, **settings):
    """What the program printed, and its capture. The folder is relative, as users may give it."""
    folder = Path(f"capture-{len(list(Path().glob('capture-*')))}")
    folder.mkdir()
    done = preloaded(strategy, *command, CLPROBE_CAPTURE=str(folder), **settings)
    largest = max(folder.glob("*.clcap"), key=lambda path: path.stat().st_size)
    return done.stdout, read(largest.read_bytes())


def totals(capture, kind=TallyKind.COUNT, column="calls"):
    """Over the whole process, by name."""
    sums = Counter()
    for name, tally in zip(capture.tally_names, capture.tallies, strict=True):
        if tally["kind"] == kind:
            sums[name] += int(tally[column])
    return sums
