"""Each thread's load over time, and the sensors' readings beside it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.attribution.usage import NO_SPANS, PEAK_WINDOW, cut, thread_names
from clprobe.analysis.clocks import thread_curves
from clprobe.formats.capture.read import Capture
from clprobe.result import Role, Sensor, ThreadLoad, Timeline

_MOST_POINTS = 2000
_MOST_THREADS = 64
_UNITS = {"frequency": "MHz", "temperature": "°C", "load": "%"}  # by a name's last word


def make_timeline(
    captures: Sequence[Capture], roles: Mapping[int, Role], sensors: Mapping[str, str], origin: int
) -> Timeline:
    """`sensors` gives the name for each path that was read."""
    times = np.unique(np.concatenate([capture.samples["time"] for capture in captures]))
    times = times[times > origin]
    if not len(times):
        return Timeline()
    is_short = times[-1] - origin < 4 * PEAK_WINDOW
    ends = times if is_short else np.array([end for _, end in cut(origin, times[-1], times)])
    edges = np.r_[origin, ends[::-1][:: math.ceil(len(ends) / _MOST_POINTS)][::-1]]

    threads = []
    for capture in captures:
        names = thread_names(capture)
        for tid, (at, cpu) in thread_curves(capture, NO_SPANS):
            # A sample reads its clocks a little apart, which shows over a short step.
            load = 100 * np.minimum(np.diff(np.interp(edges, at, cpu)) / np.diff(edges), 1)
            threads.append(ThreadLoad(tid, names.get(tid, ""), roles[tid], load.round(2).tolist()))
    threads.sort(key=lambda thread: -sum(thread.single_core_pct))
    readings = _sensors(captures[0], sensors, origin)
    return Timeline(
        ((edges[1:] - origin) / MS).round(3).tolist(), threads[:_MOST_THREADS], readings
    )


def _sensors(capture: Capture, names: Mapping[str, str], origin: int) -> list[Sensor]:
    """Where several files have one name, as thermal zones do, the highest reading counts."""
    by_name: dict[str, list[list[tuple[float, float]]]] = {}
    for path, name in names.items():
        if name.split()[-1] not in _UNITS:
            continue
        notes = [each for each in capture.notes if each.key == f"sensor/{path}"]
        readings = [((each.time - origin) / MS, _value(name, each.value)) for each in notes]
        if readings := [(time, value) for time, value in readings if time >= 0 and value >= 0]:
            by_name.setdefault(name, []).append(readings)

    sensors = []
    for name, files in by_name.items():
        rows = [max(row, key=lambda reading: reading[1]) for row in zip(*files, strict=False)]
        times, values = zip(*rows[:: math.ceil(len(rows) / _MOST_POINTS)], strict=True)
        sensors.append(Sensor(name, _UNITS[name.split()[-1]], list(times), list(values)))
    return sensors


def _value(name: str, text: str) -> float:
    """In the sensor's unit; negative if unreadable. Vendors disagree on the files' units."""
    text = text.partition("@")[0]  # Rockchip adds the frequency to the load: 76@1000000000Hz
    numbers = [int(word) for word in text.replace("%", " ").split() if word.isdecimal()]
    if not numbers:
        return -1
    first = numbers[0]
    if name.endswith("temperature"):  # thousandths, tenths or whole degrees
        return first / (1000 if first > 2000 else 10 if first > 200 else 1)
    if name.endswith("frequency"):  # Hz or kHz
        return first / (1e6 if first > 1e7 else 1e3)
    return first if len(numbers) == 1 else 100 * first / max(numbers[1], 1)  # or: busy, total
