"""The program under test: starting it many times, and telling a cure's harm from its habits."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from clprobe.errors import ClprobeError
from clprobe.experiment.restarts import why_failed
from clprobe.record.starts import Start, Tracer
from clprobe.record.supervisor import End
from clprobe.record.timer import StopCondition, launches_in
from clprobe.strategies.strategy import ORIGINAL

_FURTHER = 1.2  # a control goes this much beyond the start that failed
_SLOWER_START = 2  # times a whole start that went well


class SignalledError(KeyboardInterrupt):
    """The user has ended a start."""

    def __init__(self, start: Start) -> None:
        super().__init__()
        self.start = start


@dataclass
class Subject:
    tracer: Tracer
    command: Sequence[str]
    longest_seconds: float  # of a start's steady state
    usual_code: int = 0  # with which the program ends when nothing is changed
    pauses: bool = False  # by itself, for so long that it would look like a hang
    start_up_seconds: float = math.inf  # the most that it should take, once that has been seen
    ended_early: bool = False  # some start was ended because it had shown enough

    def start(
        self,
        strategies: Sequence[str],
        enough: StopCondition,
        purpose: str = "",
        settings: Mapping[str, str] | None = None,
    ) -> Start:
        """A start that went as the program usually does counts as a success, whatever its code."""
        what = ", ".join([*strategies, *filter(None, [purpose])])
        self.tracer.progress(f"Start {self.tracer.starts + 1}: {what}", None)
        seconds = min(enough.seconds, self.longest_seconds)
        enough = replace(
            enough,
            seconds=seconds,
            may_hang=not self.pauses,
            start_up_seconds=self.start_up_seconds,
        )
        began = time.monotonic()
        start = self.tracer.start(self.command, strategies, enough, settings=settings)
        if start.ending.why is End.SIGNALLED:
            raise SignalledError(start)
        self.ended_early |= start.ending.why is End.ENOUGH
        if self.start_up_seconds == math.inf and is_sound(start):
            self.start_up_seconds = _SLOWER_START * (time.monotonic() - began)
        return self.excused(start)

    def excused(self, start: Start) -> Start:
        if not has_frames(start) or not 0 != start.ending.code == self.usual_code:
            return start
        result, ending = replace(start.result, complete=True), replace(start.ending, code=0)
        return replace(start, result=result, ending=ending)

    def control(self, strategy: str, failed: Start) -> Start:
        """One strategy alone, for a little longer than a start lasted before it failed."""
        launches = round(_FURTHER * launches_in(failed.captures))
        enough = StopCondition(self.longest_seconds, launches=max(launches, 1))
        return self.start([strategy], enough, "to see why the program failed")

    def learn_habits(self, failed: Start) -> Start:
        """Runs it with no cure. What it does then is its own way, and no cure's fault."""
        alone = self.control(ORIGINAL, failed)
        self.usual_code = alone.ending.code or self.usual_code
        self.pauses |= alone.ending.why is End.HUNG
        return alone


def has_frames(start: Start) -> bool:
    return any(case.frames for case in start.result.cases)


def is_sound(start: Start) -> bool:
    return has_frames(start) and not why_failed(start)


def what_went_wrong(start: Start) -> str:
    """A clause that follows "the program"."""
    return why_failed(start) or "ran no loop of frames"


def cannot_restart(start: Start) -> ClprobeError:
    return ClprobeError(
        f"Started again with no cure, the program {what_went_wrong(start)}. If it can be started "
        "only once, list the strategies in --strategy yourself."
    )
