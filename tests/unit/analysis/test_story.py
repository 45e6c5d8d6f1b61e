"""Stalls, changes of load, memory and start-up, on invented time."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from clprobe.analysis.story.records import Preparing, StoryKind
from clprobe.findings.advice import advise
from clprobe.formats.capture import write
from clprobe.formats.capture.inside import InsideKind, totals_payload
from clprobe.formats.capture.read import read
from clprobe.result import Sensor
from tests.invented.captures import MAIN, MS, Batch, Program, Rest, Work, analyse
from tests.invented.stories import (
    FUNCTIONS,
    MB,
    Story,
    call_pages,
    function_notes,
    memory_records,
    told,
)

MODEL = Batch("abcd" * 5)  # 1 ms of launches, and 6 ms on the device
SEEDS = range(5)  # benchmarks/story.py tries many more


def frames(count, before, **options):
    """`before` gives the steps that come before each frame's launches."""
    return Program([[step for n in range(count) for step in (*before(n), MODEL)]], **options)


def test_noise_alone_gives_a_finding_in_under_one_run_in_twenty():
    assert sum(bool(told(Story(seed).result())) for seed in range(100, 140)) <= 1


@pytest.mark.parametrize("seed", SEEDS)
def test_planted_stalls_are_found_each_in_its_place(seed):
    story = Story(seed)
    places = story.plant_stalls()
    result = story.result()
    assert [story.frame_at(ms) for ms in result.stalls.at_ms] == places
    assert told(result)["stalls"].cause == "app" and not result.load_change


@pytest.mark.parametrize("seed", SEEDS)
def test_a_planted_step_is_placed_within_a_few_frames(seed):
    story = Story(seed)
    place = story.plant_step()
    result = story.result()
    assert result.load_change.shape == "step"
    assert story.frame_at(result.load_change.start_ms) == pytest.approx(place - 1, abs=3)
    assert told(result)["load-changed"].cause == "app" and not result.stalls


@pytest.mark.parametrize("seed", SEEDS)
def test_a_planted_leak_is_placed_within_a_few_frames_and_weighed(seed):
    story = Story(seed)
    place = story.plant_leak()
    result = story.result()
    assert story.frame_at(result.memory.growing_from_ms) == pytest.approx(place, abs=3)
    a_frame = result.memory.growth_mb_a_minute * result.cases[0].period_ms / 60_000
    assert a_frame == pytest.approx(1, rel=0.15)
    assert told(result)["memory-growth"].cause == "clCreateBuffer"


def test_one_long_stall_is_told_and_is_the_slowest_frame():
    result = frames(100, lambda n: [Work(400 * (n == 60))]).result()
    assert result.cases[0].frame_ms.max == pytest.approx(407, abs=1)
    assert "Frame 60 took 407.0 ms, where 7.0 ms is usual" in told(result)["stalls"].text


def test_a_program_that_blocks_now_and_then_stalls_asleep():
    result = frames(200, lambda n: [Rest(20 + 400 * (n % 50 == 49))]).result()
    assert result.stalls.numbers == [49, 99, 149, 199]
    assert "400.0 ms more asleep or blocked" in told(result)["stalls"].text


@pytest.mark.parametrize(
    "before",
    [
        pytest.param(lambda n: [Rest(1000 * (n % 20 == 0))], id="bursts"),
        pytest.param(lambda n: [Work(30 * (n % 3 == 0))], id="every third frame is heavier"),
        pytest.param(lambda n: [Rest(20), Work(0.1 + 0.1 * (n > 100))], id="a trifle doubles"),
        pytest.param(lambda n: [Rest(20), Work(2 * (n < 20))], id="caches warm up"),
        pytest.param(lambda n: [Rest(20 + 40 * (n == 100))], id="one hiccup"),
    ],
)
def test_a_program_s_usual_ways_are_no_story(before):
    assert not told(frames(200, before).result())


@pytest.mark.parametrize("waited_ms", [0, 300])
def test_a_frame_that_only_waited_for_a_core_is_no_stall(waited_ms):
    capture = frames(100, lambda n: [Rest(300 * (n == 60))]).capture()
    for frame, time in list(enumerate(read(capture).batches["done"]))[::7]:
        ready = (1 + frame + waited_ms * (frame >= 60)) * MS
        entries = totals_payload(InsideKind.SCHEDULING, time, [(MAIN, 0, 0, 0, ready, 0, 0)])
        capture += write.record(InsideKind.SCHEDULING, entries)
    assert ("stalls" in told(analyse(capture))) == (waited_ms == 0)


def test_a_creep_names_the_part_that_grew():
    result = frames(200, lambda n: [Rest(40, since_last=True), Work(2 + n / 100)]).result()
    change = result.load_change
    assert change.shape == "creep" and change.end_ms - change.start_ms > 7500
    assert change.after.parts_pct["app"] / change.before.parts_pct["app"] == pytest.approx(2, 0.1)
    assert told(result)["load-changed"].cause == "app"


def test_a_spell_has_a_beginning_and_an_end():
    result = frames(300, lambda n: [Rest(40, since_last=True), Work(9 * (100 < n <= 160))]).result()
    change = result.load_change
    assert (change.shape, change.frame) == ("spell", 100)
    assert change.end_ms - change.start_ms == pytest.approx(60 * 40, abs=40)


def test_frames_that_slow_down_at_the_same_cpu_are_not_blamed_on_a_part_s_cpu():
    finding = told(frames(200, lambda n: [Rest(10 + 30 * (n > 120))]).result())["load-changed"]
    assert finding.title.startswith("Frames slowed down") and "CPU stayed the same" in finding.text


