"""Each habit, as its figures would show it, is named first."""

from dataclasses import replace

import pytest

from clprobe.findings.rules.measurement import CAPTURE_FULL
from clprobe.findings.verdict import main_cause
from clprobe.result import Call, Coverage, Event, Operator, Thread, Workload
from tests.support import finding_ids
from tests.unit.findings.invented import LAUNCH, case, first, result

READ = "clEnqueueReadBuffer"
MAIN = Thread(1, "main", "caller", 1)


def calling(name, count, part, waiting=False, **given):
    """8 ms of one part, all in one function."""
    call = Call(name, count, 8, 40, 8, 40) if waiting else Call(name, count, 8, 8)
    calls = [call] if name == LAUNCH else [call, Call(LAUNCH, 80, 0, 0)]
    return case(calls=calls, **{part: 8}, **given)


@pytest.mark.parametrize(
    ("made", "id", "cause"),
    [
        (calling("clFlush", 80, "enqueue"), "enqueue-bound", "clFlush"),
        (calling("clSetKernelArg", 640, "enqueue"), "enqueue-bound", "clSetKernelArg"),
        (calling("clEnqueueFillBuffer", 9, "enqueue"), "enqueue-bound", "clEnqueueFillBuffer"),
        (calling("clCreateBuffer", 4, "other_calls"), "object-churn", "clCreateBuffer"),
        (calling("clCreateKernel", 1, "other_calls"), "object-churn", "clCreateKernel"),
        (calling("clBuildProgram", 1, "other_calls"), "rebuilds", "clBuildProgram"),
        (calling("clBuildProgram", 1, "other_calls", frames=0), "start-up", "clBuildProgram"),
        (calling("clGetProgramInfo", 9, "other_calls"), "costly-call", "clGetProgramInfo"),
        (calling("clFinish", 80, "wait", True, habits={"waits": 80}), "too-many-waits", "clFinish"),
        (calling(LAUNCH, 80, "wait", True), "queue-full", LAUNCH),
        (calling(READ, 1, "wait", True, habits={"hidden-waits": 1}), "spinning-wait", READ),
        (calling("clEnqueueWriteBuffer", 1, "upload"), "upload-bound", "clEnqueueWriteBuffer"),
        (calling(READ, 8, "readback"), "readback-bound", READ),
        (case(app=8, threads=[MAIN, Thread(2, "pool", "app", 8)]), "busy-app-thread", "pool"),
        (case(app=8), "app-bound", None),
        (case(unattributed=8), "short-lived-threads", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_habit_is_the_main_cause_and_the_only_one(made, id, cause):
    advised = result(made)
    assert (main_cause(advised).id, main_cause(advised).cause) == (id, cause)
    assert [each.id for each in advised.findings if each.cpu_ms] == [id]


@pytest.mark.parametrize("origin", ["Source", "Binary"])
def test_a_program_that_loads_binaries_is_not_told_to_save_them(origin):
    calls = [Call("clBuildProgram", 9, 8, 8), Call(f"clCreateProgramWith{origin}", 9, 0, 0)]
    found = main_cause(result(case(other_calls=8, frames=0, calls=calls)))
    assert (found.id, "save the built" in found.text) == ("start-up", origin == "Source")


def test_a_light_program_with_a_long_wait_is_told_so():
    waiting = case(calls=[Call(READ, 1, 0.1, 40.1, 0.05, 40)])
    assert finding_ids(result(waiting)) == {"wait-billed-to-copy", "sleeping-wait", "light-load"}


@pytest.mark.parametrize(("fetch", "hides"), [("clEnqueueMapBuffer", True), (READ, False)])
def test_a_finish_hides_the_device_s_time_in_a_download_only_before_a_map(fetch, hides):
    waiting = case(calls=[Call("clFinish", 1, 0.05, 40, 0.05, 40), Call(fetch, 1, 0.05, 0.05)])
    made = result(waiting, workload=Workload("detect", readback_bytes=1024))
    assert ("wait-billed-to-copy" in finding_ids(made)) == hides


def test_a_short_spin_in_the_read_is_a_spin_once_a_wait_has_saved_it():
    made = result(case(readback=6), case("poll", 0.1))
    assert (made.findings[0].id, made.findings[0].strategy) == ("spinning-wait", "poll")
    assert not finding_ids(made) & {"sleeping-wait", "readback-bound"}


def test_a_read_that_may_be_a_spin_is_not_told_that_the_wait_is_fine():
    made = result(case(readback=6), workload=Workload("x", readback_bytes=512, command=["x"]))
    assert (made.findings[0].id, made.findings[0].strategy) == ("readback-bound", "poll")
    assert "sleeping-wait" not in finding_ids(made)


def test_the_winner_is_named_where_callbacks_only_move_the_spin():
    found = first(case(wait=39), case("callback", 1.0, driver_threads=39), case("predict", 0.1))
    assert found.strategy == "predict"
    assert "`callback` only moved the CPU" in found.text


def test_page_faults_are_blamed_for_time_in_the_kernel():
    thread = Thread(1, "main", "caller", 8, system_ms=7, page_faults=4096)
    found = result(case(app=8, threads=[thread])).findings[1]
    assert (found.id, found.cause) == ("system-time", "page faults")


@pytest.mark.parametrize(("last_ms", "named"), [(0.4, False), (10, True)])
def test_a_kernel_that_dominates_the_device_is_named(last_ms, named):
    launches = [*[Operator("layer", "", 1, 0, 0.4)] * 23, Operator("tail", "", 1, 0, last_ms)]
    found = result(case(), operators=launches).findings
    assert [each.cause for each in found if each.id == "slow-kernel"] == ["tail"] * named


@pytest.mark.parametrize(("ready", "contended"), [(1, False), (20, True)])
def test_a_caller_that_waits_for_a_core_is_a_remark(ready, contended):
    made = result(case(app=8, threads=[replace(MAIN, cpu_ms=8, ready_ms=ready)]))
    assert made.findings[0].id == "app-bound"
    assert ("contended" in finding_ids(made)) == contended


@pytest.mark.parametrize(("cpu", "id"), [(45, "busy-thread"), (0.5, "light-load")])
def test_a_watched_thread_is_busy_until_it_sleeps(cpu, id):
    watched = case(app=cpu, frames=0, calls=[], threads=[Thread(2, "resizer", "app", cpu)])
    assert id in finding_ids(result(replace(watched, wall_ms={}), command="watch"))


def test_a_program_that_launches_nothing_has_fallen_back():
    events = [Event("api", "clGetDeviceIDs", 1, 1, 1, 1, 0, 1, 1)]
    assert first(case(app=8, kernels_per_frame=0, calls=[]), events=events).id == "no-kernels"


@pytest.mark.parametrize(("notes", "advice"), [([], "for longer"), ([CAPTURE_FULL], "shorter")])
def test_low_coverage_is_cured_by_a_longer_trace_unless_the_capture_was_full(notes, advice):
    assert advice in first(case(), coverage=Coverage(0.5, 0.5), notes=notes).text
