"""Frames as timelines, for the HTML report and for Perfetto.

A result keeps each frame's time summed by phase, not each call. So a timeline lays the phases
end to end from the frame's start: their lengths are measured, their positions are not.
"""

from typing import NamedTuple

from clprobe.result import PHASES, FrameSeries


class PhaseTime(NamedTuple):
    phase: str
    offset_ms: float
    wall_ms: float
    cpu_ms: float


def spans(series: FrameSeries, frame: int) -> list[PhaseTime]:
    laid, offset = [], 0.0
    for phase in PHASES:
        if phase in series.wall_ms and (wall := series.wall_ms[phase][frame]) > 0:
            cpu = series.cpu_ms[phase][frame] if phase in series.cpu_ms else 0.0
            # Two clocks, read one after the other: CPU time can come out a little above wall time.
            laid.append(PhaseTime(phase, offset, wall, min(max(cpu, 0.0), wall)))
            offset += wall
    return laid


def typical(series: FrameSeries) -> list[PhaseTime]:
    """The frame with the median latency, or nothing if there are no frames."""
    by_latency = sorted(range(len(series.latency_ms)), key=series.latency_ms.__getitem__)
    return spans(series, by_latency[len(by_latency) // 2]) if by_latency else []


def enqueue_offset(frame: list[PhaseTime]) -> float:
    """Where the device's pass is drawn from, since its times count from the first enqueue."""
    return next((span.offset_ms for span in frame if span.phase == "enqueue"), 0.0)
