"""Generated pairs: the dearer never wins, and a stated saving is the true one."""

import random
from dataclasses import replace

import pytest

from clprobe.experiment import auto
from clprobe.record.timer import StopCondition
from tests.invented.captures import Batch, Work
from tests.unit.experiment.standin import FOR_EVER, Habits, Simulated, StandIn

SEEDS = range(12)


def generated(chance):
    """One model; or a second too, for each thing that it finds; or a queue for each stage."""
    shape = chance.choice(["plain", "cascade", "stages"])
    frame = [Work(chance.uniform(0.1, 2)), Batch("abcdefgh"[: chance.randint(4, 8)], upload=True)]
    if shape == "cascade":
        frame += [Batch("xy", upload=True)] * chance.randint(2, 4)
    if shape == "stages":
        frame[-1] = replace(frame[-1], read=False)
        frame += [Batch("pq", read=False, queue=1), Batch("rs", queue=2)]
    return Habits(
        frame=tuple(frame),
        period_ms=chance.choice([0, 0, 33, 45]),
        background=chance.choice([0, chance.uniform(0.1, 0.6)]),
        launch_ms=chance.uniform(0.3, 0.8),
    )


def true_load(habits, strategy, period_ms):
    """Of that strategy alone, if its frames came this often."""
    bare = replace(habits, background=0, lingers_ms={}, period_ms=0)
    run = Simulated(bare, [strategy], lambda run: run.frames >= 4)
    steady = habits.background + (strategy in habits.lingers_ms)
    return 100 * (steady + run.cpu_ms(run.start, run.end) / run.frames / period_ms)


def true_period(habits):
    bare = replace(habits, background=0)
    return 1000 * Simulated(bare, ["original"], lambda run: run.frames >= 4).seconds / 4


def assert_true_verdict(result, truth):
    """`truth` has each case's load at the baseline's rate."""
    baseline, *others = result.cases
    assert baseline.load.avg.single_core_pct == pytest.approx(truth[baseline.name], rel=0.05)
    assert result.recommended is None or truth[result.recommended] < truth[baseline.name]
    for case in others:
        ratio = truth[case.name] / truth[baseline.name]
        if case.vs_baseline and min(ratio, case.vs_baseline.cpu_ratio) < 1:
            assert case.vs_baseline.cpu_ratio == pytest.approx(ratio, abs=0.05), case.name


@pytest.mark.parametrize("seed", SEEDS)
def test_strategies(seed):
    chance = random.Random(seed)
    names = chance.sample(["callback", "poll", "replay"], 2)
    habits = replace(
        generated(chance),
        factors={name: chance.choice([0.1, 0.5, 0.9, 1.3]) for name in names},
        lingers_ms=chance.choice(
            [{}, *({names[n]: ms} for n in (0, 1) for ms in (50, 400, FOR_EVER))]
        ),
    )
    period_ms = true_period(habits)
    truth = {name: true_load(habits, name, period_ms) for name in ["original", *names]}

    listed = StandIn(it=habits).start(["it"], ["original", *names], StopCondition(60, 3)).result
    assert_true_verdict(listed, truth)
    assert {each.strategy for each in listed.after_effects} == habits.lingers_ms.keys()
    if len(listed.cases) < 3 or not all(case.vs_baseline.low for case in listed.cases[1:]):
        assert "To measure them apart: clprobe trace --strategy auto --among " in listed.summary
        searched = auto.search(StandIn(it=habits), ["it"], rounds=2, among=names)
        assert all(case.vs_baseline.low for case in searched.cases[1:]) and not searched.skipped
        assert_true_verdict(searched, truth)


@pytest.mark.parametrize("seed", SEEDS)
def test_commands(seed, monkeypatch):
    chance = random.Random(seed)
    old = generated(chance)
    frame = old.frame + old.frame[-1:] * chance.choice([0, 3, 8]) * (old.frame[-1].kernels == "xy")
    new = replace(old, frame=frame, launch_ms=old.launch_ms * chance.choice([0.2, 0.7, 1, 1.4]))
    tracer, period_ms = StandIn(old=old, new=new), true_period(old)
    result = tracer.versus(monkeypatch, rounds=2, seconds=0.5)
    truth = {n: true_load(habits, "original", period_ms) for n, habits in tracer.programs.items()}
    if result.compared_by == "load":
        assert result.recommended is None and "--frame" in result.summary
    else:
        assert_true_verdict(result, truth)
