"""Habits in a real program, where the finding rests on a fact that only the library can see.

The rules are tested on invented results. benchmarks/habits.py also applies each habit's cure.
"""

import os
import subprocess
from pathlib import Path

import pytest

import clprobe
from clprobe.findings.verdict import main_cause
from tests import driver, support
from tests.integration.findings.planted import HABITS, REMARKS
from tests.integration.findings.tracing import finding, host_cpu, trace
from tests.support import finding_ids

ON_ONE_CORE = "taskset", "-c", min(os.sched_getaffinity(0))
# What the text must advise.
ADVICE = {
    "arguments": "only when it changes",
    "local_sizes": "local size",
    "events": "clReleaseEvent",
    "profiling": "without the flag",
    "polling": "Sleep between the checks",
    "round_trips": "Give those steps a kernel",
    "fetching_map": "CL_MAP_WRITE_INVALIDATE_REGION",
    "async_upload": "pinned memory",
    "mapped_work": "Try a copy",
    "new_threads": "keep a pool",
}
SPINNING = {"waits": "wait once", "deep_queue": "fewer kernels in flight", "gl_release": "polling"}


def test_a_program_without_a_habit_is_told_of_none(gpu, habits):
    gpu(kernel_us=600)
    result = trace(habits, "plain", 15)
    assert {"wait-billed-to-copy", "light-load"} <= finding_ids(result) <= REMARKS
    assert main_cause(result) is None


@pytest.mark.parametrize(
    "habit", [*ADVICE, *(pytest.param(each, marks=pytest.mark.alone) for each in SPINNING)]
)
def test_a_habit_is_named_first_with_its_cure(gpu, habits, habit):
    planted = HABITS[habit]
    gpu(**planted.knobs)
    result = trace(habits, habit, planted.frames)
    first = main_cause(result)
    assert (first.id, first.cause) == (planted.id, planted.cause)
    assert (ADVICE | SPINNING)[habit] in first.text
    assert first.cpu_ms > 0.3 * host_cpu(result)
    assert finding_ids(result) <= {planted.id, *planted.others, *REMARKS}


def test_a_thread_that_polls_while_the_device_idles_is_a_spin(gpu, habits):
    gpu(idle_spin=1, idle_ioctls=1, kernel_us=0)
    first = trace(habits, "paced", 50).findings[0]
    assert (first.id, first.cause, first.strategy) == ("idle-spin", "known-idle", None)


@pytest.mark.alone
def test_a_spin_on_a_shared_core_is_not_sleep(gpu, habits):
    gpu(spin=1, kernel_us=1000)
    result = trace(*ON_ONE_CORE, habits, "pool", 30)
    assert result.findings[0].id == "spinning-wait"
    assert finding(result, "contended").cause == "habits"
    assert "sleeping-wait" not in finding_ids(result)


@pytest.mark.parametrize(
    ("habit", "knobs", "ioctl", "advice"),
    [
        ("uploads", {"sync_ioctls": 40}, "GPUOBJ_SYNC", "coherent memory"),
        ("buffers", {"allocate_ioctls": 10}, "GPUOBJ_ALLOC", "reuse"),
    ],
)
def test_ioctls_for_memory_get_the_remedy_for_their_purpose(
    gpu, habits, c_folder, monkeypatch, habit, knobs, ioctl, advice
):
    gpu(kernel_us=0, **knobs)
    monkeypatch.setenv("LD_PRELOAD", str(driver.build("libkgsl.so", c_folder)))  # 0.2 ms each
    found = finding(trace(habits, habit, 80), "system-time")
    assert ioctl in found.cause
    assert advice in found.text


def test_a_kernel_that_dominates_the_device_is_named(gpu, habits):
    gpu(named_us="tail:10000")
    assert finding(trace(habits, "plain", 12, device_times=True), "slow-kernel").cause == "tail"


def test_a_plain_trace_names_the_argument_that_would_keep_replay_from_acting(gpu, habits):
    gpu(enqueue_us=200, kernel_us=0)
    blocked = finding(trace(habits, "changing_argument", 40), "enqueue-bound")
    assert blocked.strategy is None
    assert "the kernel numbered (argument 1)" in blocked.text
    cured = finding(trace(habits, "changing_argument", 40, "cured"), "enqueue-bound")
    assert cured.strategy == "replay"


@pytest.mark.alone
def test_the_suggested_command_and_the_lines_to_keep_can_be_pasted(gpu, habits, tmp_path):
    gpu(flush_us=250, kernel_us=0)
    program = tmp_path / "my model's loop"
    program.symlink_to(habits)
    scripts = Path(support.command()[0]).parent
    environment = {**os.environ, "PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}

    def paste(line):
        subprocess.run(line, shell=True, check=True, env=environment, capture_output=True)

    paste(trace(program, "flushes", 400).findings[0].command)
    result = clprobe.load(next(Path("results").iterdir()))
    assert result.findings[0].strategy == result.recommended is not None
    ship, preload = (line.removeprefix("$ ") for line in result.keep if line.startswith("$ "))
    paste(f"{ship} && {preload}")
    assert Path("libcure.so").exists()
