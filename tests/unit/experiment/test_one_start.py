"""`trace` with a list of strategies, which starts the program once."""

from dataclasses import replace

import pytest

from clprobe.findings import trust
from clprobe.strategies.strategy import sharing_the_blame
from tests.unit.experiment.standin import FOR_EVER, Habits, StandIn

CURABLE = Habits(period_ms=25, factors={"replay": 0.2, "poll": 0.5})
AUTO = "clprobe trace --strategy auto --among"


@pytest.fixture
def traced(monkeypatch):
    def trace(strategy, rounds=3, **changes):
        tracer = StandIn(it=replace(CURABLE, **changes))
        result = tracer.trace(monkeypatch, strategy=strategy, rounds=rounds)
        assert tracer.starts == 1
        return result

    return trace


def test_the_winner_is_unchecked_and_each_strategy_has_its_rounds(traced):
    result = traced("original,poll", rounds=4)
    assert (result.recommended, result.cases[1].output_verified) == ("poll", None)
    assert result.summary.endswith(f"To check them: {AUTO} poll -- it")
    assert min(len(case.rounds) for case in result.cases) >= 4
    assert result.after_effects == []


@pytest.mark.parametrize("ms", [50, 700])
def test_an_after_effect_that_ends_is_waited_for(traced, ms):
    result = traced("original,callback,poll", lingers_ms={"callback": ms})
    costs = [case.cpu_ms.host_total for case in result.cases]
    assert costs == pytest.approx([4.26, 29.26, 2.26], rel=0.02)
    [effect] = result.after_effects
    assert (effect.strategy, effect.thread, result.recommended) == ("callback", "linger", "poll")
    assert ms <= effect.lasted_ms <= ms + 150  # the stand-in's rests are that coarse


def test_one_that_never_ends_leaves_no_false_figure_and_names_the_command(traced):
    result = traced("original,callback,poll", lingers_ms={"callback": FOR_EVER})
    costs = {case.name: case.cpu_ms.host_total for case in result.cases}
    assert costs == pytest.approx({"original": 4.26, "callback": 29.26}, rel=0.02)
    assert [(each.name, each.reason) for each in result.skipped] == [
        ("poll", trust.PAID_FOR_ANOTHER)
    ]
    assert result.recommended is None and "Nothing tried" not in result.summary
    assert result.summary.endswith(f"To measure them apart: {AUTO} callback,poll -- it")


def test_two_strategies_with_the_same_after_effect_both_pay_for_it(traced):
    result = traced("original,callback,callback+replay,poll", lingers_ms={"callback": 100})
    assert [each.strategy for each in result.after_effects] == ["callback", "callback+replay"]
    assert [round(case.cpu_ms.host_total) for case in result.cases] == [4, 29, 26, 2]


def test_the_cure_in_whose_turn_the_program_crashed_is_named_and_cannot_win(traced):
    result = traced("original,poll,replay", faults={"replay": "crash"})
    assert (result.complete, result.exit_code, result.recommended) == (False, 139, None)
    assert "replay failed: it was on when the program crashed with SIGSEGV" in result.summary
    assert result.summary.endswith(f"To see whether it is the cause: {AUTO} replay -- it")


@pytest.mark.parametrize(
    ("culprit", "suspects"),
    [
        ("callback", ["callback", "callback+map"]),
        ("callback+map", ["callback+map", "poll+map"]),
        ("poll+map", ["poll+map"]),
    ],
)
def test_whatever_shares_the_culprit_s_new_parts_is_suspect(culprit, suspects):
    names = ["blocking", "callback", "poll", "callback+map", "poll+map"]
    assert sharing_the_blame(culprit, names) == suspects


def test_a_program_too_short_for_two_rounds_is_not_told_to_do_the_same_again(traced):
    result = traced("original,poll", frames=16)
    assert "poll ran too briefly" in result.summary
    assert result.summary.endswith(f"To give each enough frames: {AUTO} poll -- it")
    assert result.findings[0].command == f"{AUTO} replay -- it"
