"""Every strategy gives the reference output, through the same calls in both engines."""

import re

import pytest

import clprobe
from clprobe.strategies.strategy import WAITS
from tests import support
from tests.driver import SYSTEM_POCL, read_ledger
from tests.support import ROOT, finding_ids

pytestmark = pytest.mark.untimed

MNN_LOG = ROOT / "examples" / "mnn.txt"
ONE_TURN = {"engine": "native", "rounds": 1, "frames": 2}


def combinations(*options):
    """Each wait with no option and with all, and each option alone on the two kinds of wait."""
    alone = [f"{wait}+{option}" for wait in ("blocking", "poll") for option in options]
    return [*WAITS, *alone, *("+".join([wait, *options]) for wait in WAITS)]


def test_both_engines_make_the_same_calls_and_get_the_same_output(known):
    ledger = known(extensions=1)
    strategies = combinations("map", "pipeline", "flush=10", "throttle")
    seen = {}
    for engine in "pyopencl", "native":
        result = clprobe.run(engine=engine, size=8, strategy=strategies, rounds=1, frames=3)
        assert [case.name for case in result.cases if case.output_verified] == strategies
        calls = "".join(call for call, _ in read_ledger(ledger))
        assert "H" in calls  # a throttled queue was asked for
        # pyopencl waits for each finished event as it frees it.
        calls = re.sub("FW+", "F", calls).replace("C", "")  # a finished event gets no callback
        seen[engine] = calls, [case.output_crc32 for case in result.cases]
    assert seen["pyopencl"] == seen["native"]


@pytest.mark.parametrize("qualcomm", [0, 1], ids=["command-buffer", "recordable-queue"])
def test_replay_gives_the_reference_output_without_enqueueing_kernels(known, qualcomm):
    ledger = known(extensions=qualcomm)
    strategies = [f"{each}+replay" for each in combinations("map", "pipeline", "flush=60")]
    result = clprobe.run(engine="native", size=8, strategy=strategies, rounds=1, frames=3)
    assert [case.name for case in result.cases if case.output_verified] == strategies
    assert {case.kernels_per_frame for case in result.cases} == {84}
    calls = "".join(call for call, _ in read_ledger(ledger))
    blocking = sum(each.startswith("blocking") for each in strategies)
    # The warm-up, the rests, and the passes for copies, operators and calibration.
    assert calls.count("K") == 84 * (3 + 3 * (len(strategies) + 1) + 8 * blocking + 4) + 8
    assert ("Q" in calls) == bool(qualcomm)


@pytest.mark.parametrize(
    ("engine", "workload", "memory"),
    [
        ("pyopencl", "mobilenet", "image"),
        ("native", "segmenter", "image"),
    ],
)
def test_other_workloads_verify(engine, workload, memory):
    result = clprobe.run(
        engine=engine, workload=workload, memory=memory, size=32, strategy="blocking,poll+map",
        rounds=1, frames=2,
    )  # fmt: skip
    assert [case.output_verified for case in result.cases] == [True, True]


@pytest.mark.parametrize("engine", ["pyopencl", "native"])
def test_a_stale_read_is_caught(known, engine):
    known(fault="stale")  # every other non-blocking read leaves the last frame's output in place
    result = clprobe.run(engine=engine, size=8, strategy="blocking,event", rounds=4, frames=2)
    assert [case.output_verified for case in result.cases] == [True, False]
    assert "wrong-output" in finding_ids(result)
    assert result.recommended is None


def test_a_wrong_output_is_exit_code_1(known):
    known(fault="arithmetic")
    flags = "--engine=native", "--size=8", "--strategy=finish", "--rounds=1", "--frames=1"
    done = support.clprobe("run", *flags)
    assert done.returncode == 1 and "Wrong output from finish" in done.stdout


def test_what_cannot_run_is_skipped_with_its_reason(system_pocl, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(SYSTEM_POCL))
    strategies = "blocking,event+replay,event+throttle,blocking"
    result = clprobe.run(engine="pyopencl", size=8, strategy=strategies, rounds=2, frames=1)
    assert [case.name for case in result.cases] == ["blocking", "blocking"]
    assert "--engine native" in result.skipped[0].reason
    assert "cl_khr_throttle_hints" in result.skipped[1].reason


@pytest.mark.alone
def test_a_pipeline_reports_latency_and_throughput_apart(known):
    known(device_us=10_000)
    case = clprobe.run(
        engine="native", size=8, strategy="event+pipeline", rounds=1, frames=12
    ).cases[0]
    assert case.frame_ms.mean > 1.5 * case.period_ms


def test_a_log_becomes_a_verified_stand_in():
    result = clprobe.run(workload=MNN_LOG, frame_ms=10, strategy="blocking", **ONE_TURN)
    assert (result.cases[0].kernels_per_frame, result.cases[0].output_verified) == (84, True)
    assert "stand-in" in result.workload.name
    assert "not the model itself" in result.notes[0]
    assert "Scaled for 10 ms" in result.notes[1]


def test_a_trace_becomes_a_stand_in_with_its_transfers(client):
    clprobe.trace([client, "kernels=7"], output="trace.json")
    result = clprobe.run(workload="trace.json", size=8, strategy="poll+map", **ONE_TURN)
    assert (result.cases[0].kernels_per_frame, result.cases[0].output_verified) == (7 + 2, True)
    assert (result.workload.upload_bytes, result.workload.readback_bytes) == (1024, 1024)


@pytest.mark.alone
def test_stacks_come_from_a_pass_of_their_own(monkeypatch):
    monkeypatch.setattr("clprobe.commands.run._STACK_SECONDS", 1)
    result = clprobe.run(device="0:0", size=8, strategy="finish", rounds=1, frames=2, stacks=True)
    assert result.stacks, result.notes[-1]
    assert result.cases[0].frames == 2
    assert any(".so" in stack.partition("launch (")[2] for stack in result.stacks)  # native frames


@pytest.mark.alone
def test_stacks_show_a_spin(known, monkeypatch):
    """This spin reads the clock, where py-spy can seldom unwind native frames."""
    monkeypatch.setattr("clprobe.commands.run._STACK_SECONDS", 1)
    known(spin=1, device_us=40_000)
    result = clprobe.run(size=8, strategy="finish", rounds=1, frames=5, stacks=True)
    assert result.stacks, result.notes[-1]
    (case,) = result.cases
    assert case.frames == 5
    assert "_run_frame (" in max(result.stacks, key=result.stacks.get)
    enqueueing = sum(count for stack, count in result.stacks.items() if "launch (" in stack)
    assert enqueueing / sum(result.stacks.values()) == pytest.approx(
        case.cpu_ms.enqueue / case.cpu_ms.host_total, abs=0.2
    )


def test_the_native_engine_samples_its_own_stacks_as_it_measures(known):
    known(user_us=300, kernel_us=500)  # frames long enough for some hundreds of samples
    result = clprobe.run(
        engine="native", size=8, strategy="finish", rounds=1, frames=15, stacks=True
    )
    assert "known_user_work" in max(result.stacks, key=result.stacks.get)
    assert result.cases[0].libraries[0].name == "libknown.so"


def test_the_small_default_gets_24_rounds():
    result = clprobe.run(engine="native", device="0:0", strategy="finish", frames=1)
    assert len(result.cases[0].rounds) == 24
