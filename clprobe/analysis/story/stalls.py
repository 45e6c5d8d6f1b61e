"""Finding the frames that take far longer than those around them, and what they spend it on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clprobe.analysis.attribution.cases import MS, whole_ms
from clprobe.analysis.clocks import Floats
from clprobe.analysis.story.ready import Ready
from clprobe.analysis.story.trends import running_median
from clprobe.formats.capture.read import Integers, Records
from clprobe.formats.records import Phase
from clprobe.result import PHASES, Stalls, TimedFrame

_LEAST_FRAMES = 10
_NEIGHBOURS = 31  # frames, whose median a frame is held against
_FAR_LONGER = 2  # times that median,
_BEYOND_SCATTER = 8  # and this many times as far from it as the median frame is
_MOST_STALLS = 0.25  # of the frames. Slow frames that are commoner are the program's usual work.
# Any machine delays a frame now and then, so the extra milliseconds must be at least these:
_LEAST_WORK = 10  # of CPU,
_LEAST_DELAY = 30  # or of a delay beyond all the waiting for a core around it,
_LONG_DELAY = 150  # or of one that came with no surge in such waiting.
_SEVERAL = 3  # Fewer stalls than this are told only if one is as long as
_LEAST_ALONE = 100
_LONG_REST = 10  # times the program's usual rest between frames


def frame_times(frames: Records) -> Floats:
    """Each frame's milliseconds: its work and its latency, and any extraordinary rest before it.

    A program that rests like that for most of its time works in bursts, and is not held up.
    """
    whole = whole_ms(frames)
    rests = np.maximum((frames["end"] - frames["start"]) / MS - whole, 0)
    is_long = rests > max(_LONG_REST * np.percentile(rests, 80), _LEAST_ALONE)
    bursts = is_long.sum() >= _SEVERAL and rests[is_long].sum() > (whole + rests).sum() / 2
    return whole if bursts else whole + is_long * (rests - np.median(rests))


def stalled(frames: Records, ready: Ready) -> Integers:
    """The places of the stalls."""
    if len(frames) < _LEAST_FRAMES:
        return np.zeros(0, np.int64)
    times = np.maximum(frame_times(frames), 1e-6)
    usual = running_median(times, _NEIGHBOURS)
    distance, extra = np.log(times / usual), times - usual
    is_far = distance > max(np.log(_FAR_LONGER), _BEYOND_SCATTER * np.median(np.abs(distance)))

    # A wait that spins takes CPU for as long as it is delayed, so its CPU is no sign of work.
    work = np.delete(frames["cpu"], [Phase.WAIT, Phase.PROBE], axis=1).sum(axis=1) / MS
    has_worked = work - running_median(work, _NEIGHBOURS) >= _LEAST_WORK
    is_long = (extra >= _LONG_DELAY) & (ready.unusual < extra / 2)
    is_real = has_worked | (extra - ready.in_all >= _LEAST_DELAY) | is_long
    places = np.flatnonzero(is_far & is_real)
    matters = len(places) >= _SEVERAL or (extra[places] >= _LEAST_ALONE).any()
    return places if matters and len(places) <= _MOST_STALLS * len(frames) else places[:0]


def describe(frames: Records, places: Integers, numbers: Integers, origin: int) -> Stalls:
    """Where stalls differ in kind, the figures are of the kind that costs the most time."""
    times, others = frame_times(frames), np.delete(frames, places)
    wall, cpu = (
        (frames[clock][places] - np.median(others[clock], axis=0))[:, : len(PHASES)] / MS
        for clock in ("wall", "cpu")
    )
    usual = float(np.median(np.delete(times, places)))
    wall = np.minimum(wall, times[places, None] - usual)  # the rest before a frame varies too
    phases = wall.argmax(axis=1)
    phase = int(np.bincount(phases, wall.max(axis=1)).argmax())
    alike = phases == phase
    return Stalls(
        numbers=numbers[places].tolist(),
        at_ms=((frames["end"][places] - origin) / MS).round(3).tolist(),
        frames=len(frames),
        usual_ms=usual,
        slowest_ms=float(times[places].max()),
        phase=PHASES[phase],
        extra_ms=float(wall[alike, phase].mean()),
        extra_cpu_ms=float(max(cpu[alike, phase].mean(), 0)),
        kernels=float(frames["kernels"][places[alike]].mean()),
        usual_kernels=float(np.median(others["kernels"])),
    )


def with_call(stalls: Stalls, timed: Sequence[TimedFrame]) -> Stalls:
    """Names the function that took the extra time, by holding the stalls against a usual frame."""
    slow = [frame for frame in timed if frame.number in stalls.numbers]
    usual = [frame for frame in timed if frame.kind == "typical"]
    if not slow or not usual or stalls.phase == "app":
        return stalls
    (walls, counts), (usual_walls, usual_counts) = _by_function(slow), _by_function(usual)
    extra = {name: wall - usual_walls.get(name, 0) for name, wall in walls.items()}
    name = max(extra, key=extra.__getitem__, default=None)
    if name is None or extra[name] < stalls.extra_ms / 3:
        return stalls
    return replace(stalls, call=name, calls=counts[name], usual_calls=usual_counts.get(name, 0.0))


def _by_function(frames: Sequence[TimedFrame]) -> tuple[dict[str, float], dict[str, float]]:
    """Each function's milliseconds and calls in the mean frame."""
    walls: dict[str, float] = {}
    counts: Counter[str] = Counter()
    for call in (call for frame in frames for call in frame.calls):
        walls[call.name] = walls.get(call.name, 0) + call.wall_ms / len(frames)
        counts[call.name] += call.count
    return walls, {name: count / len(frames) for name, count in counts.items()}
