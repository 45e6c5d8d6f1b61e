"""How long the HTML report of a very large result takes, and how large it is."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.figure import Figure
from clprobe.formats import results
from clprobe.result import Result
from tests.invented import factory

FRAMES = 100_000


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        result, page = Path(folder, "result.json"), Path(folder, "report.html")
        results.save(_large_result(), result)
        command = ["clprobe", "report", str(result), "--format", "html", "-o", str(page)]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", *command], check=True, capture_output=True)
        seconds = time.perf_counter() - start
        megabytes = page.stat().st_size / 1e6
    return [
        Figure(f"HTML report of {FRAMES:,} frames: time", seconds, "s", at_most=10),
        Figure(f"HTML report of {FRAMES:,} frames: size", megabytes, "MB", at_most=10),
    ]


def _large_result() -> Result:
    """Made-up figures: only their number matters."""
    frames_each = -(-FRAMES // len(factory.STRATEGIES))
    return replace(
        factory.run(frames_each, round_count=1000),
        timeline=factory.timeline(samples=10_000, threads=16),
        events=factory.events(kernels=5000),
        operators=factory.operators(1000),
        stacks={f"main;layer_{i % 50};op_{i % 700};leaf_{i}": 1 + i % 9 for i in range(10_000)},
    )
