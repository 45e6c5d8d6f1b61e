import json
from dataclasses import replace
from itertools import pairwise

import pytest

from clprobe.report.formats import perfetto
from clprobe.result import Sensor, ThreadLoad, Timeline
from tests.invented import factory


def events(result, **wanted):
    everything = json.loads(perfetto.render(result))["traceEvents"]
    return [event for event in everything if wanted.items() <= event.items()]


def end(event):
    return event["ts"] + event["dur"]


def test_phases_carry_their_wall_and_cpu_time():
    result = factory.trace()
    series, waits = result.cases[0].series, events(result, name="wait", tid=100)
    assert [wait["dur"] / 1000 for wait in waits] == pytest.approx(series.wall_ms["wait"], abs=1e-3)
    assert [wait["tdur"] / 1000 for wait in waits] == pytest.approx(series.cpu_ms["wait"], abs=1e-3)


def test_slices_nest_even_where_frames_overlap():
    result = factory.trace()
    case = result.cases[0]
    crowded = replace(case.series, start_ms=[20.0 * i for i in range(case.frames)])
    result = replace(result, cases=[replace(case, series=crowded)])
    frames, phases = events(result, cat="frame"), events(result, cat="phase")
    assert len(frames) == 60
    assert all(end(a) <= b["ts"] for track in (frames, phases) for a, b in pairwise(track))
    assert [frame["ts"] for frame in frames] == [phase["ts"] for phase in phases[::4]]
    assert list(map(end, frames)) == list(map(end, phases[3::4]))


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
