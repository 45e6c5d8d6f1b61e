"""The founding case's shape on the known-cost driver. These figures describe a simulation."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import clprobe
from benchmarks.figure import Figure
from clprobe import Case
from tests import driver

_FRAME_US = 48_000
_FRAMES = 40


@contextmanager
def _known_cost(folder: Path, **knobs: object) -> Iterator[None]:
    settings = driver.known_cost_environment(folder, device_us=_FRAME_US, **knobs)
    with mock.patch.dict(os.environ, settings):
        yield


def _cure(label: str, baseline: Case, best: Case) -> list[Figure]:
    assert best.vs_baseline
    cut = baseline.cpu_ms.wait / best.cpu_ms.wait
    slower = 100 * (best.vs_baseline.latency_ratio - 1)
    return [
        Figure(f"{label}: the wait's CPU is cut by", cut, "times", at_least=50),
        Figure(f"{label}: total host CPU is cut by", 1 / best.vs_baseline.cpu_ratio, "times"),
        Figure(f"{label}: latency rises by", slower, "%", at_most=2),
    ]


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with _known_cost(folder, spin=1):
            for engine in "pyopencl", "native":
                strategies = "blocking,callback,predict"
                baseline, *rest = clprobe.run(engine=engine, size=8, strategy=strategies).cases
                best = min(rest, key=lambda case: case.cpu_ms.wait)
                figures += _cure(f"run, {engine}, {best.name}", baseline, best)
            client = [str(driver.build("client", folder)), "frames=150", "kernels=82"]
            traced = clprobe.trace(client, strategy="original,callback")
            figures += _cure("trace, callback", *traced.cases)

        # All of the calling thread's CPU that the driver did not spend, bindings included.
        with _known_cost(folder, ledger=folder / "ledger"):
            for engine, limit in ("pyopencl", 2), ("native", 1):
                run = clprobe.run(engine=engine, size=8, strategy="event", rounds=1, frames=_FRAMES)
                case = run.cases[0]
                spent = sum(driver.spent_a_frame(folder / "ledger", slice(-_FRAMES, None)).values())
                own = 100 * (case.cpu_ms.host_total + case.cpu_ms.probe - spent) / case.period_ms
                figures.append(Figure(f"run, {engine}: own CPU", own, "% of a core", at_most=limit))
    return figures
