"""A case's ioctls: how many of each request a frame makes, what they cost, and where."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.inside.process import Part
from clprobe.analysis.inside.requests import describe_request
from clprobe.result import Ioctl


def count_ioctls(parts: Sequence[Part], frames: int, after_start_up: bool) -> list[Ioctl]:
    """The costliest first."""
    calls: dict[int, float] = defaultdict(float)
    places: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for process, windows in parts:
        spans = process.capture.spans
        shares = process.ioctls.estimates(windows, True, spans) if after_start_up else None
        shares = (process.ioctls.shares(windows) if shares is None else shares) / frames
        entries, shares = process.ioctls.entries[shares > 0], shares[shares > 0]
        keys, group = np.unique(entries[["request", "place"]], return_inverse=True)
        sums = (np.bincount(group, shares * entries[name]).tolist() for name in ("calls", "cpu"))
        for (request, place), count, cpu in zip(keys.tolist(), *sums, strict=True):
            if count * frames < 0.5:
                continue  # a sliver of the time next to a window
            calls[request] += count
            places[request][process.functions.get(~place, str(place))] += cpu / MS

    drivers = {name for process, _ in parts for name in process.capture.values("drm-driver")}
    found = []
    for request, count in calls.items():
        number, cpu = f"{request:#06x}", sum(places[request].values())
        name, purpose = describe_request(request, drivers) or (number, None)
        found.append(Ioctl(number, name, count, cpu, purpose, dict(places[request])))
    return sorted(found, key=lambda each: -each.cpu_ms)
