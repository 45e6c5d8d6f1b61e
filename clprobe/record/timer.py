"""Telling from a program's growing captures when it has been measured for long enough."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from clprobe.analysis.frames.steady import steady_since
from clprobe.formats.capture.read import Capture

# Start-up may take minutes, but only while it shows new work, such as compiling or tuning.
PATIENCE_SECONDS = 30
LONGEST_START_UP_SECONDS = 600
_LEAST_PAUSE_SECONDS = 0.25  # a capture gets a sample at least this often
_LONGEST_PAUSE_SECONDS = 30
# Looking takes CPU beside the program, and on a board the cable, so it gets a tenth of the time.
_PAUSE_PER_LOOK = 10


@dataclass(frozen=True)
class StopCondition:
    """So many seconds of the steady state; or fewer, once it holds `rounds` whole rounds."""

    seconds: float
    rounds: int | None = None


class Reading(Enum):
    GO_ON = auto()
    ENOUGH = auto()
    NEVER_STEADY = auto()


class Timer:
    def __init__(self, enough: StopCondition, now: float) -> None:
        self._enough = enough
        self._start = self._last_news = self._next_look = now
        self._work = 0

    def is_due(self, now: float) -> bool:
        return now >= self._next_look

    def read(self, captures: Sequence[Capture], now: float) -> Reading:
        """`now` is from before the captures were fetched, so that their cost is known."""
        lacking = [left for each in captures if (left := self._lacking(each)) is not None]
        work = sum(map(_kinds_of_work, captures))
        if lacking and min(lacking) <= 0:
            return Reading.ENOUGH
        if work != self._work:
            self._work, self._last_news = work, now

        # A steady state that has begun gets its time, but one that keeps breaking off does not.
        patience = PATIENCE_SECONDS + (self._enough.seconds if lacking else 0)
        limit = LONGEST_START_UP_SECONDS + self._enough.seconds
        if now > min(self._last_news + patience, self._start + limit):
            return Reading.NEVER_STEADY

        pause = max(_LEAST_PAUSE_SECONDS, _PAUSE_PER_LOOK * (time.monotonic() - now))
        if lacking and self._enough.rounds is None:
            pause = max(min(lacking), _LEAST_PAUSE_SECONDS)
        self._next_look = now + min(pause, _LONGEST_PAUSE_SECONDS)
        return Reading.GO_ON

    def _lacking(self, capture: Capture) -> float | None:
        """The seconds still needed, at most; None during start-up."""
        if (since := steady_since(capture)) is None:
            return None
        begun = np.unique(capture.turns["round"][capture.turns["start"] >= since])
        if self._enough.rounds is not None and len(begun) >= self._enough.rounds + 2:
            return 0  # the first and the last are not whole
        return self._enough.seconds - float(capture.samples["time"][-1] - since) / 1e9


def _kinds_of_work(capture: Capture) -> int:
    """A number that grows while a program starts up, and stands still once it idles or repeats."""
    return len(set(capture.tally_names)) + len(np.unique(capture.batches[["signature", "sizes"]]))
