"""A trace for ui.perfetto.dev, in the JSON Trace Event Format. Its times are microseconds."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from clprobe.report import frames
from clprobe.report.documents import overview
from clprobe.result import Result
from clprobe.storage.text import printable

TraceEvent = dict[str, Any]

_HOST = "Host (each frame's phases are summed and laid end to end)"


def render(result: Result) -> bytes:
    names = _thread_names(result)
    # Perfetto keeps process and thread ids in one space, and a result holds no process id.
    host = max([0, *names]) + 1
    events = [_name("process_name", host, host, _HOST)]
    events += [_name("thread_name", host, tid, name) for tid, name in names.items()]
    events += [*_frames(result, host), *_counters(result, host), *_kernels(result, host + 1)]
    about = overview.prose(result)
    return msgspec.json.encode(
        {"traceEvents": events, "displayTimeUnit": "ms", "otherData": {"clprobe": " ".join(about)}}
    )


def _thread_names(result: Result) -> dict[int, str]:
    names = {tid: "caller" for case in result.cases for tid in case.series.tid}
    names |= {thread.tid: thread.name for thread in result.timeline.threads}
    return names | {thread.tid: thread.name for case in result.cases for thread in case.threads}


def _frames(result: Result, pid: int) -> Iterator[TraceEvent]:
    """A slice for each frame, named after its strategy, with its phases inside."""
    in_order = sorted(
        (start, position, frame)
        for position, case in enumerate(result.cases)
        for frame, start in enumerate(case.series.start_ms)
    )
    strategies = [printable(case.name) for case in result.cases]
    wall_clock: dict[int, int] = defaultdict(int)
    cpu_clock: dict[int, int] = defaultdict(int)
    for start_ms, position, frame in in_order:
        series = result.cases[position].series
        tid = series.tid[frame]
        # Pipelined frames overlap, and Perfetto drops slices that overlap without nesting.
        now, cpu_now = max(_us(start_ms), wall_clock[tid]), cpu_clock[tid]
        whole = _slice(strategies[position], "frame", pid, tid, now, 0)
        phases = []
        for span in frames.spans(series, frame):
            wall, cpu = _us(span.wall_ms), _us(span.cpu_ms)
            phase = _slice(span.phase, "phase", pid, tid, now, wall)
            phases.append(phase | {"tts": cpu_now, "tdur": cpu})
            now, cpu_now = now + wall, cpu_now + cpu
        yield whole | {
            "dur": now - whole["ts"],
            "tts": cpu_clock[tid],
            "tdur": cpu_now - cpu_clock[tid],
            "args": {"frame": frame, "latency_ms": series.latency_ms[frame]},
        }
        yield from phases
        wall_clock[tid], cpu_clock[tid] = now, cpu_now


def _kernels(result: Result, pid: int) -> Iterator[TraceEvent]:
    """A result has one frame's device times, which are drawn under the baseline's first frame."""
    timed = [
        (op.device_start_ms, op.device_ms, position, op)
        for position, op in enumerate(result.operators, 1)
        if op.device_start_ms is not None and op.device_ms is not None
    ]
    if not timed:
        return
    yield _name("process_name", pid, pid, f"Device: {result.device.label}")
    when = "timed in a separate pass" if result.command == "run" else "of a typical frame"
    yield _name("thread_name", pid, pid, f"Kernels ({when})")
    origin = 0.0
    if result.cases and (series := result.cases[0].series).start_ms:
        origin = series.start_ms[0] + frames.enqueue_offset(frames.spans(series, 0))
    now = 0
    for start_ms, device_ms, position, op in sorted(timed, key=lambda each: each[0]):
        start = max(_us(origin + start_ms), now)
        now = start + _us(device_ms)
        about = {
            "position": position,
            "type": op.type,
            "work_items": op.work_items,
            "enqueue_cpu_ms": op.enqueue_cpu_ms,
        }
        yield _slice(printable(op.name), "kernel", pid, pid, start, now - start) | {"args": about}


def _counters(result: Result, pid: int) -> Iterator[TraceEvent]:
    timeline = result.timeline
    # A load sample covers the time before it, but a counter holds its value from its time on.
    starts = [0.0, *timeline.time_ms]
    tracks = [
        (f"{thread.name} ({thread.tid})", "% of 1 core", starts, [*thread.single_core_pct, 0.0])
        for thread in timeline.threads
    ]
    tracks += [(each.name, each.unit, each.time_ms, each.values) for each in timeline.sensors]
    for name, unit, times, values in tracks:
        track, key = {"ph": "C", "name": printable(name), "pid": pid}, printable(unit)
        for time_ms, value in zip(times, values, strict=True):
            yield track | {"ts": _us(time_ms), "args": {key: value}}


def _slice(name: str, category: str, pid: int, tid: int, start: int, length: int) -> TraceEvent:
    where = {"pid": pid, "tid": tid, "ts": start, "dur": length}
    return {"ph": "X", "name": name, "cat": category, **where}


def _name(kind: str, pid: int, tid: int, name: str) -> TraceEvent:
    return {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": printable(name)}}


def _us(ms: float) -> int:
    """Whole numbers, so that no rounding pushes a phase out of its frame."""
    return max(0, round(ms * 1000))
