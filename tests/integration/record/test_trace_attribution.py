"""What `trace` reports of a C program, against what it and the driver really spent."""

import pytest

import clprobe
from tests.driver import spent_a_frame
from tests.support import assert_parts_add_up, finding_ids, near

pytestmark = pytest.mark.alone


def frames_found(result):
    return result.cases[0].frames + result.start_up.frames


def calls(result, kind):
    totals = {}
    for event in result.events:
        if event.kind == kind:
            totals[event.name] = totals.get(event.name, 0) + event.calls
    return totals


@pytest.mark.parametrize("spin", [0, 1], ids=["sleeping", "spinning"])
@pytest.mark.parametrize("wait", ["blocking", "finish", "event", "map"])
def test_each_phase_is_what_was_spent(known, client, spin, wait):
    ledger = known(spin=spin, enqueue_us=50, read_us=1500, thread_us=2000, device_us=20_000)
    result = clprobe.trace([client, "frames=30", "kernels=40", "app_us=3000", f"wait={wait}"])
    case = result.cases[0]
    assert (frames_found(result), case.kernels_per_frame) == (30, 40)
    assert case.frames >= 27
    for phase, spent in spent_a_frame(ledger, slice(-case.frames, None)).items():
        assert getattr(case.cpu_ms, phase) == near(spent), phase
    assert case.cpu_ms.app == near(3.0)
    assert case.cpu_ms.other_calls == near(0)
    assert_parts_add_up(case)
    assert ("spinning-wait" in finding_ids(result)) == bool(spin)
    by_name = {each.name: each for each in case.calls}
    assert by_name["clSetKernelArg"].calls == pytest.approx(40)
    assert sum(each.wait_cpu_ms for each in case.calls) == near(case.cpu_ms.wait)
    assert "clBuildProgram" not in by_name
    assert calls(result, "kernel") == {"grow": 600, "flip": 600}
    assert calls(result, "api")["clSetKernelArg"] == 1202


def test_a_launch_that_stalls_now_here_and_now_there_has_not_waited(known, client):
    ledger = known(stall_every=41, device_us=10_000)
    case = clprobe.trace([client, "frames=30", "kernels=40", "wait=finish"]).cases[0]
    spent = spent_a_frame(ledger, slice(-case.frames, None))
    assert (case.cpu_ms.enqueue, case.cpu_ms.wait) == (near(spent["enqueue"]), near(spent["wait"]))


def test_a_launch_that_finds_the_queue_full_once_a_frame_has_waited(known, client):
    known(spin=1, depth=7, device_us=10_000)
    case = clprobe.trace([client, "frames=60", "kernels=8", "wait=finish"]).cases[0]
    (launches,) = (each for each in case.calls if each.name == "clEnqueueNDRangeKernel")
    assert launches.wait_cpu_ms > 0.8 * launches.cpu_ms > 3


def test_a_polling_loop_is_waiting(known, client):
    known(device_us=20_000)
    result = clprobe.trace([client, "wait=poll", "app_us=1000"])
    cpu = result.cases[0].cpu_ms
    assert cpu.app == near(1.0)
    assert cpu.wait > 5
    assert "its own loop" in result.findings[0].text


def test_a_busy_program_is_app_bound(known, client):
    known(device_us=5000)
    assert clprobe.trace([client, "app_us=5000"]).findings[0].id == "app-bound"


@pytest.mark.parametrize(
    ("arguments", "frames"),
    [
        (["outputs=3"], 20),
        (["outputs=2", "wait=event"], 20),
        (["finish_every=2"], 20),
        (["tune=300"], 20),
        (["threads=3"], 60),
        (["handover=1"], 20),
        (["replay=khr"], 20),
        (["replay=qcom"], 20),
    ],
    ids=str,
)
def test_frames_are_found_in_programs_of_every_build(known, client, arguments, frames):
    known(extensions=int("replay=qcom" in arguments), device_us=500)
    result = clprobe.trace([client, "frames=20", "kernels=10", *arguments])
    assert result.exit_code == 0
    assert frames_found(result) == pytest.approx(frames, abs="handover=1" in arguments)
    assert result.cases[0].kernels_per_frame == len(result.operators) == 10


def test_without_a_repeating_frame_it_reports_totals(known, client):
    known(enqueue_us=1000)
    result = clprobe.trace([client, "frames=1", "kernels=20"])
    assert "No repeating frame" in result.summary
    assert result.cases[0].frames == 0
    assert result.cases[0].cpu_ms.enqueue == pytest.approx(20, rel=0.1)
    assert_parts_add_up(result.cases[0])


def test_a_program_without_opencl_is_told_so():
    result = clprobe.trace(["sh", "-c", "true"])
    assert finding_ids(result) == {"no-opencl-calls"}
    assert "fell back to the CPU" in result.findings[0].text


def test_children_of_a_script_are_traced_and_added_up(known, client):
    known()
    result = clprobe.trace(["sh", "-c", '"$0" frames=10; "$0" frames=15', client])
    assert calls(result, "api")["clEnqueueNDRangeKernel"] == 250
    assert 20 <= result.cases[0].frames <= 23


@pytest.mark.parametrize("wait", ["blocking", "finish", "event", "map"])
def test_waits_take_turns_and_end_in_a_verdict(known, client, wait):
    known(spin=1, device_us=10_000)
    names = ["original", "callback", "poll", "predict"]
    result = clprobe.trace([client, "frames=100", f"wait={wait}"], strategy=names)
    assert [case.name for case in result.cases] == names
    for case in result.cases[1:]:
        assert case.vs_baseline.verdict == "lower"
        assert case.cpu_ms.wait < result.cases[0].cpu_ms.wait / 5
        assert len(case.rounds) >= 4


def test_on_a_runtime_that_computes_in_the_enqueue_nothing_is_blamed(monkeypatch, known, client):
    known(enqueue_us=500)
    monkeypatch.setenv("POCL_DEVICES", "basic")
    assert "enqueue-bound" not in finding_ids(clprobe.trace([client]))
