"""`trace --strategy auto`, on a stand-in for the tracer."""

from dataclasses import replace

import pytest

from clprobe import ClprobeError, trace
from clprobe.analysis.comparison import merge_starts
from clprobe.experiment import auto, candidates
from clprobe.result import Conditions, Cure
from clprobe.strategies.extensions import THROTTLE_HINTS
from clprobe.strategies.strategy import kind
from tests.invented import factory
from tests.unit.experiment.standin import FOR_EVER, Habits, StandIn

CURABLE = Habits(period_ms=25, factors={"replay": 0.2, "poll": 0.5})


@pytest.fixture(autouse=True)
def doctor(monkeypatch):
    """What `doctor` says of each cure. By default it passes."""
    verdicts = {}

    def vouch_for(cure, target, device):
        return verdicts.get(cure, True), f"doctor saw {cure}"

    monkeypatch.setattr(auto, "vouch_for", vouch_for)
    return verdicts


def search(habits=CURABLE, among=(), rounds=2, **changes):
    tracer = StandIn(it=replace(habits, **changes))
    return auto.search(tracer, ["it"], rounds=rounds, among=among), tracer.started


def cases(result):
    return {case.name: case for case in result.cases}


def skipped(result):
    return {each.name: each.reason for each in result.skipped}


def test_the_best_cures_are_combined_and_proved_in_starts_that_are_not_measured():
    result, started = search(rounds=None)
    winner = cases(result)[result.recommended]
    assert (winner.name, winner.output_verified) == ("poll+replay", True)
    assert "all 40 outputs were the same as without a cure" in result.summary
    assert "not checked" not in result.summary
    assert started[2:] == [(("poll+replay",), True), (("original",), True)]
    assert [case.name for case in result.cases if case.output_verified] == ["poll+replay"]
    assert (result.exit_code, result.complete) == (0, True)
    assert "started the program 4 times" in " ".join(result.notes)


def test_on_a_cheap_driver_nothing_helps_and_the_untried_have_reasons():
    result, started = search(factors={}, extensions=())
    assert (result.recommended, result.keep, len(started)) == (None, [], 1)
    reasons = skipped(result)
    assert "cl_khr_command_buffer" in reasons["replay"]
    assert "no clFlush" in reasons["flush=10"]
    assert "cl_khr_throttle_hints" in reasons["throttle"]
    assert {*cases(result), *reasons} >= {*candidates.SINGLES}


@pytest.mark.parametrize("is_live", [False, True])
def test_a_wrong_replay_is_named_and_the_next_best_is_proved(is_live):
    result, _ = search(faults={"replay": "wrong"}, is_live=is_live)
    verified = {name: case.output_verified for name, case in cases(result).items()}
    assert result.recommended == "poll"
    assert [verified[name] for name in ("poll+replay", "replay", "poll")] == [False, False, True]
    assert result.summary.count("Do not use") == result.summary.count("Do not use replay,") == 1


def test_a_wait_that_changes_repeatable_outputs_is_caught_by_their_digests():
    result, _ = search(among=["poll"], faults={"poll": "wrong"})
    assert (result.recommended, cases(result)["poll"].output_verified) == (None, False)
    assert "37 of its 40 outputs differ" in result.summary


def test_cures_that_are_wrong_only_together_are_still_good_alone():
    result, _ = search(faults={"poll": "wrong-together"})
    assert (result.recommended, cases(result)["poll+replay"].output_verified) == ("replay", False)


@pytest.mark.parametrize(
    ("passes", "recommended", "words"),
    [
        (True, "poll+replay", "differ from start to start"),
        (None, "poll+replay", "but its outputs were not checked"),
        (False, None, "Do not use poll+replay"),
    ],
)
def test_with_live_inputs_a_wait_needs_the_doctor(doctor, passes, recommended, words):
    doctor["poll"] = passes
    result, _ = search(among=["poll+replay"], is_live=True)
    assert (result.recommended, result.cases[1].output_verified) == (recommended, passes)
    assert words in result.summary
    assert "doctor saw poll" in result.summary


@pytest.mark.parametrize(("fault", "words"), [("crash", "crashed with SIGSEGV"), ("hang", "hung")])
def test_a_cure_that_stops_the_program_is_named_and_the_rest_take_turns(fault, words):
    result, started = search(faults={"replay": fault})
    assert f"Do not use replay: with it, the program {words}" in result.summary
    assert (result.recommended, result.exit_code, result.complete) == ("poll", 0, True)
    assert [names for names, _ in started[1:3]] == [("original",), ("replay",)]
    assert {"callback", "poll", "predict"} < {*started[3][0]}


