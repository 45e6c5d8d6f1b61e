"""False winners among equals, and each strategy's cost on a simulated driver that lingers."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest import mock

import clprobe
from benchmarks.figure import Figure
from clprobe import Case, Result
from clprobe.analysis.comparison.equal_rate import compare_cases
from clprobe.result import CpuMs
from tests import driver

_TRIALS, _ROUNDS = 200, 4
_DRIVER = {"name": "Simulated GPU", "spin": 1, "device_us": 8000}
_LINGERS_MS = (50, 10**6)
_SHARE, _LEAST_MS = 0.1, 0.3  # by which a strategy may miss its cost alone


def _false_winners() -> float:
    """One long run of a strategy against itself on PoCL, cut into many short ones."""
    rounds = _TRIALS * _ROUNDS
    result = clprobe.run(engine="native", size=8, strategy="event,event", rounds=rounds, frames=1)

    def part_of(case: Case, first: int) -> Case:
        own = case.rounds[first : first + _ROUNDS]
        cpu_ms = CpuMs(host_total=fmean(each.cpu_ms.host_total for each in own))
        return replace(case, rounds=own, cpu_ms=cpu_ms)

    def has_winner(first: int) -> bool:
        cases = [part_of(case, first) for case in result.cases]
        versus = compare_cases(cases, with_device=False)[1].vs_baseline
        return versus is not None and versus.verdict == "lower"

    return 100 * sum(map(has_winner, range(0, rounds, _ROUNDS))) / _TRIALS


def _worst_miss(together: Result, alone: dict[str, float]) -> float:
    """As a share of what is allowed."""
    assert {case.name for case in together.cases} == alone.keys()
    return max(
        abs(case.cpu_ms.host_total - alone[case.name]) / max(_SHARE * alone[case.name], _LEAST_MS)
        for case in together.cases
    )


def _misses(folder: Path) -> list[Figure]:
    client = [str(driver.build("client", folder)), "frames=100"]

    def run(names: str) -> Result:
        return clprobe.run(engine="native", size=8, strategy=names, rounds=4)

    def trace(names: str) -> Result:
        if "," not in names:
            return clprobe.trace(client, strategy=names, seconds=0.5)
        return clprobe.trace(client, strategy="auto", among=names, rounds=2)

    figures = []
    for measure, baseline in (run, "blocking"), (trace, "original"):
        names, alone = [baseline, "callback", "poll"], dict[str, float]()
        for ms in _LINGERS_MS:
            settings = driver.known_cost_environment(folder, callback_linger_ms=ms, **_DRIVER)
            with mock.patch.dict(os.environ, settings):
                alone = alone or {name: measure(name).cases[0].cpu_ms.host_total for name in names}
                miss = _worst_miss(measure(",".join(names)), alone)
            length = "to the end" if ms == _LINGERS_MS[-1] else f"for {ms} ms"
            what = f"{measure.__name__}, a spin {length}: the worst miss of a cost alone"
            figures.append(Figure(what, miss, "of 10% or 0.3 ms", at_most=1))
    return figures


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        misses = _misses(Path(folder))
    return [Figure("false winners among equals", _false_winners(), "%", at_most=5), *misses]
