"""Moving time to the wait, in a capture's spans and in its tallies alike."""

from dataclasses import replace

import numpy as np

from clprobe.analysis.clocks import Floats
from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.formats.records import GROWTH_ROW, TALLY, Phase, TallyKind

CLOCKS = ("cpu", "wall")
_HIDDEN_COUNTS = (
    "hidden-waits",
    "wait/declined/the driver waits inside a call that should not block",
)


class ByThread:
    """Finds the record of a thread that holds a time, among records that end one after another."""

    def __init__(self, tids: Records, ends: Records) -> None:
        keys = tids + 1j * ends  # complex numbers sort by their first part, then by their second
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]

    def find(self, tids: Records, times: Records) -> Integers:
        """The place of the first one that ends then or later, or -1."""
        at = np.searchsorted(self._keys, tids + 1j * times)
        is_found = np.r_[self._keys.real, -1][at] == tids
        return np.where(is_found, np.r_[self._order, -1][at], -1)


class Ledger:
    """Copies of the records that hold times, to be changed in place."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.spans = capture.spans.copy()
        self.batches = capture.batches.copy()
        self.tallies = capture.tallies.copy()
        self.span_ends = span_ends(self.spans)
        self.spans_by_thread = ByThread(self.spans["tid"], self.span_ends)
        known = capture.growth[capture.growth["tally"] < len(self.tallies)]
        self.growth = np.concatenate([known, self._unrecorded_growth(known)])
        self._growth_by_thread = ByThread(self.growth["tid"], self.growth["end"])
        self._added: list[tuple[TallyKind, str, Records]] = []

    def _unrecorded_growth(self, growth: Records) -> Records:
        """What tallies gained after their last record, if their thread never came to its end."""
        rest = np.zeros(len(self.tallies), GROWTH_ROW)
        rest["tally"], rest["tid"] = np.arange(len(rest)), self.tallies["tid"]
        for name in "calls", *CLOCKS:
            recorded = np.bincount(growth["tally"], growth[name], len(rest))
            rest[name] = np.maximum(self.tallies[name] - recorded, 0)
        rest = rest[(rest["calls"] > 0) & np.isin(rest["tid"], self.spans["tid"])]
        if self.capture.full or self.capture.error:  # then the spans stopped too
            return rest[:0]
        for tid in np.unique(rest["tid"]):
            own, spans = rest["tid"] == tid, np.flatnonzero(self.spans["tid"] == tid)
            first = self.spans["start"][spans[0]]
            rest["start"][own] = growth["end"][growth["tid"] == tid].max(initial=first)
            rest["end"][own] = self.span_ends[spans[-1]]
            rest["variant"][own] = self.spans["variant"][spans[-1]]
        return rest

    def move_to_wait(self, places: Integers, phases: Records, amounts: Floats) -> None:
        """In the spans at these places. `amounts` has a row for each clock."""
        for clock, amount in zip(CLOCKS, amounts.astype(np.int64), strict=True):
            moved = np.minimum(amount, self.spans[clock][places, phases])
            np.subtract.at(self.spans[clock], (places, phases), moved)
            np.add.at(self.spans[clock][:, Phase.WAIT], places, moved)

    def take_from_growth(self, places: Integers, amounts: Floats) -> None:
        for clock, amount in zip(CLOCKS, amounts.astype(np.int64), strict=True):
            self.growth[clock][places] -= amount
            np.subtract.at(self.tallies[clock], self.growth["tally"][places], amount)

    def tally_waits(
        self,
        function: str,
        tids: Records,
        times: Records,
        counts: Records,
        amounts: Floats,
        *,
        hidden: bool,
    ) -> None:
        """Adds waits to the tallies, in the same stretches of time as the calls that held them."""
        places = self._growth_by_thread.find(tids, times)
        rows = self.growth[places[places >= 0]]
        rows["calls"] = counts[places >= 0]
        counted = rows.copy()
        for clock, amount in zip(CLOCKS, amounts, strict=True):
            rows[clock], counted[clock] = amount[places >= 0], 0
        self._added.append((TallyKind.WAIT, function, rows))
        self._added += [
            (TallyKind.COUNT, name, counted.copy()) for name in _HIDDEN_COUNTS if hidden
        ]

    def rebooked(self) -> Capture:
        tallies = np.zeros(len(self._added), TALLY)
        for place, (kind, _, rows) in enumerate(self._added):
            rows["tally"] = len(self.tallies) + place
            tallies["kind"][place] = kind
            for name in "calls", *CLOCKS:
                tallies[name][place] = rows[name].sum()
        return replace(
            self.capture,
            spans=self.spans,
            batches=self.batches,
            tallies=np.concatenate([self.tallies, tallies]),
            tally_names=[*self.capture.tally_names, *(name for _, name, _ in self._added)],
            growth=np.concatenate([self.growth, *(rows for _, _, rows in self._added)]),
        )


def span_ends(spans: Records) -> Records:
    """A span that is still open reaches as far as its time has been booked."""
    return np.where(spans["end"] > 0, spans["end"], spans["start"] + spans["wall"].sum(axis=1))


def nearest(times: Records, wanted: Records, count: int) -> Integers:
    """For each wanted time, the places of up to that many sorted times around it."""
    count = min(count, len(times))
    first = np.clip(np.searchsorted(times, wanted) - count // 2, 0, len(times) - count)
    return np.asarray(first[:, None] + np.arange(count))
