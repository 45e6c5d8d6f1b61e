from dataclasses import replace
from pathlib import Path

import pytest

from clprobe import load
from clprobe.analysis.findings import Evidence, find
from clprobe.analysis.load import SOCS, load_figure
from clprobe.analysis.verdict import summarise
from clprobe.result import Comparison, Conditions, Device, Spread


@pytest.fixture(scope="module")
def baseline():
    case = load(Path(__file__).parents[1] / "formats" / "version-1-run.json").cases[0]
    return replace(case, frame_ms=Spread(50, 50, 50, 50))


def rival(baseline, name, verdict, cpu, latency=1.0):
    versus = Comparison(
        verdict, cpu, cpu - 0.03, cpu + 0.03, latency, latency - 0.01, latency + 0.01
    )
    return replace(baseline, name=name, vs_baseline=versus)


def test_the_cheapest_strategy_that_is_not_slow_wins(baseline):
    slow = rival(baseline, "slow", "lower", 0.1, latency=1.5)
    good = rival(baseline, "good", "lower", 0.39, latency=1.02)
    assert summarise([baseline, slow, good]) == (
        "Use good: 61% less host CPU (95% interval 58–64%), frames 1.0 ms slower (2.0%).",
        "good",
    )


def test_a_saving_bought_with_latency_is_not_recommended_and_says_why(baseline):
    summary, recommended = summarise([baseline, rival(baseline, "slow", "lower", 0.1, latency=1.5)])
    assert recommended is None
    assert "25.0 ms slower (50.0%)" in summary


def test_no_measurable_difference(baseline):
    summary, recommended = summarise([baseline, rival(baseline, "same", "inconclusive", 0.99)])
    assert recommended is None
    assert "no measurable difference" in summary
    assert "noise" not in summary
    unsure = summarise([baseline, rival(baseline, "noisy", "inconclusive", 0.63)])[0]
    assert "could hide a saving of 40%" in unsure


def test_the_founding_case_s_load():
    soc = SOCS["sa8155p"]
    figure = load_figure(26.10, Conditions(cores=soc.cores, kdmips_total=soc.kdmips))
    assert figure.multi_core_pct == pytest.approx(3.26, abs=0.005)
    assert figure.kdmips == pytest.approx(3.42, abs=0.01)
    assert load_figure(26.10, Conditions(cores=8)).kdmips is None


@pytest.mark.parametrize(("growth", "drifts"), [(1.0, False), (1.03, True)])
def test_drift(baseline, growth, drifts):
    rounds = [replace(baseline.rounds[0], frame_ms=50 * growth**n + n % 2) for n in range(12)]
    found = find(Evidence([replace(baseline, rounds=rounds)], Device("made up", type="gpu")))
    assert ("drift" in {each.id for each in found}) == drifts


def test_a_cpu_runtime_that_computes_in_the_wait_is_never_said_to_spin(baseline):
    cpu = replace(baseline.cpu_ms, wait=45, host_total=46)
    busy = [replace(baseline, cpu_ms=cpu, wall_ms={**baseline.wall_ms, "wait": 45})]
    for type, spins in ("gpu", True), ("cpu", False):
        found = find(Evidence(busy, Device("made up", type=type)))
        assert ("spinning-wait" in {each.id for each in found}) == spins
