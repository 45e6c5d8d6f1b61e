import random
import statistics
from dataclasses import replace

import pytest
from scipy import stats

from clprobe.analysis.compare import compare
from clprobe.result import FrameSeries
from tests.report import factory

TEMPLATE = factory.run(frames=1)


def simulated(rng, wait=7.0, rounds=8, noise=0.03, names=("blocking",)):
    cases = []
    for name in names:
        each = factory.rounds({"enqueue": 3.0, "wait": wait}, rounds, rng, noise)
        means = {
            part: statistics.fmean(getattr(one.cpu_ms, part) for one in each)
            for part in ("enqueue", "wait")
        }
        figures = {"cpu_ms": factory.cpu(**means), "rounds": each, "series": FrameSeries()}
        cases.append(replace(TEMPLATE.cases[0], name=name, **figures))
    return replace(TEMPLATE, cases=cases)


@pytest.fixture
def gate(clprobe, saved):
    def run(old, new, limit=10):
        done = clprobe("compare", saved(old, "old"), saved(new, "new"), "--fail-above", limit)
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return run


def test_the_interval_is_welchs():
    rng = random.Random(0)
    old, new = simulated(rng, rounds=5), simulated(rng, wait=8, rounds=11, noise=0.1)
    waits = ([each.cpu_ms.wait for each in result.cases[0].rounds] for result in (new, old))
    expected = stats.ttest_ind(*waits, equal_var=False)
    change = compare(old, new).strategies[0].parts["wait"]
    error = change.estimate / expected.statistic
    assert change.high - change.estimate == pytest.approx(stats.t.ppf(0.975, expected.df) * error)


@pytest.mark.parametrize(
    ("old_rounds", "new_rounds", "new_noise", "names"),
    [(8, 8, 0.05, "a"), (3, 3, 0.05, "a"), (12, 4, 0.2, "a"), (6, 6, 0.05, "abcd")],
)
def test_equal_costs_are_called_different_about_one_time_in_twenty(
    old_rounds, new_rounds, new_noise, names
):
    rng, trials, alarms = random.Random(1), 600, 0
    for _ in range(trials):
        old = simulated(rng, rounds=old_rounds, noise=0.05, names=names)
        new = simulated(rng, rounds=new_rounds, noise=new_noise, names=names)
        changes = [each.host_cpu for each in compare(old, new).strategies]
        alarms += any(change.low > 0 or change.high < 0 for change in changes)
    assert 0.015 <= alarms / trials <= 0.075


def test_a_clear_rise_fails_and_is_traced_to_its_phase(gate):
    rng = random.Random(2)
    code, text = gate(simulated(rng), simulated(rng, wait=10))
    assert code == 1
    assert "Failed: host CPU rose more than 10% in blocking" in text
    assert "higher" in text.partition(" wait ")[2] and "weaker evidence" in text


@pytest.mark.parametrize(("wait", "noise"), [(7.0, 0.03), (3.0, 0.03), (7.6, 0.001), (8.5, 0.3)])
def test_no_change_a_fall_a_small_rise_and_noise_all_pass(gate, wait, noise):
    rng = random.Random(3)
    code, text = gate(simulated(rng), simulated(rng, wait, noise=noise))
    assert code == 0 and "Passed" in text


def test_one_round_is_judged_by_its_figure_and_says_so(gate):
    rng = random.Random(4)
    code, text = gate(simulated(rng, rounds=1), simulated(rng, wait=14, rounds=1))
    assert code == 1 and "noise is unknown" in text


def test_a_gate_that_cannot_judge_does_not_pass(gate):
    result = simulated(random.Random(5))
    wrong = replace(result, cases=[replace(result.cases[0], output_verified=False)])
    for old, new, reason in [
        (result, factory.trace(), "no strategy in common"),
        (result, replace(result, cases=[]), "no strategy in common"),
        (factory.watch(), factory.watch(), "no CPU time a frame"),
        (result, wrong, "wrong output"),
    ]:
        code, text = gate(old, new)
        assert code == 2 and reason in text and "Passed" not in text


@pytest.mark.parametrize("limit", ["-1", "nan", "inf"])
def test_a_limit_must_be_a_percentage(gate, limit):
    code, text = gate(TEMPLATE, TEMPLATE, limit)
    assert code == 2 and "takes a percentage" in text


def test_watches_are_compared_by_load(clprobe, saved):
    path = saved(factory.watch())
    done = clprobe("compare", path, path)
    assert done.returncode == 0 and "23.8%" in done.stdout


def test_a_strategy_named_twice_is_compared_twice():
    result = simulated(random.Random(6), names=["poll", "poll"])
    assert [each.name for each in compare(result, result).strategies] == ["poll", "poll (2)"]


def test_other_conditions_are_warned_of():
    new = replace(
        TEMPLATE,
        device=replace(TEMPLATE.device, name="Another made-up GPU", driver="0.2"),
        workload=replace(TEMPLATE.workload, size=640),
        cases=TEMPLATE.cases[:-1],
        complete=False,
    )
    warnings = " ".join(compare(TEMPLATE, new).warnings)
    expected = ("device differs", "driver differs", "size differs", "incomplete", "pipeline")
    assert all(words in warnings for words in expected)
    assert compare(TEMPLATE, TEMPLATE).warnings == []
