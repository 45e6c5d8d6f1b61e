"""Each habit is planted in a real program, found, and cured as the finding advises."""

import os
import subprocess
from pathlib import Path

import pytest

import clprobe
from clprobe.findings.verdict import main_cause
from tests import support
from tests.integration.findings.tracing import finding, host_cpu, trace
from tests.support import finding_ids

pytestmark = pytest.mark.alone

# These say nothing against the program, and some depend on what else the machine is doing.
REMARKS = {"wait-billed-to-copy", "sleeping-wait", "light-load", "contended", "drift"}
ON_ONE_CORE = "taskset", "-c", min(os.sched_getaffinity(0))


def test_a_program_without_a_habit_is_told_of_none(gpu, habits):
    gpu(kernel_us=1000)
    result = trace(habits, "plain", 20)
    assert {"sleeping-wait", "light-load"} <= finding_ids(result) <= REMARKS
    assert main_cause(result) is None


# The habit, the driver's knobs, the finding, its cause, and other findings that are true too.
CURED_IN_THE_CODE = [
    ("flushes", {"flush_us": 250}, "enqueue-bound", "clFlush", []),
    ("arguments", {"arg_us": 25}, "enqueue-bound", "clSetKernelArg", []),
    ("local_sizes", {"resize_us": 5000}, "slow-enqueue", "tail", []),
    ("events", {"leak_ns": 800}, "leaked-events", "clReleaseEvent", []),
    ("profiling", {"profiling_us": 200}, "profiling-queue", "CL_QUEUE_PROFILING_ENABLE", []),
    ("buffers", {"allocate_us": 600}, "object-churn", "clCreateBuffer", []),
    ("kernels", {"create_kernel_us": 4000}, "object-churn", "clCreateKernel", []),
    ("builds", {}, "rebuilds", "clBuildProgram", ["system-time"]),
    ("queries", {}, "costly-call", "clGetProgramInfo", []),
    ("waits", {"spin": 1, "spin_us": 150}, "too-many-waits", "clFinish", []),
    ("deep_queue", {"spin": 1, "depth": 7}, "queue-full", "clEnqueueNDRangeKernel",
     ["spinning-wait"]),
    ("polling", {}, "spinning-wait", "clGetEventInfo", ["system-time"]),
    ("gl_release", {"spin": 1, "gl_waits": 1}, "spinning-wait", "clEnqueueReleaseGLObjects", []),
    ("async_read", {"spin": 1, "sync_read": 1}, "spinning-wait", "clEnqueueReadBuffer", []),
    ("round_trips", {}, "round-trips", "clEnqueueReadBuffer", []),
    ("uploads", {"write_us": 5000}, "upload-bound", "clEnqueueWriteBuffer", []),
    ("outputs", {"read_us": 700}, "readback-bound", "clEnqueueReadBuffer", []),
    ("spare_queue", {"idle_spin": 2}, "idle-spin", "known-idle", []),
    ("pool", {}, "busy-app-thread", "resizer", []),
    ("own_work", {}, "app-bound", None, []),
    ("new_threads", {}, "short-lived-threads", None, ["app-bound", "system-time"]),
]  # fmt: skip


@pytest.mark.parametrize(
    ("habit", "knobs", "id", "cause", "others"), CURED_IN_THE_CODE,
    ids=[row[0] for row in CURED_IN_THE_CODE],
)  # fmt: skip
def test_a_habit_is_named_first_and_goes_with_its_cure(
    gpu, habits, habit, knobs, id, cause, others
):
    gpu(**knobs)
    # Whether a thread sleeps is read only four times a second.
    frames = {"builds": 8, "spare_queue": 90}.get(habit, 25)
    before, after = trace(habits, habit, frames), trace(habits, habit, frames, "cured")
    first = before.findings[0]
    assert (first.id, first.cause) == (id, cause)
    assert first is main_cause(before)
    assert first.cpu_ms > 0.3 * host_cpu(before)
    assert finding_ids(before) <= {id, *others, *REMARKS}
    assert id not in finding_ids(after)
    assert host_cpu(after) < 0.6 * host_cpu(before)


@pytest.mark.parametrize(
    ("habit", "knobs", "id", "strategy"),
    [
        ("plain", {"spin": 1}, "spinning-wait", "callback"),
        ("flushes", {"flush_us": 250}, "enqueue-bound", "flush=10"),
        ("arguments", {"arg_us": 25}, "enqueue-bound", "args"),
        ("plain", {"enqueue_us": 200, "recording": "qcom"}, "enqueue-bound", "replay"),
        ("plain", {"kernel_thread_us": 200, "recording": "qcom"}, "driver-threads", "replay"),
    ],
    ids=str,
)
def test_the_advised_strategy_cures_an_unchanged_program(gpu, habits, habit, knobs, id, strategy):
    gpu(**knobs)
    before = trace(habits, habit, 25)
    assert (before.findings[0].id, before.findings[0].strategy) == (id, strategy)
    after = trace(habits, habit, 25, strategy=strategy)
    assert id not in finding_ids(after)
    assert host_cpu(after) < 0.6 * host_cpu(before)


