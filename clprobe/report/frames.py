"""Frames as timelines, for the HTML report and for Perfetto.

A trace keeps the true times of the calls in a few frames. Of the others, and of those of `run`, a
result has only each phase's sum. Laid end to end, those have true lengths but not true positions.
"""

from collections import defaultdict
from typing import NamedTuple

from clprobe.report.parts import NAMES
from clprobe.result import PHASES, Case, FrameSeries, TimedFrame


class Stretch(NamedTuple):
    """A piece of one thread's time: a call, the time between two calls, or a phase's sum."""

    phase: str
    name: str
    offset_ms: float  # since the frame began
    wall_ms: float
    cpu_ms: float


def title(frame: TimedFrame) -> str:
    return "typical" if frame.kind == "typical" else f"frame {frame.number:,}"


def by_thread(frame: TimedFrame) -> dict[int, list[Stretch]]:
    """Each thread's calls, with the program's own code in between."""
    threads: dict[int, list[Stretch]] = defaultdict(list)
    reached: dict[int, float] = defaultdict(float)
    for call in frame.calls:
        offset, own = call.start_ms - frame.start_ms, threads[call.tid]
        if (gap := offset - reached[call.tid]) > 0:
            own.append(
                Stretch("app", NAMES["app"], offset - gap, gap, min(call.cpu_before_ms, gap))
            )
        own.append(Stretch(call.phase, call.name, offset, call.wall_ms, call.cpu_ms))
        reached[call.tid] = max(reached[call.tid], offset + call.wall_ms)
    return threads


def end_to_end(series: FrameSeries, frame: int) -> list[Stretch]:
    laid, offset = [], 0.0
    for phase in PHASES:
        if phase in series.wall_ms and (wall := series.wall_ms[phase][frame]) > 0:
            cpu = series.cpu_ms[phase][frame] if phase in series.cpu_ms else 0.0
            # Two clocks, read one after the other: CPU time can come out a little above wall time.
            laid.append(Stretch(phase, NAMES[phase], offset, wall, min(max(cpu, 0.0), wall)))
            offset += wall
    return laid


def typical_sums(case: Case) -> list[Stretch]:
    """Of the frame with the median latency, or nothing if there are no frames."""
    latencies = case.series.latency_ms
    by_latency = sorted(range(len(latencies)), key=latencies.__getitem__)
    return end_to_end(case.series, by_latency[len(by_latency) // 2]) if by_latency else []


def enqueue_offset(stretches: list[Stretch]) -> float:
    """Where the device's kernels are drawn from, since their times count from the first launch."""
    return min((each.offset_ms for each in stretches if each.phase == "enqueue"), default=0.0)
