import json
import random
import statistics
from dataclasses import replace

import pytest
from scipy import stats

from clprobe.analysis.comparison.compare import compare
from clprobe.result import FrameSeries
from tests.invented import factory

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
    [(3, 3, 0.05, "a"), (12, 4, 0.2, "a"), (4, 4, 0.05, "abc")],
)
def test_equal_costs_are_called_different_about_one_time_in_twenty(
    old_rounds, new_rounds, new_noise, names
):
    rng, trials, alarms = random.Random(1), 400, 0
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


@pytest.mark.parametrize(("flaw", "reason"), factory.FLAWS)
def test_a_flawed_result_fails_the_gate_and_only_warns_without_one(
    gate, clprobe, saved, flaw, reason
):
    good = factory.cured()
    bad = replace(good, **flaw)
    for side, pair in ("new", (good, bad)), ("old", (bad, good)):
        code, text = gate(*pair)
        assert code == 1 and f"The {side} result" in text and reason in text
        assert "Passed" not in text and "Before" not in text.partition("Failed")[0]
    done = clprobe("compare", saved(good, "old"), saved(bad, "new"))
    assert done.returncode == (0 if bad.cases else 2)
    assert reason in " ".join((done.stdout + done.stderr).split())


@pytest.fixture
def improved(saved):
    old = factory.cured()
    rounds = factory.rounds({"enqueue": 0.5, "driver_threads": 1.3}, 12, random.Random(7), 0.02)
    new = replace(old.cases[1], name="original", rounds=rounds, vs_baseline=None)
    return saved(old, "old.json"), saved(replace(old, cases=[new]), "new.json")


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
def test_the_page_opens_with_before_and_after_the_cause_and_the_change(
    clprobe, improved, tmp_path, name
):
    assert clprobe("compare", *improved, "-o", tmp_path / name).returncode == 0
    text = " ".join((tmp_path / name).read_text("utf-8").split())
    landmarks = (
        "Before: 26% of one core (3.4 KDMIPS). After: 8.3% (1.1 KDMIPS).",
        "fell by 68.0%",
        "In the old result, submitting kernels is costly",
        "from 6.3 ms to 1.3 ms of CPU a frame",
        "before and after",
        "Average load",
    )
    positions = [text.index(landmark) for landmark in landmarks]
    assert positions == sorted(positions)
    assert text.startswith("<!doctype") == name.endswith("html")


def test_json_has_the_figures_and_a_failure_is_still_said(clprobe, improved):
    done = clprobe("compare", *reversed(improved), "--format", "json", "--fail-above", 10)
    data = json.loads(done.stdout)
    assert (done.returncode, data["passed"]) == (1, False) and "Failed" in done.stderr
    assert data["strategies"][0]["host_cpu"]["estimate"] == pytest.approx(212.9, abs=0.1)
    assert data["loads"][0]["new"]["single_core_pct"] == pytest.approx(25.95, abs=0.01)


def test_neither_result_is_overwritten(clprobe, improved):
    for path in improved:
        before = path.read_bytes()
        assert clprobe("compare", *improved, "-o", path).returncode == 2
        assert path.read_bytes() == before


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
    )
    warnings = " ".join(compare(TEMPLATE, new).warnings)
    expected = ("device differs", "driver differs", "size differs", "pipeline")
    assert all(words in warnings for words in expected)
    assert compare(TEMPLATE, TEMPLATE).warnings == []
