"""The process's memory and OpenCL's live objects over time, and whether they keep growing."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.clocks import Floats
from clprobe.analysis.story.records import read_census, read_footprints
from clprobe.analysis.story.trends import LEAST_READINGS, Growth, find_growth
from clprobe.formats.capture.read import Capture, Integers
from clprobe.result import Leak, Memory

MB = 1e6
_MINUTE = 60_000 * MS
_MOST_POINTS = 1000
# Less than this is within what an allocator, and clprobe's own bookkeeping, take as they go.
_LEAST_BYTES = 0.5 * MB
_LEAST_OBJECTS = 3

Curve = tuple[Integers, Integers]  # times, and a reading at each


def measure_memory(
    captures: Sequence[Capture], steady: tuple[int, int] | None, origin: int
) -> Memory | None:
    """Of all the processes together. Growth is looked for only in the `steady` stretch."""
    footprints = [each[each["bytes"] > 0] for each in map(read_footprints, captures)]
    if not (footprints := [each for each in footprints if len(each)]):
        return None
    times = np.unique(np.concatenate([each["time"] for each in footprints]))
    process = _together(times, ((each["time"], each["bytes"]) for each in footprints))
    censuses = [each for each in map(read_census, captures) if len(each.times)]
    objects, sizes = {}, {}
    for name in {name for each in censuses for name in each.objects}:
        makers = [each for each in censuses if name in each.objects]
        objects[name] = _together(times, ((each.times, each.objects[name]) for each in makers))
        sizes[name] = _together(times, ((each.times, each.sizes[name]) for each in makers))
    held, count = (sum(each.values(), np.zeros(len(times))) for each in (sizes, objects))

    inside = (steady[0] <= times) & (times <= steady[1]) if steady else np.zeros(len(times), bool)

    def growth(values: Floats, least: float) -> Growth | None:
        return find_growth(times[inside].astype(float), values[inside], least)

    def rate(found: Growth | None) -> float:
        return found.slope * _MINUTE if found else 0.0

    leaks, onsets = [], []
    for name in sorted(objects):
        if found := growth(objects[name], _LEAST_OBJECTS):
            leaks.append(Leak(name, rate(found), rate(growth(sizes[name], 1)) / MB))
            onsets.append(found.onset)
    own, opencl = growth(process, _LEAST_BYTES), growth(held, _LEAST_BYTES)
    fastest = max(own, opencl, key=rate)
    onset = fastest.onset if fastest else min(onsets, default=None)

    shown = np.s_[:: math.ceil(len(times) / _MOST_POINTS)]
    return Memory(
        peak_mb=float(max(process.max(), *(each["peak"].max() for each in footprints)) / MB),
        growth_mb_a_minute=rate(fastest) / MB,
        opencl_mb=float(held.max() / MB) if censuses else None,
        process_growth_mb_a_minute=rate(own) / MB,
        growing_from_ms=None if onset is None else (onset - origin) / MS,
        growing_to_ms=(
            float(times[inside][-1] - origin) / MS if inside.sum() >= LEAST_READINGS else None
        ),
        leaks=sorted(leaks, key=lambda leak: (-leak.mb_a_minute, -leak.objects_a_minute)),
        time_ms=(np.maximum(times[shown] - origin, 0) / MS).round(3).tolist(),
        process_mb=(process[shown] / MB).round(3).tolist(),
        objects_mb=(held[shown] / MB).round(3).tolist() if censuses else [],
        objects=count[shown].astype(int).tolist() if censuses else [],
    )


def _together(times: Integers, curves: Iterable[Curve]) -> Floats:
    """The sum of each process's nearest reading. One that is not running holds nothing."""
    total = np.zeros(len(times))
    for at, readings in curves:
        slack = np.diff(at).max(initial=MS)
        is_running = (at[0] - MS <= times) & (times <= at[-1] + slack)
        total += is_running * readings[np.searchsorted(at[:-1] + np.diff(at) // 2, times)]
    return total
