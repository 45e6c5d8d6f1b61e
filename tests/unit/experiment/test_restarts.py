"""Comparing by restarts, and pooling the starts."""

import random
from dataclasses import replace

import pytest

from clprobe import ClprobeError, versus
from clprobe.analysis.comparison import merge_starts
from clprobe.analysis.comparison.equal_rate import compare_cases
from clprobe.experiment.restarts import Restarts
from clprobe.record.starts import Start
from clprobe.record.supervisor import End, Ending
from clprobe.result import Comparison, Conditions, CpuMs, Device, Result, Thread, Workload
from clprobe.strategies.extensions import THROTTLE_HINTS
from tests.invented.captures import Batch
from tests.unit.experiment.standin import Habits, StandIn


def invented(cpu_ms, frames=100, **fields):
    figures = {"frames": frames, "period_ms": 50.0, "cpu_ms": CpuMs(app=cpu_ms, host_total=cpu_ms)}
    case = replace(merge_starts.unmeasured("original", Conditions()), **figures, **fields)
    return Result(
        "versus", True, "", Device("", type="gpu"), Workload(""), Conditions(), [case], []
    )


@pytest.mark.parametrize(
    ("commands", "options", "words"),
    [
        (["true"], {}, "at least two"),
        ("true", {}, "at least two"),
        (["true", " "], {}, "not empty"),
        (["true", "true"], {"name": [*"abc"]}, "3 names for 2"),
        (["true", "true"], {"rounds": 0}, "--rounds"),
    ],
)
def test_bad_arguments(commands, options, words):
    with pytest.raises(ClprobeError, match=words):
        versus(commands, **options)


def test_drift_seldom_makes_identical_commands_differ():
    """A phone that heats up, wanders, and gives each start a level of its own."""
    chance, trials = random.Random(1), 200

    def drifting():
        level, heating = 10.0, chance.uniform(0, 0.05)
        while True:
            level *= 1 + heating + chance.gauss(0, 0.02)
            yield Start(invented(level * chance.lognormvariate(0, 0.04)), Ending(End.BY_ITSELF, 0))

    def differs():
        turns, starts = Restarts(["a", "b"]), drifting()
        turns.take(6, lambda name: next(starts))
        _, second = compare_cases(turns.result().cases, with_device=False)
        return second.vs_baseline.verdict in ("lower", "higher")

    assert sum(differs() for _ in range(trials)) <= 0.05 * trials


def test_starts_weigh_by_their_frames_and_threads_are_matched_by_name():
    first = invented(2.0, 30, threads=[Thread(1, "main", "caller", 2.0)])
    others = [Thread(7, "main", "caller", 2.0), Thread(8, "submit", "driver", 4.0, mhz=900.0)]
    [case] = merge_starts.pool([first, invented(6.0, 10, threads=others)], ["original"]).cases
    assert (case.frames, case.cpu_ms.host_total, case.load.avg.single_core_pct) == (40, 3, 6)
    assert [(each.name, each.cpu_ms, each.mhz) for each in case.threads] == [
        ("main", 2, None),
        ("submit", 1, 900),
    ]


@pytest.mark.parametrize("order", [1, -1], ids=["turns-first", "restarts-first"])
def test_a_case_can_have_both_turns_and_restarts(order):
    by_turns = invented(2.0, vs_baseline=Comparison("lower", 0.5, 0.4, 0.6, 1.0, 0.9, 1.1))
    [case] = merge_starts.pool([by_turns, invented(4.0)][::order], ["original"]).cases
    assert (case.cpu_ms.host_total, case.vs_baseline) == (3, None)


def test_one_wrong_start_makes_the_case_wrong():
    starts = [invented(2.0, output_verified=error < 1, output_error=error) for error in (0.1, 7.0)]
    [case] = merge_starts.pool(starts, ["original"]).cases
    assert (case.output_verified, case.output_error) == (False, 7)


def test_a_cascade_with_more_faces_costs_more(monkeypatch):
    def with_faces(count):
        frame = Batch("abcdefgh", upload=True), *[Batch("xy", upload=True)] * count
        return Habits(frame, period_ms=50, launch_ms=0.06)

    tracer = StandIn(nine=with_faces(9), twelve=with_faces(12))
    result = tracer.versus(monkeypatch, rounds=2, seconds=0.8)
    assert (result.recommended, result.compared_by) == (None, "frame")
    assert result.cases[1].vs_baseline.cpu_ratio == pytest.approx(32 / 26, rel=0.03)


def test_throttle_in_a_list_takes_turns_by_restarts(monkeypatch):
    tracer = StandIn(it=Habits(factors={"throttle": 0.5}, extensions=(THROTTLE_HINTS,)))
    result = tracer.trace(monkeypatch, strategy="original,throttle", rounds=3, seconds=0.2)
    assert (result.recommended, tracer.starts) == ("throttle", 6)
    assert [len(case.rounds) for case in result.cases] == [3, 3]
