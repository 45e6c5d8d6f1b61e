"""How much of a running total's growth falls within a case's windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clprobe.analysis.attribution.usage import window_of
from clprobe.analysis.clocks import Floats
from clprobe.formats.capture.inside import Totals
from clprobe.formats.capture.read import Integers, Records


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

    def estimates(
        self, windows: Records, after_start_up: bool, spans: Records | None = None
    ) -> Floats | None:
        """Like `shares`, for records that may be far apart. None if they miss the windows.

        The part of the windows that no record covers is taken to be like the rest: for its length,
        or for the kernels that `spans` launched in it. With `after_start_up`, so is a stretch that
        reaches outside them, which start-up or shutdown would swamp.
        """
        times = self.times
        if after_start_up:
            times = times[(windows["start"][0] <= times) & (times <= windows["end"][-1])]
        if not len(times):
            return None
        whole = (windows["end"] - windows["start"]).sum()
        covered = np.ptp(_time_within(windows, times))
        if spans is not None:
            spans = spans[window_of(windows, spans["end"]) >= 0]
            whole = spans["kernels"].sum()
            covered = spans["kernels"] @ _between(times, spans["end"])
        if not covered:
            return None
        is_covered = _between(times, self.times[self.record])
        return np.asarray(self.shares(windows) * is_covered * (whole / covered))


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


def _between(times: Integers, ends: Integers) -> Records:
    return np.asarray((times[0] < ends) & (ends <= times[-1]))
