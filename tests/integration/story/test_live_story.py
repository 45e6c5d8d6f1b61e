"""Each kind of story, from a real program under the real library."""

import json
import subprocess
from pathlib import Path

import pytest

import clprobe
from clprobe.report.formats import perfetto
from tests import support
from tests.invented.stories import told


@pytest.fixture
def program(compiled):
    return compiled(Path(__file__).with_name("story.c"))


@pytest.fixture
def trace(program, known):
    def run(habit, frames, **knobs):
        known(**{"name": "Simulated GPU", "device_us": 5000, **knobs})
        result = clprobe.trace([program, habit, str(frames)])
        assert result.exit_code == 0
        return result

    return run


def a_frame(result, a_minute):
    return a_minute * result.cases[0].period_ms / 60_000


@pytest.mark.alone
def test_a_steady_program_that_releases_all_it_makes_has_no_story(trace):
    result = trace("tidy", 80)
    assert not told(result) and not result.memory.leaks
    assert result.memory.peak_mb > 10


def test_leaked_buffers_are_weighed_and_their_call_is_named(trace):
    result = trace("leaks", 60)
    [leak] = result.memory.leaks
    assert a_frame(result, leak.mb_a_minute) == pytest.approx(1, rel=0.2)
    assert result.memory.opencl_mb == pytest.approx(60, abs=0.1)  # the end is always read
    assert told(result)["memory-growth"].cause == "clCreateBuffer"


def test_a_driver_s_leak_is_not_blamed_on_objects(trace):
    result = trace("steady", 60, leak_kb=64)
    assert a_frame(result, result.memory.growth_mb_a_minute) == pytest.approx(0.655, rel=0.2)
    assert "not in OpenCL's objects" in told(result)["memory-growth"].text


def test_watch_sees_a_leak_from_outside(program, known):
    known(device_us=5000, leak_kb=16)
    with subprocess.Popen([program, "steady", "2000"]) as process:
        support.clprobe("watch", "--seconds=1.5", "-o", "watched.json", process.pid)
        process.kill()
    result = clprobe.load("watched.json")
    assert result.memory.opencl_mb is None and "memory-growth" in told(result)


def test_frames_that_compile_stall_in_that_call(trace):
    result = trace("builds", 62, build_us=150_000)
    assert {19, 39, 59} <= set(result.stalls.numbers) and result.cases[0].frame_ms.p99 > 150
    assert told(result)["stalls"].cause == "clBuildProgram"
    typical, slowest, *_ = result.cases[0].timed_frames
    assert [call.kernel for call in typical.calls] == ["add_one"] * 10 + [None]
    assert typical.calls[-1].phase == "wait"
    longest = max(slowest.calls, key=lambda call: call.wall_ms)
    assert longest.name == "clBuildProgram" and longest.cpu_ms >= 150
    assert longest.start_ms < next(call.start_ms for call in slowest.calls if call.kernel)


def test_start_up_is_divided(trace, capfd):
    result = trace("starts", 20, build_us=250_000, device_us=3000)
    start, tuning_ms = result.start_up, float(capfd.readouterr().out.split()[0])
    assert start.parts_ms["building"] >= 1000 and start.parts_ms["loading"] > 0
    assert start.parts_ms["tuning"] == pytest.approx(tuning_ms, rel=0.05)
    assert sum(start.parts_ms.values()) == pytest.approx(start.wall_ms)
    assert (start.programs_built, start.programs_loaded, start.tuning_launches) == (4, 1, 90)
    assert "slow-start" in told(result)


def test_a_wait_that_begins_to_spin_is_a_step(trace):
    result = trace("steady", 180, spin=1, spin_after=1000)
    assert result.load_change.shape == "step"
    assert result.load_change.frame == pytest.approx(99, abs=5)
    assert told(result)["load-changed"].cause == "wait"


@pytest.mark.alone
def test_work_that_doubles_is_a_creep(trace):
    result = trace("slows", 100)
    assert result.load_change.shape == "creep" and told(result)["load-changed"].cause == "app"


def test_an_early_stall_s_calls_outlast_many_later_ones_and_are_on_the_boot_clock(trace, capfd):
    result = trace("pauses", 15_000, device_us=0, skip_kernels=1)  # more calls than the pages hold
    paused_at = float(capfd.readouterr().out.split()[0])
    slowest = result.cases[0].timed_frames[1]
    assert len(slowest.calls) == 11 and slowest.calls[0].start_ms - slowest.start_ms >= 300
    events = json.loads(perfetto.render(result))["traceEvents"]
    after = [each["ts"] / 1000 - paused_at for each in events if each.get("cat") == "call"]
    assert 300 <= min(ms for ms in after if ms > 0) <= slowest.end_ms - slowest.start_ms
