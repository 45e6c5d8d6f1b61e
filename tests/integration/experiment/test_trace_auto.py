"""`trace --strategy auto` with the real library. Its logic is tested on a stand-in."""

from pathlib import Path

import pytest

from clprobe import ClprobeError, trace

GPU = {"name": "Test GPU", "device_us": 3000}
# The fault begins after the replays with which the library tests the driver.
FAULTY = {"name": "Test GPU", "device_us": 500, "recording": "qcom", "fault_at": 80}
ONLY_REPLAY = {"strategy": "auto", "among": "replay", "rounds": 2}


@pytest.mark.alone
def test_auto_combines_cures_even_where_a_spin_hides_one_and_proves_them(known, camera):
    known(name="Test GPU", kernel_us=500, spin=1, enqueue_us=200, callback_waits=1)
    result = trace([camera, "live"], strategy="auto")
    assert result.recommended in ("poll+replay", "predict+replay"), result.summary
    winner = next(case for case in result.cases if case.name == result.recommended)
    assert winner.output_verified, result.summary
    assert "passed `doctor`'s check" in result.summary
    assert "as the same launches did live" in result.summary
    assert (result.exit_code, result.complete, result.after_effects) == (0, True, [])


@pytest.mark.parametrize("inputs", ["fixed", "live"])
def test_a_recording_that_loses_kernels_is_rejected(known, camera, inputs):
    known(**GPU, enqueue_us=200, records_only=11)
    result = trace([camera, inputs], **ONLY_REPLAY)
    assert (result.recommended, result.cases[1].output_verified) == (None, False)
    assert "Do not use replay, which gives wrong outputs" in result.summary


def test_a_sound_one_is_proved_by_digests(known, camera):
    known(**GPU, enqueue_us=200)
    result = trace([camera], **ONLY_REPLAY)
    assert result.cases[1].output_verified
    assert "outputs were the same as without a cure" in result.summary


@pytest.mark.parametrize(("fault", "words"), [("crash", "exited with code 139"), ("hang", "hung")])
def test_a_cure_that_stops_the_program_is_named_and_the_rest_measured(
    known, camera, monkeypatch, fault, words
):
    known(**FAULTY, fault=f"replay-{fault}")
    monkeypatch.setattr("clprobe.record.timer.HANG_SECONDS", 0.7)
    result = trace([camera], strategy="auto", among="replay,poll", rounds=12)
    [skipped] = result.skipped
    assert skipped.name == "replay" and skipped.reason.endswith(words)
    assert [case.name for case in result.cases] == ["original", "poll"]
    assert (result.exit_code, result.complete) == (0, True)


def test_a_single_start_names_the_cure_under_which_it_hung(known, camera):
    known(**FAULTY, fault="replay-hang")
    with pytest.raises(ClprobeError, match="hung while replay was on") as raised:
        trace([camera], strategy="original,replay", seconds=2)
    result = raised.value.result
    assert (result.recommended, result.complete) == (None, False)
    assert "--strategy auto --among replay" in result.summary
    assert "in a loop" not in " ".join(result.notes)
    own = [each for case in result.cases for each in case.threads if "clprobe" in each.name]
    assert {each.role for each in own} <= {"probe"}


def test_a_program_without_frames_keeps_its_own_result_and_code():
    result = trace(["sh", "-c", "echo ran >> log; exit 4"], strategy="auto")
    assert result.exit_code == 4
    assert "no loop of frames" in result.skipped[0].reason
    assert Path("log").read_text() == "ran\n"


@pytest.mark.alone
def test_throttle_acts_in_starts_of_its_own(known, client):
    known(name="Test GPU", device_us=5000, spin=1, throttle=1)
    original, throttled = trace([client], strategy="original,throttle", rounds=1).cases
    assert throttled.cpu_ms.host_total < original.cpu_ms.host_total / 2
