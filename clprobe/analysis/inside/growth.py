"""How much of a running total's growth falls within a case's windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clprobe.analysis.usage import Floats
from clprobe.capture.inside import Totals
from clprobe.capture.read import Integers, Records


@dataclass(frozen=True)
class Growth:
    """What each entry added since the record before its own, taken to be spread evenly."""

    times: Integers
    record: Integers
    entries: Records  # the fields that are totals now hold differences

    def shares(self, windows: Records) -> Floats:
        """For each entry, the part of its stretch of time that is within the windows."""
        within = np.diff(_time_within(windows, self.times)) / np.maximum(np.diff(self.times), 1)
        return np.asarray(np.r_[0, within][self.record])  # the first record only sets the start

    def coverage(self, windows: Records) -> float:
        """The part of the windows that lies between the first record and the last."""
        length = (windows["end"] - windows["start"]).sum()
        if not len(self.times) or not length:
            return 0.0
        return float(np.ptp(_time_within(windows, self.times)) / length)


def growth_of(totals: Totals, keys: Sequence[str], counted: Sequence[str]) -> Growth:
    """Entries whose `keys` are equal belong to one series. Its totals start from zero."""
    order = np.lexsort([totals.record, *(totals.entries[key] for key in keys)])
    entries = totals.entries[order]
    continues = np.flatnonzero(entries[list(keys)][1:] == entries[list(keys)][:-1]) + 1
    for name in counted:
        entries[name][continues] -= entries[name][continues - 1]
        entries[name] = np.maximum(entries[name], 0)  # a thread's id may be used again
    return Growth(totals.times, totals.record[order], entries)


def _time_within(windows: Records, times: Integers) -> Floats:
    """For each time, how much of the windows has passed."""
    if not len(windows):
        return np.zeros(len(times))
    passed = np.cumsum(lengths := windows["end"] - windows["start"])
    edges = np.column_stack([windows["start"], windows["end"]]).ravel()
    return np.asarray(np.interp(times, edges, np.column_stack([passed - lengths, passed]).ravel()))
