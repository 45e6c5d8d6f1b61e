"""What an average hides: stalls, changes of load, memory, start-up and the true times of calls.

    records   what the library writes for these
    trends    telling a step, a creep or growth from noise
    stalls, load, memory, start_up, calls
              each fills in its own keys of the result

Where a trace has several processes, memory is that of all, and the rest is of the main one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.attribution.process import Looping, Process
from clprobe.analysis.attribution.usage import (
    NO_SPANS,
    WINDOW,
    Usage,
    measure_usage,
    set_kernels_apart,
)
from clprobe.analysis.story import stalls
from clprobe.analysis.story.calls import SLOW_FRAMES, Diary
from clprobe.analysis.story.load import Course, find_change
from clprobe.analysis.story.memory import measure_memory
from clprobe.analysis.story.ready import ready_around, ready_curve
from clprobe.analysis.story.records import read_footprints
from clprobe.analysis.story.start_up import divide_start_up
from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.result import LoadChange, Result, Role


def story_of_trace(result: Result, processes: Sequence[Process], origin: int) -> Result:
    """The result has its cases, its timeline and its start-up. The main process comes first."""
    main = processes[0]
    result = _on_boot_clock(result, main.capture, origin)
    if result.start_up:
        result = replace(result, start_up=divide_start_up(result.start_up, main.capture))
    steady = None
    if isinstance(main, Looping):
        steady = main.steady.start, int(_edges(main)[-1])
        result = _with_frames(result, main, origin)
    elif result.start_up:  # it went on without OpenCL
        steady = main.usage.stretch
    captures = [each.capture for each in processes]
    return replace(result, memory=measure_memory(captures, steady, origin))


def story_of_watch(result: Result, capture: Capture, roles: Mapping[int, Role]) -> Result:
    times = capture.samples["time"]
    origin = int(times[0])
    course = Course(
        _between(times),
        np.zeros(0, np.int64),
        lambda windows: measure_usage(capture, windows, roles),
        ready_curve(capture),
    )
    return replace(
        _on_boot_clock(result, capture, origin),
        load_change=find_change(course, result.timeline.sensors, origin),
        memory=measure_memory([capture], (origin, int(times[-1])), origin),
    )


def _on_boot_clock(result: Result, capture: Capture, origin: int) -> Result:
    if not len(footprints := read_footprints(capture)):
        return result
    suspended, pid = footprints[["suspended", "pid"]][0].item()
    timeline = replace(result.timeline, boot_ms=(origin + suspended) / MS, pid=pid)
    return replace(result, timeline=timeline)


def _with_frames(result: Result, main: Looping, origin: int) -> Result:
    """Stalls and changes are the baseline's: the other strategies are only on trial."""
    frames = main.inferences.frames
    variants = _variants(main, frames["start"], frames["end"])
    diary, cases = Diary(main.capture, origin), list(result.cases)
    for place, case in enumerate(cases):
        if case.name in main.strategies:
            own = np.flatnonzero(variants == main.strategies.index(case.name))
            timed = diary.timed_frames(frames[own], own + 1, SLOW_FRAMES if place == 0 else 0)
            cases[place] = replace(case, timed_frames=timed)
    result = replace(result, cases=cases)
    if cases[0].name != main.strategies[0]:
        return result

    own = np.flatnonzero(variants == 0)
    frames = frames[own]
    ready = ready_around(ready_curve(main.capture), frames)
    if len(places := stalls.stalled(frames, ready)):
        found = stalls.describe(frames, places, own + 1, origin)
        result = replace(result, stalls=stalls.with_call(found, cases[0].timed_frames))
    return replace(result, load_change=_load_change(result, main, frames["end"][places], origin))


def _load_change(
    result: Result, main: Looping, stalled: Integers, origin: int
) -> LoadChange | None:
    pieces = _between(edges := _edges(main))
    is_usual = _variants(main, pieces["start"], pieces["end"]) == 0
    is_usual[np.clip(np.searchsorted(edges, stalled) - 1, 0, len(pieces) - 1)] = False

    def measure(windows: Records) -> Usage:
        spans, start, end = main.spans, windows["start"][0], windows["end"][-1]
        spans = spans[(start < spans["end"]) & (spans["start"] < end)]
        steady = int(edges[0]), int(edges[-1])
        usage = measure_usage(
            main.capture, windows, main.usage.roles, NO_SPANS, spans, steady=steady
        )
        set_kernels_apart([usage], result.device)
        return usage

    course = Course(pieces[is_usual], main.steady.edges[1:], measure, ready_curve(main.capture))
    change = find_change(course, result.timeline.sensors, origin)
    if change and len(main.strategies) > 1:
        grown = {
            p: abs(pct - change.before.parts_pct[p]) for p, pct in change.after.parts_pct.items()
        }
        if max(grown, key=grown.__getitem__) == "driver_threads":
            return None  # another strategy's turn may have left that behind
    return change


def _edges(main: Looping) -> Integers:
    """Of the frames. If the capture had no more room for frames, its samples carry on from there.

    The last sample is left out, because it holds the process's shutting down.
    """
    times = main.capture.samples["time"][:-1]
    later = times[times > main.steady.end] if main.capture.full else times[:0]
    return np.unique(np.r_[main.steady.edges, later])


def _between(edges: Integers) -> Records:
    windows = np.zeros(len(edges) - 1, WINDOW)
    windows["start"], windows["end"] = edges[:-1], edges[1:]
    return windows


def _variants(main: Looping, starts: Integers, ends: Integers) -> Integers:
    """The strategy that was in force for most of each stretch."""
    if len(main.strategies) < 2:
        return np.zeros(len(ends), np.int64)
    turns = np.sort(main.capture.turns, order="start")
    turn = np.searchsorted(turns["start"], starts + (ends - starts) // 2) - 1
    return np.asarray(turns["variant"][np.maximum(turn, 0)])
