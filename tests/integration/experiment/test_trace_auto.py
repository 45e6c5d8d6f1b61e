"""`trace --strategy auto`, and `throttle`, which needs restarts."""

from dataclasses import replace
from pathlib import Path

import pytest

from clprobe import ClprobeError, trace
from clprobe.analysis.comparison import merge_starts
from clprobe.experiment import auto, candidates
from clprobe.result import Conditions, Cure
from clprobe.strategies.strategy import kind
from tests.invented import factory

# The driver's knobs, and the strategies that cure that cause and no other.
CAUSES = {
    "a spin": ({"spin": 1}, {"callback", "poll", "predict"}),
    "a spin that callbacks move": ({"spin": 1, "callback_waits": 1}, {"poll", "predict"}),
    "dear launches": ({"enqueue_us": 300}, {"replay"}),
    "dear flushes": ({"flush_us": 300, "recording": "none"}, {"flush=10", "flush=100"}),
    "dear arguments": ({"arg_us": 150, "recording": "none"}, {"args"}),
}


@pytest.fixture
def service(compiled):
    return compiled(Path(__file__).parents[1] / "record" / "programs" / "service.c")


def skipped(result):
    return {each.name: each.reason for each in result.skipped}


@pytest.mark.alone
@pytest.mark.parametrize("cause", CAUSES)
def test_auto_finds_the_cure_for_a_planted_cause(known, service, monkeypatch, cause):
    knobs, cures = CAUSES[cause]
    known(name="Test GPU", device_us=5000, **knobs)
    if "flush_us" in knobs:
        monkeypatch.setenv("SERVICE_FLUSHES", "1")
    result = trace([service], strategy="auto")
    assert set(result.recommended.split("+")) & cures, result.summary
    assert (result.exit_code, result.complete) == (0, True)
    assert f"CLPROBE_STRATEGY={result.recommended}" in "\n".join(result.keep)


@pytest.mark.alone
def test_auto_combines_cures_even_where_a_spin_hides_one(known, service):
    known(name="Test GPU", kernel_us=700, spin=1, enqueue_us=250)
    wait, *options = trace([service], strategy="auto").recommended.split("+")
    assert wait in ("callback", "poll", "predict")
    assert "replay" in options


@pytest.mark.alone
def test_on_a_cheap_driver_nothing_helps_and_the_untried_have_reasons(known, service):
    known(name="Test GPU", device_us=1000, recording="none")
    result = trace([service, "0", "20000"], strategy="auto")
    assert (result.recommended, result.keep) == (None, [])
    assert "Nothing" in result.summary
    reasons = skipped(result)
    assert "cl_khr_command_buffer" in reasons["replay"]
    assert "no clFlush" in reasons["flush=10"]
    assert "cl_khr_throttle_hints" in reasons["throttle"]
    assert {case.name for case in result.cases} | {*reasons} >= {*candidates.SINGLES}


@pytest.mark.alone
def test_a_short_program_is_restarted_and_the_report_says_so(known, service, capfd, monkeypatch):
    known(name="Test GPU", device_us=6000, spin=1)
    monkeypatch.setattr(auto, "SINGLES", ("callback", "flush=10"))
    result = trace([service, "10"], strategy="auto")
    assert result.recommended, result.summary
    count = capfd.readouterr().out.count("running")
    assert count > 1
    assert f"started the program {count} times" in " ".join(result.notes)


def test_a_cure_that_crashes_the_program_is_named_and_the_rest_measured(
    known, service, monkeypatch
):
    known(name="Test GPU", device_us=1000, fault="replay-crash", recording="qcom")
    monkeypatch.setattr(auto, "SINGLES", ("callback", "replay"))
    result = trace([service], strategy="auto")
    assert "exited with code 139" in skipped(result)["replay"]
    assert "callback" in [case.name for case in result.cases]
    assert (result.exit_code, result.complete) == (0, True)


def test_a_program_that_runs_only_once_keeps_what_its_first_start_showed(known, service):
    known(name="Test GPU", device_us=2000, spin=1)
    with pytest.raises(ClprobeError, match="started only once") as raised:
        trace(["sh", "-c", f"mkdir lock && exec {service}"], strategy="auto")
    assert not raised.value.result.complete
    assert "callback" in [case.name for case in raised.value.result.cases]


def test_a_program_without_frames_keeps_its_own_result_and_code():
    result = trace(["sh", "-c", "echo ran >> log; exit 4"], strategy="auto")
    assert result.exit_code == 4
    assert "no loop of frames" in skipped(result)["auto"]
    assert Path("log").read_text() == "ran\n"


@pytest.mark.alone
def test_throttle_takes_turns_by_restarts(known, service):
    known(name="Test GPU", device_us=5000, spin=1, throttle=1)
    result = trace([service, "15"], strategy="original,throttle")
    assert result.recommended == "throttle", result.summary
    assert [len(case.rounds) for case in result.cases] == [6, 6]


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
    assert auto.promising(factory.case(), cheaper) == ([name] if is_promising else [])


def test_only_the_best_of_a_kind_is_combined():
    promising = ["poll", "flush=100", "callback", "replay", "predict", "flush=10"]
    assert candidates.finalists(promising) == [
        *("poll+replay+flush=100", "poll", "callback"),
        *("poll+replay", "poll+flush=100"),
    ]


@pytest.mark.parametrize(
    ("strategy", "words"),
    [
        ("replay+poll", "comes first"),
        ("flush=0", "N from 1 up"),
        ("args+args", "twice"),
        ("original,auto", "alone"),
        ("original,", "unknown part ''"),
        (",".join(["poll"] * 17), "at most 16"),
    ],
)
def test_a_bad_strategy_is_refused_before_the_program_runs(strategy, words):
    with pytest.raises(ClprobeError, match=words):
        trace(["touch", "ran"], strategy=strategy)
    assert not Path("ran").exists()


def test_a_cure_is_not_ruled_out_before_it_has_had_time_to_learn():
    def case(frames):
        cures = {"replay": Cure(applied=0, declined=50, reason="no repeat")}
        return replace(merge_starts.unmeasured("replay", Conditions()), frames=frames, cures=cures)

    assert [candidates.why_idle(case(frames)) for frames in (5, 30)] == [None, "no repeat"]