@pytest.mark.parametrize("habit", [{"frames": 60, "exit_code": 3}, {"pauses": True}], ids=str)
def test_what_the_program_does_without_a_cure_is_no_cure_s_fault(habit):
    result, _ = search(among=["poll"], rounds=5, **habit)
    assert (result.recommended, result.skipped, result.complete) == ("poll", [], True)
    assert result.exit_code == habit.get("exit_code", 0)


def test_a_program_too_short_for_a_round_is_restarted():
    result, started = search(among=["poll", "replay"], frames=10)
    assert result.recommended == "replay"
    assert [len(case.rounds) for case in result.cases] == [2, 2, 2]
    assert f"started the program {len(started)} times" in " ".join(result.notes)


def test_throttle_gets_starts_of_its_own_and_replaces_the_winner_s_wait():
    extensions = (*CURABLE.extensions, THROTTLE_HINTS)
    result, started = search(extensions=extensions, factors={"replay": 0.5, "throttle": 0.5})
    assert result.recommended == "replay+throttle"
    assert {len(names) for names, _ in started if "throttle" in names[-1]} == {1}


@pytest.mark.parametrize("culprit", ["callback", "predict", "replay"])
@pytest.mark.parametrize("ms", [50, FOR_EVER])
def test_no_cure_pays_for_another_s_after_effect(culprit, ms):
    result, _ = search(lingers_ms={culprit: ms})
    assert [each.strategy for each in result.after_effects] == [culprit]
    assert f"After a turn of {culprit}, the driver's thread linger stayed busy" in result.summary
    assert result.recommended == ("poll" if culprit == "replay" else "poll+replay")
    assert {"callback", "poll", "predict", "replay"} < cases(result).keys()
    for case in result.cases:
        alone = 8 * (CURABLE.launch_ms_under(case.name) + 0.03) + 25 * (culprit in case.name)
        assert case.cpu_ms.host_total == pytest.approx(alone, rel=0.05, abs=0.1), case.name


@pytest.mark.parametrize("among", [[], ["replay"]])
def test_a_program_that_runs_only_once_keeps_what_its_first_start_showed(among):
    class Once(StandIn):
        def start(self, *arguments, **options):
            if self.starts:
                self.programs["it"] = replace(CURABLE, frames=0, exit_code=1)
            return super().start(*arguments, **options)

    with pytest.raises(ClprobeError, match="started only once") as raised:
        auto.search(Once(it=CURABLE), ["it"], rounds=2, among=among)
    assert (raised.value.result.complete, raised.value.result.recommended) == (False, "replay")
    assert "its outputs were not checked" in raised.value.result.summary


@pytest.mark.parametrize(
    ("name", "applied", "is_promising"),
    [
        ("poll", 60, True),
        ("poll", 0, False),  # what it seems to save is chance
        ("flush=10", 0, False),
        ("replay", 0, True),  # it may still have been learning
    ],
)
def test_a_cure_that_never_acted_is_not_combined(name, applied, is_promising):
    cures = {kind(name): Cure(applied, declined=60 - applied)}
    cheaper = replace(factory.case("poll"), name=name, cures=cures)
    assert candidates.promising(factory.case(), cheaper) == ([name] if is_promising else [])


def test_only_the_best_of_a_kind_is_combined():
    promising = ["poll", "flush=100", "callback", "replay", "predict", "flush=10"]
    assert candidates.finalists(promising) == [
        *("poll+replay+flush=100", "poll", "callback"),
        *("poll+replay", "poll+flush=100"),
    ]


def test_a_cure_is_not_ruled_out_before_it_has_had_time_to_learn():
    def case(frames):
        cures = {"replay": Cure(applied=0, declined=50, reason="no repeat")}
        return replace(merge_starts.unmeasured("replay", Conditions()), frames=frames, cures=cures)

    assert [candidates.why_idle(case(frames)) for frames in (5, 30)] == [None, "no repeat"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"strategy": "replay+poll"}, "comes first"),
        ({"strategy": "flush=0"}, "N from 1 up"),
        ({"strategy": "args+args"}, "twice"),
        ({"strategy": "original,auto"}, "alone"),
        ({"strategy": "original,"}, "unknown part ''"),
        ({"strategy": ",".join(["poll"] * 17)}, "at most 16"),
        ({"among": "poll"}, "needs --strategy auto"),
        ({"strategy": "auto", "among": "original"}, "other than original"),
        ({"strategy": "auto", "among": "pol"}, "unknown part 'pol'"),
        ({"rounds": 0}, "--rounds must be from 1"),
        ({"app": "a.b"}, "either --app or a program"),
        ({"user": 10}, "needs --app"),
    ],
)
def test_bad_options_are_refused_before_the_program_is_looked_for(options, words):
    with pytest.raises(ClprobeError, match=words):
        trace(["no-such-program"], **options)
