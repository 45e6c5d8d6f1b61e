"""How long a process's threads waited for a core, which delays them through no fault of theirs."""

import numpy as np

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


def most_ready(curve: Curve, starts: Records, ends: Records) -> Floats:
    """For each stretch, the most of it that the threads can have spent waiting for a core."""
    times, totals = curve
    if not len(times):
        return np.zeros(len(starts))
    before = np.maximum(np.searchsorted(times, starts, "right") - 1, 0)
    return np.asarray(np.r_[totals, np.inf][np.searchsorted(times, ends)] - totals[before])