def test_the_suggested_command_and_the_line_to_keep_can_be_pasted(gpu, habits, tmp_path):
    gpu(flush_us=1000, kernel_us=100)
    program = tmp_path / "my model's loop"
    program.symlink_to(habits)
    scripts = Path(support.command()[0]).parent
    environment = {**os.environ, "PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}

    def paste(line):
        """Returns the CPU that it took."""
        before = sum(os.times()[2:4])
        subprocess.run(line, shell=True, check=True, env=environment, capture_output=True)
        return sum(os.times()[2:4]) - before

    paste(trace(program, "flushes", 100).findings[0].command)
    result = clprobe.load(next(Path("results").iterdir()))
    assert result.findings[0].strategy == result.recommended
    (line,) = (line.removeprefix("$ ") for line in result.keep if line.startswith("$ "))
    flushing = 100 * result.cases[0].cpu_ms.enqueue / 1000
    assert paste(line) - paste("clprobe library") < 0.6 * flushing


def test_the_winner_is_named_where_callbacks_only_move_the_spin(gpu, habits):
    gpu(spin=1, callback_waits=1)
    result = trace(habits, "plain", 120, strategy="original,callback,predict")
    first = result.findings[0]
    assert (first.id, first.strategy) == ("spinning-wait", "predict")
    assert result.recommended == "predict"


def test_a_short_spin_in_the_read_is_a_spin_once_a_wait_has_saved_it(gpu, habits):
    gpu(spin=1, spin_us=3000, dma_us=3000)
    result = trace(habits, "plain", 80, strategy="original,callback")
    assert (result.findings[0].id, result.findings[0].strategy) == ("spinning-wait", "callback")
    assert not finding_ids(result) & {"sleeping-wait", "readback-bound"}


def test_a_spin_on_a_shared_core_is_not_sleep(gpu, habits):
    gpu(spin=1, kernel_us=1000)
    result = trace(*ON_ONE_CORE, habits, "pool", 40)
    assert result.findings[0].id == "spinning-wait"
    assert "contended" in finding_ids(result)
    assert "sleeping-wait" not in finding_ids(result)


@pytest.mark.parametrize(
    ("habit", "frames", "call"),
    [
        ("plain", 1, "clEnqueueReadBuffer"),
        ("finish_first", 20, "clEnqueueReadBuffer"),
        ("finish_then_map", 20, "clFinish"),
    ],
)
def test_the_device_s_time_in_a_download_is_explained(gpu, habits, habit, frames, call):
    gpu(kernel_us=1000)
    result = trace(habits, habit, frames)
    assert (result.findings[0].id, result.findings[0].cause) == ("wait-billed-to-copy", call)
    assert finding_ids(result) - REMARKS == ({"start-up"} if frames == 1 else set())


def test_a_read_after_a_finish_is_not_said_to_hide_a_wait(gpu, habits):
    gpu()
    assert "wait-billed-to-copy" not in finding_ids(trace(habits, "finish_first", 20, "cured"))


def test_page_faults_are_found_and_go_when_memory_is_reused(gpu, habits):
    gpu()
    before, after = trace(habits, "page_faults", 70), trace(habits, "page_faults", 70, "cured")
    assert finding(before, "system-time").cause == "page faults"
    assert not finding(after, "system-time")
    assert host_cpu(after) < 0.6 * host_cpu(before)


@pytest.mark.parametrize(
    ("habit", "knobs", "request_name", "advice"),
    [
        ("uploads", {"sync_ioctls": 24}, "GPUOBJ_SYNC", "coherent memory"),
        ("buffers", {"allocate_ioctls": 6}, "GPUOBJ_ALLOC", "reuse"),
    ],
)
def test_ioctls_for_memory_go_with_the_remedy_for_their_purpose(
    gpu, habits, costly_ioctls, habit, knobs, request_name, advice
):
    gpu(**knobs)
    before, after = trace(habits, habit, 80), trace(habits, habit, 80, "cured")
    assert request_name in finding(before, "system-time").cause
    assert advice in finding(before, "system-time").text
    assert not finding(after, "system-time")
    assert host_cpu(after) < 0.6 * host_cpu(before)


def test_waits_for_tiny_pieces_of_work_go_when_the_pieces_grow(gpu, habits):
    gpu(spin=1, spin_us=120, kernel_us=150)
    # Waking another core of a virtual machine can take so long that this becomes a light load.
    program = *ON_ONE_CORE, habits, "one_kernel"
    before, after = trace(*program, 24 * 40), trace(*program, 40, "cured")
    assert (before.findings[0].id, before.findings[0].cause) == ("wait-bound", "clFinish")
    assert not finding(after, "wait-bound")
    assert host_cpu(after) / 24 < 0.6 * host_cpu(before)


def test_submitting_ioctls_point_to_replay(gpu, habits, costly_ioctls):
    gpu(ioctls=1, recording="qcom")
    before, after = trace(habits, "plain", 80), trace(habits, "plain", 80, strategy="replay")
    assert "GPU_COMMAND" in finding(before, "system-time").cause
    assert finding(before, "system-time").strategy == "replay"
    assert not finding(after, "system-time")
    assert host_cpu(after) < 0.6 * host_cpu(before)


@pytest.mark.parametrize("tail_us", [400, 10_000])
def test_a_kernel_that_dominates_the_device_is_named(gpu, habits, tail_us):
    gpu(named_us=f"tail:{tail_us}")
    found = finding(trace(habits, "plain", 15, device_times=True), "slow-kernel")
    assert (found and found.cause) == ("tail" if tail_us > 400 else None)


def test_a_cure_that_could_not_act_says_why(gpu, habits):
    gpu(enqueue_us=200, recording="qcom")
    result = trace(habits, "events", 60, "cured", strategy="original,replay")
    assert "events" in finding(result, "cure-not-applied").text
    assert finding(result, "enqueue-bound").strategy is None


def test_a_program_that_launches_nothing_has_fallen_back(gpu, habits):
    gpu()
    assert trace(habits, "no_kernels", 10).findings[0].id == "no-kernels"
