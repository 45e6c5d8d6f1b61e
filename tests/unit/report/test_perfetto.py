import json
from dataclasses import replace
from itertools import pairwise

import pytest

from clprobe.report.formats import perfetto
from clprobe.result import Sensor, ThreadLoad, Timeline
from tests.invented import factory
from tests.invented.stories import eventful


def events(result, **wanted):
    everything = json.loads(perfetto.render(result))["traceEvents"]
    return [event for event in everything if wanted.items() <= event.items()]


def end(event):
    return event["ts"] + event["dur"]


def test_calls_lie_at_their_true_times_on_the_boot_clock_and_inside_their_frame():
    result = eventful()
    slowest, calls = result.cases[0].timed_frames[1], events(result, cat="call", tid=100, pid=100)
    starts = [3_600_000_000 + 1000 * call.start_ms for call in slowest.calls]
    own = [each for each in calls if starts[0] - 1 < each["ts"] < starts[-1] + 1]
    assert [each["ts"] for each in own] == pytest.approx(starts, abs=1e-3)
    frame = max(events(result, cat="frame"), key=lambda each: each["dur"])
    assert frame["dur"] / 1000 == pytest.approx(result.cases[0].frame_ms.max, abs=1e-3)
    assert frame["ts"] < own[0]["ts"] and end(frame) == pytest.approx(end(own[-1]), abs=1)
    assert not events(result, cat="phase")
    assert events(result, name="process's memory")[-1]["args"] == {
        "MB": result.memory.process_mb[-1]
    }


def test_without_calls_phases_carry_their_wall_and_cpu_time():
    result = factory.trace()
    series, waits = result.cases[0].series, events(result, name="wait")
    assert [wait["dur"] / 1000 for wait in waits] == pytest.approx(series.wall_ms["wait"], abs=1e-3)
    assert [w["args"]["cpu_ms"] for w in waits] == pytest.approx(series.cpu_ms["wait"], abs=1e-3)


def test_frames_that_overlap_keep_their_times_on_tracks_of_their_own():
    result = factory.trace()
    case = result.cases[0]
    crowded = replace(case.series, start_ms=[20.0 * i for i in range(case.frames)])
    frames = events(replace(result, cases=[replace(case, series=crowded)]), cat="frame")
    assert [frame["ts"] for frame in frames] == [20_000 * i for i in range(60)]
    for tid in {frame["tid"] for frame in frames}:
        assert all(end(a) <= b["ts"] for a, b in pairwise(f for f in frames if f["tid"] == tid))


def test_kernels_have_a_track_that_says_how_they_were_timed():
    kernels = events(factory.run(), cat="kernel")
    [track] = events(factory.run(), name="thread_name", tid=kernels[0]["tid"])
    assert len(kernels) == 84
    assert "separate pass" in track["args"]["name"]


def test_a_traced_program_s_launches_are_told_apart_by_position():
    kernels = events(factory.cured(), cat="kernel")
    [track] = events(factory.cured(), name="thread_name", tid=kernels[0]["tid"])
    assert [each["args"]["position"] for each in kernels] == list(range(1, 85))
    assert "separate pass" not in track["args"]["name"]


def test_kernels_without_device_times_get_no_track():
    untimed = [replace(each, device_ms=None, device_start_ms=None) for each in factory.operators()]
    assert len(events(replace(factory.run(), operators=untimed), name="process_name")) == 1


def test_load_counters_start_where_their_sample_began():
    timeline = Timeline(
        [100.0, 200.0],
        [ThreadLoad(7, "main", "app", [25.0, 50.0])],
        [Sensor("soc", "°C", [5], [40])],
    )
    counters = events(replace(factory.watch(), timeline=timeline), ph="C")
    assert [(each["name"], each["ts"], *each["args"].values()) for each in counters] == [
        ("main (7)", 0, 25),
        ("main (7)", 100_000, 50),
        ("main (7)", 200_000, 0),
        ("soc", 5000, 40),
    ]
