"""What `trace` reports of a C program, against what it and the driver really spent."""

from pathlib import Path

import pytest

import clprobe
from tests.driver import spent_a_frame
from tests.support import assert_parts_add_up, finding_ids, near

alone, packaged_pocl = pytest.mark.alone, pytest.mark.packaged_pocl


@pytest.fixture
def transfers(compiled):
    return compiled(Path(__file__).parent / "programs" / "transfers.c")


def frames_found(result):
    return result.cases[0].frames + result.start_up.frames


def calls(result, kind):
    totals = {}
    for event in result.events:
        if event.kind == kind:
            totals[event.name] = totals.get(event.name, 0) + event.calls
    return totals


def call_of(case, name):
    return next(each for each in case.calls if each.name == name)


def assert_as_spent(case, ledger):
    for phase, spent in spent_a_frame(ledger, slice(-case.frames, None)).items():
        assert getattr(case.cpu_ms, phase) == near(spent), phase


@alone
@packaged_pocl
@pytest.mark.parametrize(
    ("wait", "spin"), [("blocking", 0), ("blocking", 1), ("finish", 0), ("event", 1), ("map", 1)]
)
def test_each_phase_is_what_was_spent(known, client, spin, wait):
    ledger = known(spin=spin, enqueue_us=50, read_us=1500, thread_us=2000, device_us=12_000)
    result = clprobe.trace([client, "frames=20", "kernels=40", "app_us=3000", f"wait={wait}"])
    case = result.cases[0]
    assert (frames_found(result), case.kernels_per_frame) == (20, 40)
    assert case.frames >= 17
    assert_as_spent(case, ledger)
    assert case.cpu_ms.app == near(3.0)
    assert case.cpu_ms.other_calls == near(0)
    assert_parts_add_up(case)
    assert ("spinning-wait" in finding_ids(result)) == bool(spin)
    assert call_of(case, "clSetKernelArg").calls == pytest.approx(40)
    assert sum(each.wait_cpu_ms for each in case.calls) == near(case.cpu_ms.wait)
    assert "clBuildProgram" not in [each.name for each in case.calls]
    assert calls(result, "kernel") == {"grow": 400, "flip": 400}
    assert calls(result, "api")["clSetKernelArg"] == 802


@alone
@packaged_pocl
@pytest.mark.parametrize(
    ("kernels", "knobs"),
    [
        (40, {"spin": 1, "depth": 8, "kernel_us": 300, "enqueue_us": 50}),
        (40, {"spin": 0, "depth": 8, "kernel_us": 300, "enqueue_us": 50}),
        (8, {"spin": 1, "depth": 7, "device_us": 10_000, "enqueue_us": 50}),
        (100, {"spin": 1, "depth": 32, "kernel_us": 500, "enqueue_us": 120}),
    ],
    ids=["spinning", "sleeping", "once a frame", "short kernels"],
)
def test_a_launch_on_a_full_queue_is_partly_a_wait(known, client, kernels, knobs):
    ledger = known(**knobs)
    result = clprobe.trace([client, "frames=12", f"kernels={kernels}", "wait=finish"])
    case = result.cases[0]
    assert_as_spent(case, ledger)
    launches = call_of(case, "clEnqueueNDRangeKernel")
    assert launches.wait_wall_ms > 0.5 * launches.wall_ms
    assert sum(each.enqueue_cpu_ms for each in result.operators) == near(case.cpu_ms.enqueue)
    assert "queue-full" in finding_ids(result)


@alone
def test_a_launch_that_stalls_now_here_and_now_there_has_not_waited(known, client):
    ledger = known(stall_every=41, device_us=5000)
    case = clprobe.trace([client, "frames=30", "kernels=40", "wait=finish"]).cases[0]
    assert_as_spent(case, ledger)


@alone
def test_a_read_that_blocks_unasked_has_waited(known, client):
    ledger = known(spin=1, sync_read=1, device_us=8000)
    case = clprobe.trace([client, "frames=15", "wait=event"]).cases[0]
    assert_as_spent(case, ledger)
    assert call_of(case, "clEnqueueReadBuffer").wait_cpu_ms == near(case.cpu_ms.wait)


@alone
@pytest.mark.parametrize(
    ("knobs", "own_ms"), [({"release_waits": 1}, 0), ({"allocate_us": 1500}, 3)]
)
def test_a_slow_release_is_a_wait_only_if_it_waited(known, transfers, knobs, own_ms):
    ledger = known(spin=1, device_us=6000, **knobs)
    case = clprobe.trace([transfers, "releases"]).cases[0]
    assert_as_spent(case, ledger)
    assert case.cpu_ms.other_calls == near(own_ms)


def test_maps_and_uploads_are_counted_by_kind(known, transfers):
    known()
    habits = clprobe.trace([transfers, "maps"]).cases[0].habits
    assert (habits["write-mapped-cpu-ms"], habits["read-mapped-cpu-ms"]) == (near(1), near(2))
    counted = [habits[name] for name in ("fetching-maps", "async-uploads", "async-upload-bytes")]
    assert counted == pytest.approx([1, 1, 100], rel=0.1)


@alone
def test_a_polling_loop_is_waiting(known, client):
    known(device_us=20_000)
    result = clprobe.trace([client, "frames=12", "wait=poll", "app_us=1000"])
    cpu = result.cases[0].cpu_ms
    assert cpu.app == near(1.0)
    assert cpu.wait > 5
    assert "its own loop" in result.findings[0].text


def test_a_busy_program_is_app_bound(known, client):
    known(device_us=5000)
    assert clprobe.trace([client, "app_us=5000"]).findings[0].id == "app-bound"


@alone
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
    assert result.cases[0].frames + result.start_up.frames == 25


@alone
@pytest.mark.parametrize("wait", ["blocking", "event"])
def test_waits_take_turns_and_end_in_a_verdict(known, client, wait):
    known(spin=1, device_us=6000)
    names = ["original", "callback", "poll", "predict"]
    result = clprobe.trace([client, "frames=120", f"wait={wait}"], strategy=names)
    assert [case.name for case in result.cases] == names
    for case in result.cases:
        assert sum(each.wait_cpu_ms for each in case.calls) <= case.cpu_ms.wait * 1.001
    for case in result.cases[1:]:
        assert case.vs_baseline.verdict == "lower"
        assert case.cpu_ms.wait < result.cases[0].cpu_ms.wait / 5
        assert len(case.rounds) >= 4


def test_on_a_runtime_that_computes_in_the_enqueue_nothing_is_blamed(monkeypatch, known, client):
    known(enqueue_us=500)
    monkeypatch.setenv("POCL_DEVICES", "basic")
    assert "enqueue-bound" not in finding_ids(clprobe.trace([client]))
