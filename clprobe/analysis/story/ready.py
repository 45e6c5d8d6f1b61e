"""How long a process's threads waited for a core, which delays them through no fault of theirs."""

from typing import NamedTuple

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.clocks import Curve, Floats
from clprobe.formats.capture.inside import InsideKind, read_totals
from clprobe.formats.capture.read import Capture, Records


def ready_curve(capture: Capture) -> Curve:
    """The running total of all threads. It is empty where the system does not show it."""
    times, record, entries = read_totals(capture, InsideKind.SCHEDULING)
    if not (known := np.flatnonzero(entries["ready"] > 0)).size:
        return np.zeros(0), np.zeros(0)
    order = known[np.argsort(entries["tid"][known], kind="stable")]
    tids, ready = entries["tid"][order], entries["ready"][order]
    gains = np.where(np.diff(tids, prepend=-1) == 0, np.diff(ready, prepend=0), ready)
    return times, np.cumsum(np.bincount(record[order], np.maximum(gains, 0), len(times)))


class Ready(NamedTuple):
    """Milliseconds of waiting for a core, between the readings on either side of each frame."""

    in_all: Floats  # infinite if there is no reading after the frame
    unusual: Floats  # beyond what is usual in such a time


def ready_around(curve: Curve, frames: Records) -> Ready:
    times, totals = curve
    if len(times) < 2:
        return Ready(np.zeros(len(frames)), np.zeros(len(frames)))
    before = np.maximum(np.searchsorted(times, frames["start"], "right") - 1, 0)
    after = np.minimum(np.searchsorted(times, frames["end"]), len(times) - 1)
    waited = totals[after] - totals[before]
    usual = np.median(np.diff(totals) / np.maximum(np.diff(times), 1)) * (
        times[after] - times[before]
    )
    return Ready(np.where(frames["end"] > times[-1], np.inf, waited) / MS, (waited - usual) / MS)
