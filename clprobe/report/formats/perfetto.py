"""A trace for ui.perfetto.dev, in the JSON Trace Event Format. Its times are microseconds.

They are on CLOCK_BOOTTIME, as a system trace's are, if the result says when it began on that clock.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from clprobe.report import frames
from clprobe.report.documents import overview
from clprobe.result import Case, Result
from clprobe.storage.text import printable

TraceEvent = dict[str, Any]  # until it is rendered, its times are nanoseconds since the beginning

# Tracks that are no thread take ids above the highest that Linux gives.
_HOST, _DEVICE, _SLOWEST, _FRAMES = range(2**22, 2**22 + 4)
_TIMES = ("ts", "dur")


def render(result: Result) -> bytes:
    pid = result.timeline.pid or _HOST
    events = [_name("process_name", pid, pid, result.workload.name)]
    events += [_name("thread_name", pid, tid, name) for tid, name in _thread_names(result).items()]
    events += [*_frames(result, pid), *_calls(result, pid), *_counters(result, pid)]
    events += _kernels(result)
    origin = _ns(result.timeline.boot_ms or 0)
    for event in events:
        for key in event.keys() & _TIMES:
            event[key] = (event[key] + origin * (key == "ts")) / 1000
    clock = "since the beginning" if result.timeline.boot_ms is None else "CLOCK_BOOTTIME"
    about = {"clprobe": " ".join(overview.prose(result)), "clock": clock}
    return msgspec.json.encode({"traceEvents": events, "displayTimeUnit": "ms", "otherData": about})


def _thread_names(result: Result) -> dict[int, str]:
    timed = (frame for case in result.cases for frame in case.timed_frames)
    names = {call.tid: "caller" for frame in timed for call in frame.calls}
    names |= {thread.tid: thread.name for thread in result.timeline.threads}
    return names | {thread.tid: thread.name for case in result.cases for thread in case.threads}


def _frames(result: Result, pid: int) -> Iterator[TraceEvent]:
    """A slice for each frame, named after its strategy. Frames that overlap take several tracks."""
    has_calls = any(case.timed_frames for case in result.cases) and all(
        len(case.series.end_ms) == len(case.series.start_ms) for case in result.cases
    )
    make = _frame_at_its_time if has_calls else _frame_of_sums
    made = [make(case, n) for case in result.cases for n in range(len(case.series.start_ms))]
    free_from: list[int] = []
    for whole, *phases in sorted(made, key=lambda slices: slices[0]["ts"]):
        track = next((n for n, end in enumerate(free_from) if end <= whole["ts"]), len(free_from))
        if track == len(free_from):
            free_from.append(0)
            name = "Frames" if has_calls else "Frames (phases are summed and laid end to end)"
            yield _name("thread_name", pid, _FRAMES + track, name)
        free_from[track] = whole["ts"] + whole["dur"]
        for each in whole, *phases:
            yield each | {"pid": pid, "tid": _FRAMES + track}


def _frame_at_its_time(case: Case, frame: int) -> list[TraceEvent]:
    series = case.series
    about = {"latency_ms": series.latency_ms[frame]}
    about |= {f"{phase}_cpu_ms": column[frame] for phase, column in series.cpu_ms.items()}
    end, length = _ns(series.end_ms[frame]), _ns(series.whole_ms[frame])
    start = max(end - length, 0)
    return [_slice(case.name, "frame", start, end - start) | {"args": about}]


def _frame_of_sums(case: Case, frame: int) -> list[TraceEvent]:
    start = now = _ns(case.series.start_ms[frame])
    phases = []
    for each in frames.end_to_end(case.series, frame):
        about = {"cpu_ms": each.cpu_ms}
        phases.append(_slice(each.phase, "phase", now, _ns(each.wall_ms)) | {"args": about})
        now += _ns(each.wall_ms)
    about = {"latency_ms": case.series.latency_ms[frame]}
    return [_slice(case.name, "frame", start, now - start) | {"args": about}, *phases]


def _calls(result: Result, pid: int) -> Iterator[TraceEvent]:
    """The calls on their own threads, and a mark for each frame that has them."""
    timed = [(case, frame) for case in result.cases for frame in case.timed_frames]
    if timed:
        yield _name("thread_name", pid, _SLOWEST, "Frames whose calls were kept")
    for case, frame in timed:
        name = f"{frames.title(frame)}{' (slow)' * (frame.kind == 'slow')}: {case.name}"
        mark = {"ph": "I", "s": "t", "name": printable(name), "cat": "kept", "pid": pid}
        yield mark | {"tid": _SLOWEST, "ts": _ns(frame.end_ms), "args": {"ms": frame.whole_ms}}
    # Frames that overlap have calls in common, which differ only in the CPU that came before.
    calls = {(call.tid, call.start_ms): call for _, frame in timed for call in frame.calls}
    for call in sorted(calls.values(), key=lambda call: call.start_ms):
        about = {"cpu_ms": call.cpu_ms, "cpu_before_ms": call.cpu_before_ms, "calls": call.count}
        kernel = {"kernel": printable(call.kernel)} if call.kernel else {}
        event = _slice(call.name, "call", _ns(call.start_ms), _ns(call.wall_ms))
        yield event | {"pid": pid, "tid": call.tid, "args": about | kernel}


def _kernels(result: Result) -> Iterator[TraceEvent]:
    """A result has one frame's device times, which are drawn under a frame of the baseline's."""
    timed = [
        (op.device_start_ms, op.device_ms, position, op)
        for position, op in enumerate(result.operators, 1)
        if op.device_start_ms is not None and op.device_ms is not None
    ]
    if not timed:
        return
    yield _name("process_name", _DEVICE, _DEVICE, f"Device: {result.device.label}")
    when = "timed in a separate pass" if result.command == "run" else "of a typical frame"
    yield _name("thread_name", _DEVICE, _DEVICE, f"Kernels ({when})")
    origin, now = _first_launch(result.cases[0]) if result.cases else 0.0, 0
    for start_ms, device_ms, position, op in sorted(timed, key=lambda each: each[0]):
        start = max(_ns(origin + start_ms), now)
        now = start + _ns(device_ms)
        about = {
            "position": position,
            "type": op.type,
            "work_items": op.work_items,
            "enqueue_cpu_ms": op.enqueue_cpu_ms,
        }
        where = {"pid": _DEVICE, "tid": _DEVICE, "args": about}
        yield _slice(op.name, "kernel", start, now - start) | where


def _first_launch(case: Case) -> float:
    for frame in case.timed_frames[:1]:
        return next((call.start_ms for call in frame.calls if call.kernel), frame.start_ms)
    if not case.series.start_ms:
        return 0.0
    return case.series.start_ms[0] + frames.enqueue_offset(frames.end_to_end(case.series, 0))


def _counters(result: Result, pid: int) -> Iterator[TraceEvent]:
    timeline = result.timeline
    # A load sample covers the time before it, but a counter holds its value from its time on.
    starts = [0.0, *timeline.time_ms]
    tracks: list[tuple[str, str, Sequence[float], Sequence[float]]] = [
        (f"{thread.name} ({thread.tid})", "% of 1 core", starts, [*thread.single_core_pct, 0.0])
        for thread in timeline.threads
    ]
    tracks += [(each.name, each.unit, each.time_ms, each.values) for each in timeline.sensors]
    if memory := result.memory:
        tracks += [
            ("process's memory", "MB", memory.time_ms, memory.process_mb),
            ("OpenCL's buffers and images", "MB", memory.time_ms, memory.objects_mb),
            ("OpenCL's live objects", "count", memory.time_ms, memory.objects),
        ]
    for name, unit, times, values in tracks:
        track, key = {"ph": "C", "name": printable(name), "pid": pid}, printable(unit)
        for time_ms, value in zip(times, values, strict=False):
            yield track | {"ts": _ns(time_ms), "args": {key: value}}


def _slice(name: str, category: str, start: int, length: int) -> TraceEvent:
    return {"ph": "X", "name": printable(name), "cat": category, "ts": start, "dur": length}


def _name(kind: str, pid: int, tid: int, name: str) -> TraceEvent:
    about = {"name": printable(name) or "unnamed"}  # Perfetto takes an empty name for an error
    return {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": about}


def _ns(ms: float) -> int:
    """Whole numbers, so that no rounding pushes a phase out of its frame."""
    return max(0, round(ms * 1e6))
