"""Drawings over time: each thread's load above the sensors that may explain it, and memory."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from clprobe.report.blocks import Chart
from clprobe.report.charts.drawing import INK, MIST, SLATE, WASH, finish, label, new_axes
from clprobe.result import Result, Sensor, Timeline
from clprobe.words import duration

Floats = NDArray[np.float64]

_MOST_THREADS = 8
_SENSORS_OF_A_UNIT = 3
_MOST_SENSORS = 7
_MOST_POINTS = 400
_MARK = "#b42318"
_HEIGHT = 0.56  # of a lane; its name goes in the rest


@dataclass(frozen=True)
class _Lane:
    name: str
    figures: str
    time_ms: Floats
    heights: Floats  # from 0 to 1


def load_over_time(result: Result) -> Chart | None:
    threads = _thread_lanes(result.timeline)
    sensors = [_sensor_lane(sensor) for sensor in _chosen_sensors(result.timeline)]
    lanes = threads + sensors
    if not lanes:
        return None
    axes = _draw_lanes(lanes, filled=len(threads))
    caption = "Percent of one core, with all threads on one scale."
    if len(result.timeline.time_ms) > _MOST_POINTS:
        caption += " Neighbouring samples are merged: dark is their mean, pale their peak."
    if result.start_up:
        caption += f" The first {duration(result.start_up.wall_ms)} is start-up."
    if len(result.cases) > 1:
        caption += " The strategies take turns, so the load steps up and down."
    if sensors:
        caption += " Each sensor spans its own range; Conditions lists them all."
    if change := result.load_change:
        for position in range(len(lanes)):
            moments = [change.start_ms / 1000, change.end_ms / 1000]
            axes.vlines(moments, -position, _HEIGHT - position, color=_MARK, linewidth=1.5)
        caption += " Red marks where the load changed."
    return finish(axes, "Load over time", caption)


def memory_over_time(result: Result) -> Chart | None:
    if not (memory := result.memory) or len(memory.time_ms) < 2:
        return None
    top_mb = max(*memory.process_mb, *memory.objects_mb, 1e-9)
    curves: list[tuple[str, str, Sequence[float], float]] = [
        ("the process", " MB", memory.process_mb, top_mb),
        ("buffers and images", " MB", memory.objects_mb, top_mb),
        ("live OpenCL objects", "", memory.objects, max([1, *memory.objects])),
    ]
    lanes = [
        _Lane(name, f"peak {_rounded(max(values))}{unit}", np.array(memory.time_ms), heights)
        for name, unit, values, top in curves
        if (heights := np.array(values) / top).size
    ]
    caption = "Each starts from zero, and the megabytes share one scale."
    return finish(_draw_lanes(lanes, filled=len(lanes)), "Memory over time", caption)


def _draw_lanes(lanes: list[_Lane], filled: int) -> Axes:
    """The first so many are filled, and the rest are lines."""
    axes = new_axes(0.55 + 0.72 * len(lanes))
    for position, lane in enumerate(lanes):
        _draw(axes, lane, floor=-position, filled=position < filled)
    axes.set_ylim(0.95 - len(lanes), 0.85)
    axes.set_yticks([])
    axes.margins(x=0)
    axes.set_xlabel("seconds")
    return axes


def _thread_lanes(timeline: Timeline) -> list[_Lane]:
    if not timeline.time_ms:
        return []
    busiest = sorted(timeline.threads, key=lambda thread: -sum(thread.single_core_pct))
    loads = [
        (f"{label(thread.name, 15)} ({thread.role})", np.array(thread.single_core_pct))
        for thread in busiest
    ]
    if len(loads) > _MOST_THREADS:
        rest = [load for _, load in loads[_MOST_THREADS - 1 :]]
        loads[_MOST_THREADS - 1 :] = [(f"{len(rest)} more threads", np.sum(rest, axis=0))]
    scale = max([1.0, *(load.max() for _, load in loads)])
    times = np.array(timeline.time_ms)
    return [
        _Lane(name, f"peak {_rounded(load.max())}%", times, np.clip(load / scale, 0, 1))
        for name, load in loads
    ]


def _chosen_sensors(timeline: Timeline) -> list[Sensor]:
    """The highest few of each unit: a phone has dozens, and a cluster's cores all read alike."""
    by_unit: dict[str, list[Sensor]] = defaultdict(list)
    for sensor in sorted(timeline.sensors, key=lambda sensor: -max(sensor.values, default=0)):
        chosen = by_unit[sensor.unit]
        is_new = all(sensor.values != other.values for other in chosen)
        if sensor.values and is_new and len(chosen) < _SENSORS_OF_A_UNIT:
            chosen.append(sensor)
    return [sensor for chosen in by_unit.values() for sensor in chosen][:_MOST_SENSORS]


def _sensor_lane(sensor: Sensor) -> _Lane:
    values = np.array(sensor.values)
    low, high = values.min(), values.max()
    varies = high - low > 1e-9
    heights = (values - low) / (high - low) if varies else np.full_like(values, 0.5)
    figures = f"{_rounded(low)} to {_rounded(high)}" if varies else _rounded(low)
    name, unit = label(sensor.name, 20), label(sensor.unit, 6)
    return _Lane(name, f"{figures} {unit}", np.array(sensor.time_ms), heights)


def _draw(axes: Axes, lane: _Lane, floor: float, filled: bool) -> None:
    edges = np.linspace(0, len(lane.heights), min(len(lane.heights), _MOST_POINTS) + 1).astype(int)
    seconds = lane.time_ms[edges[1:] - 1] / 1000
    means = floor + _HEIGHT * np.add.reduceat(lane.heights, edges[:-1]) / np.diff(edges)
    peaks = floor + _HEIGHT * np.maximum.reduceat(lane.heights, edges[:-1])
    axes.axhspan(floor, floor + _HEIGHT, color=WASH, linewidth=0, zorder=0)
    if filled:
        steps = np.append(0, seconds)  # each sample covers the time before it
        for tops, colour in ((peaks, MIST), (means, SLATE)):
            axes.stairs(tops, steps, baseline=floor, fill=True, color=colour, linewidth=0)
    else:
        axes.plot(seconds, means, color=INK, linewidth=0.9, marker="." if len(means) == 1 else "")
    above, across = floor + _HEIGHT + 0.1, axes.get_yaxis_transform()
    axes.text(0, above, lane.name, transform=across)
    axes.text(1, above, lane.figures, transform=across, ha="right", color=SLATE)


def _rounded(value: float) -> str:
    return f"{round(value, 1):.4g}" if value < 1000 else f"{value:,.0f}"
