"""Drawings of frames: a typical one, the slowest ones, and the time of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from clprobe.report import frames
from clprobe.report.blocks import Chart
from clprobe.report.charts.drawing import INK, MIST, SLATE, finish, label, new_axes
from clprobe.report.frames import Stretch
from clprobe.report.parts import COLOURS
from clprobe.result import PHASES, Case, Result, TimedFrame
from clprobe.words import duration

_MOST_LANES = 20
_MOST_THREADS = 3  # of a frame
_MOST_KERNELS = 2000
_MOST_POINTS = 400
_LEAST_FRAMES = 10
_HEIGHT = 0.5  # of a lane; its name goes in the rest
_ASLEEP_ALPHA = 0.22
_SHADES = "The solid part of a bar's height is the share of its time that the thread was on a core."


class _Lane(NamedTuple):
    name: str
    remark: str
    stretches: list[Stretch]


def typical_frame(result: Result) -> Chart | None:
    by_case = [(case, _typical_lanes(case)) for case in result.cases]
    lanes = [lane for _, own in by_case for lane in own]
    if not lanes:
        return None
    origin = frames.enqueue_offset([each for lane in by_case[0][1] for each in lane.stretches])
    kernels = [
        (origin + op.device_start_ms, op.device_ms)
        for op in result.operators[:_MOST_KERNELS]
        if op.device_start_ms is not None and op.device_ms is not None
    ]
    drawn = lanes[:_MOST_LANES] + [_Lane("device", "", [])] * bool(kernels)
    axes = _draw(drawn)
    summed = [case.name for case, own in by_case if own and not case.timed_frames]
    caption = [_SHADES]
    if not summed:
        caption.insert(0, "A frame of median length, with each call at its true time.")
    else:
        where = "In" if len(summed) == len(by_case) else f"For {', '.join(summed)}, in"
        caption.append(
            f"{where} the frame of median latency, each phase is summed and laid end to end, so "
            "lengths are measured and positions are not."
        )
    if kernels:
        axes.broken_barh(kernels, (1 - len(drawn), _HEIGHT), facecolors=[SLATE, MIST])
        axes.set_xlim(right=max(axes.get_xlim()[1], *map(sum, kernels)))
        when = "a separate pass" if result.command == "run" else "a frame like it"
        caption.append(f"The device's kernels were timed in {when}.")
    if len(lanes) > _MOST_LANES:
        caption.append(f"Only the first {_MOST_LANES} are drawn.")
    return finish(axes, "A typical frame", " ".join(caption), _legend(drawn))


def slowest_frames(result: Result) -> Chart | None:
    timed = result.cases[0].timed_frames if result.cases else []
    if len(timed) < 2:
        return None
    lanes = [lane for frame in timed for lane in _lanes_of(frame, frames.title(frame))]
    caption = "Each call at its true time, under a typical frame. On the right is each one's "
    caption += f"longest piece. {_SHADES}"
    return finish(_draw(lanes), "The slowest frames", caption, _legend(lanes))


def every_frame(result: Result) -> Chart | None:
    series = result.cases[0].series if result.cases and result.command == "trace" else None
    if not series or len(series.end_ms) < _LEAST_FRAMES:
        return None
    times, seconds = np.array(series.whole_ms), np.array(series.end_ms) / 1000
    groups = np.array_split(np.arange(len(times)), min(len(times), _MOST_POINTS))
    longest = [each[times[each].argmax()] for each in groups]
    axes = new_axes(2.0)
    axes.vlines(seconds[longest], 0, times[longest], color=SLATE, linewidth=1)
    axes.set_ylim(bottom=0)
    axes.set_xlim(
        0, 1.005 * max([seconds.max(), *(ms / 1000 for ms in result.timeline.time_ms[-1:])])
    )
    axes.grid(axis="y")
    axes.set_xlabel("seconds")
    axes.set_ylabel("ms")
    caption = f"Each frame of {result.cases[0].name}: its latency, and the work before its first "
    caption += "launch." + " Of neighbouring frames, the slowest is drawn." * (
        len(groups) < len(times)
    )
    return finish(axes, "Every frame", caption)


def _typical_lanes(case: Case) -> list[_Lane]:
    if case.timed_frames:
        return _lanes_of(case.timed_frames[0], label(case.name))
    sums = frames.typical_sums(case)
    return [_Lane(label(case.name), _longest(sums), sums)] if sums else []


def _lanes_of(frame: TimedFrame, name: str) -> list[_Lane]:
    threads = sorted(frames.by_thread(frame).items(), key=lambda item: -len(item[1]))
    return [
        _Lane(name if place == 0 else f"and thread {tid}", _longest(stretches), stretches)
        for place, (tid, stretches) in enumerate(threads[:_MOST_THREADS])
    ]


def _longest(stretches: Sequence[Stretch]) -> str:
    longest = max(stretches, key=lambda each: each.wall_ms)
    return f"{label(longest.name, 20)} {duration(longest.wall_ms)}"


def _draw(lanes: Sequence[_Lane]) -> Axes:
    axes = new_axes(0.6 + 0.55 * len(lanes))
    ends = (each.offset_ms + each.wall_ms for lane in lanes for each in lane.stretches)
    length = max(1e-6, max(ends, default=0))
    for position, lane in enumerate(lanes):
        pieces = _merged(lane.stretches, length / _MOST_POINTS)
        for phase in dict.fromkeys(each.phase for each in pieces):
            own = [each for each in pieces if each.phase == phase]
            spans = [(each.offset_ms, each.wall_ms) for each in own]
            colour = COLOURS[phase]
            axes.broken_barh(spans, (-position, _HEIGHT), facecolors=colour, alpha=_ASLEEP_ALPHA)
            # One outline for all of a phase's pieces, since a shape for each is slow to draw.
            across = [
                x for start, wall in spans for x in (start, start, start + wall, start + wall)
            ]
            shares = (_HEIGHT * each.cpu_ms / max(each.wall_ms, 1e-9) for each in own)
            up = [y - position for top in shares for y in (0, top, top, 0)]
            axes.fill(across, up, color=colour, linewidth=0)
        above, whole_width = _HEIGHT + 0.09 - position, axes.get_yaxis_transform()
        axes.text(0, above, lane.name, transform=whole_width, color=INK)
        axes.text(1, above, lane.remark, transform=whole_width, ha="right", color=SLATE)
    axes.set_ylim(0.9 - len(lanes), 0.9)
    axes.set_xlim(0, length)
    axes.set_yticks([])
    axes.set_xlabel("ms since the frame before ended")
    return axes


def _merged(stretches: Sequence[Stretch], narrowest: float) -> list[Stretch]:
    """Neighbours that are too narrow to see become one, in the phase of the longest of them."""
    groups: list[list[Stretch]] = []
    for each in stretches:
        if groups and each.offset_ms + each.wall_ms - groups[-1][0].offset_ms < narrowest:
            groups[-1].append(each)
        else:
            groups.append([each])
    return [
        max(group, key=lambda each: each.wall_ms)._replace(
            offset_ms=group[0].offset_ms,
            wall_ms=sum(each.wall_ms for each in group),
            cpu_ms=sum(each.cpu_ms for each in group),
        )
        for group in groups
    ]


def _legend(lanes: Sequence[_Lane]) -> list[str]:
    seen = {each.phase for lane in lanes for each in lane.stretches}
    return [phase for phase in PHASES if phase in seen]
