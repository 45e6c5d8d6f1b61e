"""Telling from a program's growing captures when it has been measured for long enough."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from clprobe.analysis.attribution.after_effects import REST
from clprobe.analysis.frames.steady import Steady, find_steady
from clprobe.formats.capture.read import Capture

# Start-up may take minutes, but only while it shows new work, such as compiling or tuning.
PATIENCE_SECONDS = 30
LONGEST_START_UP_SECONDS = 600
# A loop hangs when it has launched nothing for this long, and for this many of its longest frames.
HANG_SECONDS, _HANG_FRAMES = 4, 5
_LEAST_PAUSE_SECONDS = 0.25  # a capture gets a sample at least this often
_LONGEST_PAUSE_SECONDS = 30
# Looking takes CPU beside the program, and on a board the cable, so it gets a tenth of the time.
_PAUSE_PER_LOOK = 10


@dataclass(frozen=True)
class StopCondition:
    """So many seconds of the steady state; or fewer, once any of the counts is reached."""

    seconds: float
    rounds: int | None = None  # whole ones
    frames: int | None = None
    launches: int | None = None  # from the start on
    kernel: str | None = None  # with which a frame begins, if that is given
    may_hang: bool = False  # only time with frames counts, and a loop that stops is ended
    start_up_seconds: float = math.inf  # with no loop by then, it hangs too


class Reading(Enum):
    GO_ON = auto()
    ENOUGH = auto()
    NEVER_STEADY = auto()
    HUNG = auto()


class Timer:
    def __init__(self, enough: StopCondition, now: float) -> None:
        self._enough = enough
        self._start = self._last_news = self._last_launch = self._next_look = now
        self._work = self._launches = 0
        self._hang_seconds = math.inf  # until a loop has been seen

    def is_due(self, now: float) -> bool:
        return now >= self._next_look

    def read(self, captures: Sequence[Capture], now: float) -> Reading:
        """`now` is from before the captures were fetched, so that their cost is known."""
        kernel = self._enough.kernel
        steady = [(each, found) for each in captures if (found := find_steady(each, kernel))]
        lacking = [self._lacking(*each) for each in steady]
        if lacking and min(lacking) <= 0:
            return Reading.ENOUGH
        if self._enough.may_hang and self._hangs(captures, [each for _, each in steady], now):
            return Reading.HUNG
        if (work := sum(map(_kinds_of_work, captures))) != self._work:
            self._work, self._last_news = work, now

        # A steady state that has begun gets its time, but one that keeps breaking off does not.
        patience = PATIENCE_SECONDS + (self._enough.seconds if lacking else 0)
        limit = LONGEST_START_UP_SECONDS + self._enough.seconds
        if now > min(self._last_news + patience, self._start + limit):
            return Reading.NEVER_STEADY

        pause = max(_LEAST_PAUSE_SECONDS, _PAUSE_PER_LOOK * (time.monotonic() - now))
        if lacking and self._enough == StopCondition(self._enough.seconds, kernel=kernel):
            pause = max(min(lacking), _LEAST_PAUSE_SECONDS)
        self._next_look = now + min(pause, _LONGEST_PAUSE_SECONDS)
        return Reading.GO_ON

    def _lacking(self, capture: Capture, steady: Steady) -> float:
        """The seconds still needed, at most."""
        enough, turns = self._enough, capture.turns
        begun = np.unique(
            turns["round"][(turns["start"] >= steady.start) & (turns["round"] != REST)]
        )
        counts = [
            (enough.rounds, len(begun) - 2),  # the first and the last are not whole
            (enough.frames, len(steady.edges) - 1),
            (enough.launches, launches_in([capture])),
        ]
        if any(wanted is not None and count >= wanted for wanted, count in counts):
            return 0
        if enough.may_hang and capture.full:  # it shows no more frames, though they go on
            return 0
        end = steady.end if enough.may_hang else capture.samples["time"][-1]
        return enough.seconds - float(end - steady.start) / 1e9

    def _hangs(self, captures: Sequence[Capture], steady: Sequence[Steady], now: float) -> bool:
        if steady:
            longest = max(float(np.diff(each.edges).max()) for each in steady) / 1e9
            self._hang_seconds = max(HANG_SECONDS, _HANG_FRAMES * longest)
        if (launches := launches_in(captures)) != self._launches:
            self._launches, self._last_launch = launches, now
        if self._hang_seconds == math.inf:
            return (
                now - max(self._start + self._enough.start_up_seconds, self._last_launch)
                > HANG_SECONDS
            )
        return now - self._last_launch > self._hang_seconds


def launches_in(captures: Sequence[Capture]) -> int:
    return sum(int(each.spans["kernels"].sum()) for each in captures)


def _kinds_of_work(capture: Capture) -> int:
    """A number that grows while a program starts up, and stands still once it idles or repeats."""
    return len(set(capture.tally_names)) + len(np.unique(capture.batches[["signature", "sizes"]]))
