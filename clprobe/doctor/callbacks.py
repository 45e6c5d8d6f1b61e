"""How late the driver's callbacks come, and what they cost afterwards.

Some drivers start a thread for callbacks that goes on spinning when no callback is due. So the
agent idles before its first callback and after its last, and the two are compared.
"""

from dataclasses import replace

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.clocks import in_windows
from clprobe.doctor.character import large_model
from clprobe.doctor.device_under_test import DeviceUnderTest, Failure, what_stopped
from clprobe.formats.capture.read import Capture
from clprobe.formats.checkup import Callbacks
from clprobe.formats.records import Phase
from clprobe.plan.plan import SLOTS, Op, Routine, Step, Turn
from clprobe.plan.schedule import Schedule
from clprobe.words import milliseconds

_FRAMES = 5
_IDLE_US, _IDLE_TURNS = 20_000, 15  # each turn; and how many follow the last callback
_BUSY = 0.1  # of a core, above what the idle process took before
_TOO_LATE_MS = 40
_TIMING = (
    Step(Op.MARK, Phase.ENQUEUE),
    Step(Op.WATCH_CALLBACK, Phase.WAIT),
    Step(Op.AWAIT_CALLBACK, Phase.APP),  # alone in its phase
    Step(Op.FINISH, Phase.WAIT),
)


def measurement(tested: DeviceUnderTest) -> Callbacks | str:
    """The figures, or else why there are none."""
    schedule = Schedule(rounds=0, frames=1, passes=False)
    plan = tested.plan(tested.once(large_model), ["finish"], schedule)
    timing = replace(plan.routines[0], name="callback", collect=(_TIMING,) * SLOTS)
    idling = Routine("idling", "idle", ((),) * SLOTS, period_us=_IDLE_US)
    timed, idle = len(plan.routines), Turn(len(plan.routines) + 1, 0, 1, 1)
    turns = (*plan.turns, idle, idle, Turn(timed, 0, 0, _FRAMES), *[idle] * _IDLE_TURNS)
    plan = replace(plan, routines=(*plan.routines, timing, idling), turns=turns)
    outcome = tested.run(plan, compiles=True)
    return what_stopped(outcome) if outcome.problem else figures(outcome.capture, timed)


def figures(capture: Capture, timed: int) -> Callbacks:
    """`timed` is the routine with callbacks. Idle turns come just before its turn, and after it."""
    frames, turns = capture.spans[capture.spans["variant"] == timed], capture.blocks
    lengths = turns["end"] - turns["start"]
    loads = in_windows((capture.samples["time"], capture.samples["process_cpu"]), turns)
    loads /= np.maximum(lengths, 1)
    place = int(np.flatnonzero(turns["variant"] == timed)[0])
    # A runtime may spin for a moment after any work, so each turn is held against its like.
    before = np.r_[loads[place - 2], np.full(len(turns) - place - 2, loads[place - 1])]
    extra = loads[place + 1 :] - before
    busy = int(np.argmin(np.r_[extra > _BUSY, False]))
    return Callbacks(
        late_ms=float(np.median(frames["wall"][:, Phase.APP]) / MS),
        afterwards_pct=float(100 * np.median(extra[:busy])) if busy else 0.0,
        afterwards_ms=float((turns["end"][place + busy] - turns["end"][place]) / MS),
        ended=busy < len(extra),
    )


def require_in_time(tested: DeviceUnderTest, next_step: str) -> None:
    if isinstance(found := tested.once(measurement), str):
        raise Failure(found, next_step)
    if found.late_ms > _TOO_LATE_MS:
        late = milliseconds(found.late_ms)
        raise Failure(f"Callbacks come late or never: clprobe waited {late} for each.", next_step)
