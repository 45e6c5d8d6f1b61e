"""Naming the cure that was on when a program crashed or hung."""

from dataclasses import replace

import numpy as np

from clprobe.analysis.attribution.after_effects import REST
from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.comparison.judge import judge
from clprobe.experiment.restarts import CRASHES, exited_with
from clprobe.findings import trust
from clprobe.formats.capture.read import Capture
from clprobe.formats.capture.unfinished import unfinished_call
from clprobe.record.starts import NEVER_STEADY, Start
from clprobe.record.supervisor import End
from clprobe.record.timer import launches_in
from clprobe.result import Result, Skipped
from clprobe.strategies.cures import includes, parts_of

# A call hangs when nothing has been launched for this long, and for so many frames. Building a
# program may take any time.
_LEAST_HANG_MS, _HANG_FRAMES = 500, 5


def cure_in_force(start: Start) -> str | None:
    """The strategy of the last turn, in the busiest process. None if that turn had no cure."""
    capture = max(start.captures, key=lambda each: launches_in([each]), default=None)
    if capture is None or not len(capture.turns):
        return None
    last = np.sort(capture.turns, order="start")[-1]
    name = "" if last["round"] == REST else capture.values("variant")[last["variant"]]
    return name if name and parts_of(name) else None


def with_blame(start: Start) -> Result | None:
    """A single start's result, if the program failed under a cure. That cure cannot win then.

    One start cannot show that the cure is the cause, so the verdict names the command that can.
    """
    if not (harm := harm_in(start)) or not (suspect := cure_in_force(start)):
        return None
    result, failure = start.result, f"was on when the program {harm}"
    cases = [
        replace(case, failure=failure if case.name == suspect else f"includes {suspect}")
        if includes(case.name, suspect)
        else case
        for case in result.cases
    ]
    skipped = [each for each in result.skipped if each.name != suspect]
    if all(case.name != suspect for case in cases):
        skipped.append(Skipped(suspect, trust.HARM + harm))
    notes = [note for note in result.notes if note != NEVER_STEADY]
    return judge(replace(result, complete=False, cases=cases, skipped=skipped, notes=notes))


def harm_in(start: Start) -> str | None:
    """A clause that follows "the program", if it crashed or hung."""
    if start.ending.code in CRASHES:
        return exited_with(start.ending.code)
    return "hung" if has_hung(start) else None


def has_hung(start: Start) -> bool:
    """Whether the program had to be ended while it stood still inside an OpenCL call."""
    period_ms = max((case.period_ms for case in start.result.cases if case.frames), default=0)
    least = max(_LEAST_HANG_MS, _HANG_FRAMES * period_ms) * MS

    def is_stuck(capture: Capture) -> bool:
        if not (call := unfinished_call(capture)) or not len(capture.samples):
            return False
        function, since = call
        still_since = capture.batches["begin"].max(initial=since)
        return "Program" not in function and bool(capture.samples["time"][-1] - still_since > least)

    return start.ending.why is not End.BY_ITSELF and any(map(is_stuck, start.captures))
