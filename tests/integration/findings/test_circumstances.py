"""Findings about how a program was measured: each is planted, and goes when its advice is taken."""

import os
import subprocess

import psutil
import pytest

import clprobe
from tests import support
from tests.integration.findings.tracing import finding, host_cpu, trace
from tests.support import require, wait_until

pytestmark = pytest.mark.alone


def test_other_work_after_the_loop_is_left_out_by_seconds(gpu, habits):
    gpu()
    whole = trace(habits, "other_work_later", 200)
    assert whole.findings[0].id == "low-coverage"
    assert "--seconds" in whole.findings[0].text
    cut = trace(habits, "other_work_later", 200, seconds=0.5)
    assert not finding(cut, "low-coverage")
    assert cut.coverage.cpu > 0.9


def test_a_device_that_changes_speed_drifts_and_a_steady_one_does_not(gpu, habits):
    gpu(kernel_us=1000, fast_after=24 * 75)
    assert finding(trace(habits, "plain", 150), "drift")
    gpu(kernel_us=1000)
    assert not finding(trace(habits, "plain", 50), "drift")


def test_start_up_is_spread_thin_by_a_loop(gpu, habits):
    gpu()
    once, looped = trace(habits, "plain", 1), trace(habits, "plain", 20)
    assert finding(once, "start-up").cpu_ms > 0.25 * host_cpu(once)
    assert not finding(looped, "start-up")
    assert host_cpu(looped) < 0.1 * host_cpu(once)


def test_contention_goes_when_the_rival_thread_sleeps(gpu, habits):
    gpu(spin=1, kernel_us=1000)
    require(len(os.sched_getaffinity(0)) > 1, "needs two cores, to leave one to other programs")
    on_one_core = ("taskset", "-c", max(os.sched_getaffinity(0)), habits, "pool", 40)
    before, after = trace(*on_one_core), trace(*on_one_core, "cured")
    assert "other threads compete" in finding(before, "contended").text
    assert not finding(after, "contended")


def watch(*command):
    with subprocess.Popen(command) as program:
        try:
            threads = psutil.Process(program.pid).threads
            wait_until(lambda: "resizer" in [psutil.Process(t.id).name() for t in threads()])
            support.clprobe("watch", "--seconds=1", "-o", "watched.json", program.pid)
        finally:
            program.kill()
    return clprobe.load("watched.json")


def test_a_watched_thread_is_busy_until_it_sleeps(gpu, habits):
    gpu(kernel_us=4000)
    before, after = watch(habits, "pool", "1000"), watch(habits, "pool", "1000", "cured")
    assert (before.findings[0].id, before.findings[0].cause) == ("busy-thread", "resizer")
    assert [each.id for each in after.findings] == ["light-load"]
    assert after.cases[0].load.avg.single_core_pct < 0.2 * before.cases[0].load.avg.single_core_pct