def test_a_change_has_the_clocks_and_the_temperature_beside_it():
    result = frames(200, lambda n: [Rest(40, since_last=True), Work(4 + 4 * (n > 100))]).result()
    readings = {"cpu4 frequency": ("MHz", 2400, 1200), "CPU temperature": ("°C", 60, 85)}
    before, after = (
        replace(level, sensors={name: each[place] for name, each in readings.items()})
        for place, level in ((1, result.load_change.before), (2, result.load_change.after))
    )
    sensors = [Sensor(name, unit, [0, 9000], values) for name, (unit, *values) in readings.items()]
    result = replace(
        result,
        load_change=replace(result.load_change, before=before, after=after),
        timeline=replace(result.timeline, sensors=sensors),
    )
    text = told(advise(result))["load-changed"].text
    assert "from 2,400 to 1,200 MHz and CPU temperature went from 60 to 85 °C" in text
    assert "A clock fell" in text


def test_strategies_that_take_turns_are_no_change_of_load():
    program = frames(400, lambda n: [Rest(10)], strategies=("original", "poll"), spins=True)
    assert not told(program.result())


def test_only_frames_whose_calls_are_all_kept_are_drawn():
    capture = frames(100, lambda n: [Work({30: 400, 60: 300}.get(n, 0))]).capture()
    batches = read(capture).batches

    def kept(lost):
        return analyse(capture + function_notes() + call_pages(batches, lost)).cases[0].timed_frames

    typical, slowest, next_slowest = kept(lost=())
    assert (slowest.number, next_slowest.number, len(typical.calls)) == (30, 60, 21)
    assert slowest.calls[0].start_ms - slowest.start_ms == pytest.approx(400, abs=0.01)
    assert [frame.number for frame in kept(lost={6})[1:]] == [60]  # it held the end of frame 30


def with_memory(sizes, *objects, **options):
    capture = frames(200, lambda n: [Rest(20)]).capture()
    times = read(capture).batches["done"]
    memory = memory_records(times, 80 * MB + np.asarray(sizes, int), *objects, **options)
    return analyse(capture + function_notes() + memory)


FRAME = np.arange(200)


@pytest.mark.parametrize(
    ("sizes", "objects", "call", "said"),
    [
        (FRAME * MB, FRAME * 0, "clCreateBuffer", "not in OpenCL's objects"),
        (FRAME * 20_000, FRAME * 20, "clEnqueueNDRangeKernel", "probably explain it: 20 events"),
        (FRAME * MB, FRAME * 20, "clEnqueueNDRangeKernel", "not in OpenCL's objects"),
        (FRAME // 25 * 4 * MB, FRAME * 0, "clCreateBuffer", "not in OpenCL's objects"),
        (FRAME * 0, FRAME, "clCreateBuffer", "never releases 1 buffer a frame"),
    ],
)
def test_growth_says_whether_unreleased_objects_explain_it(sizes, objects, call, said):
    assert said in told(with_memory(sizes, objects, call=call))["memory-growth"].text


def test_buffers_that_leak_on_the_device_alone_are_growth():
    result = with_memory(FRAME * 0, FRAME, each_bytes=2 * MB)
    assert "grows by 2.0 MB a frame" in told(result)["memory-growth"].text
    assert (result.memory.opencl_mb, result.memory.peak_mb) == (398, 80)


@pytest.mark.parametrize(
    "sizes", [(FRAME > 150) * 50 * MB, np.minimum(FRAME, 100) * MB, FRAME % 30 * MB]
)
def test_a_jump_a_plateau_and_a_collector_s_sawtooth_are_no_growth(sizes):
    result = with_memory(sizes)
    assert result.memory.growth_mb_a_minute == 0 and not told(result)


def start_with(steps, *preparations):
    """Each preparation is a kind, a function, and its first and last millisecond."""
    capture = Program([[*steps, *[MODEL] * 40]]).capture() + function_notes()
    for kind, function, begin, end in preparations:
        fields = kind, FUNCTIONS.index(function), (1 + begin) * MS, (1 + end) * MS
        capture += write.record(StoryKind.PREPARATION, struct.pack("<iiqq", *fields))
    return analyse(capture)


def test_start_up_is_divided_and_builds_on_several_threads_count_once():
    trials = [Batch("a" * 3, read=False, sizes=n % 8 + 1) for n in range(800)]
    result = start_with(
        [Work(1200), *trials],
        (Preparing.BUILDING, "clBuildProgram", 0, 1000),
        (Preparing.BUILDING, "clBuildProgram", 500, 1200),
        (Preparing.UPLOADING, "clCreateBuffer", 1200, 1400),
    )
    parts = {"building": 1200, "loading": 0, "tuning": 840, "uploading": 200, "other": 107}
    assert result.start_up.parts_ms == pytest.approx(parts, abs=1)
    text = told(result)["slow-start"].text
    assert "No cache of binaries was used: it built 2 programs" in text
    assert "2,400 trial launches" in text


def test_a_start_up_from_binaries_says_that_a_cache_was_used():
    result = start_with([Work(1500)], (Preparing.LOADING, "clCreateProgramWithBinary", 0, 1600))
    assert "A cache was used" in told(result)["slow-start"].text


def test_in_versus_the_command_that_starts_slowest_is_named():
    build = Preparing.BUILDING, "clBuildProgram", 0, 300
    quick, slow = (start_with([Work(ms)], build) for ms in (0, 2500))
    cases = [
        replace(each.cases[0], name=name, start_up=each.start_up)
        for name, each in (("cached", quick), ("cold", slow))
    ]
    result = advise(replace(quick, command="versus", cases=cases))
    assert "The start-up of `cold` takes 2.8 s" in told(result)["slow-start"].text


def test_one_build_is_no_slow_start():
    assert not told(start_with([Work(900)], (Preparing.BUILDING, "clBuildProgram", 0, 1100)))
