"""The background: the part of a load that runs whatever the frame rate.

The threads that call OpenCL spend their CPU on frames. The program's other threads, its helpers,
may work for the frames or keep a clock of their own. Cases at different frame rates show which.
At a single rate it is judged from how often each helper wakes.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from statistics import linear_regression

import numpy as np

from clprobe.analysis.clocks import Floats
from clprobe.result import Case, Thread
from clprobe.strategies.strategy import SLEEPING_WAITS

_LEAST_PERIOD_MS = 1e-6
_DIFFERENT_RATES = 1.15  # a ratio; closer rates show nothing but noise
_ALIKE = 1.15  # a ratio, for the helpers of two different programs
_WAKES = (1, 2, 3)  # a helper that works for the frames wakes this often in each,
_WAKES_TOLERANCE = 0.07  # give or take this
_SPINNING = 50  # percent of one core


def with_background(cases: Sequence[Case], same_program: bool) -> list[Case]:
    """Fills in `background_pct`. A case without frames has none."""
    framed = [case for case in cases if has_rate(case)]
    measured = measured_background(framed, same_program)
    helpers = iter(measured or map(_out_of_step, framed))
    peers = framed if measured and same_program else []
    return [with_helpers(case, next(helpers), peers) if has_rate(case) else case for case in cases]


def has_rate(case: Case) -> bool:
    return case.frames > 0 and case.period_ms > _LEAST_PERIOD_MS and not case.failure


def measured_background(cases: Sequence[Case], same_program: bool) -> list[float] | None:
    """That of each case's helpers, if the cases' frame rates differ enough to show it."""
    rates = np.array([1000 / case.period_ms for case in cases])
    if not len(rates) or rates.max() < _DIFFERENT_RATES * rates.min():
        return None
    loads = np.array([_load(_helpers(case), case) for case in cases])
    if same_program:  # no cure changes what the helpers do, so one line fits all the cases
        at_no_frames = linear_regression((rates / rates.max()).tolist(), loads.tolist()).intercept
        return [float(np.clip(at_no_frames, 0, loads[rates.argmin()]))] * len(cases)
    # Different programs may have different helpers, so only a match says anything.
    a_second, a_frame = _spread(loads), _spread(loads / rates)
    if min(a_second, a_frame) > _ALIKE:
        return None
    return list(map(float, loads * (a_second < a_frame)))


def with_helpers(case: Case, helpers_pct: float, peers: Sequence[Case] = ()) -> Case:
    """The case, given the background among its helpers."""
    whole = min(helpers_pct + spinning_pct(case, peers), case.load.avg.single_core_pct)
    return replace(case, background_pct=whole)


def spinning_pct(case: Case, peers: Sequence[Case] = ()) -> float:
    """The load of the driver's threads that never sleep, even when they have run out of work.

    `peers` are the same program's cases, if they have different frame rates.
    """
    return _load([each for each in _busy_drivers(case) if _spins(each, case, peers)], case)


def _spins(thread: Thread, case: Case, peers: Sequence[Case]) -> bool:
    def awake(of: Case) -> float:
        namesakes = (each for each in of.threads if each.name == thread.name)
        return sum(each.cpu_ms + (each.ready_ms or 0) for each in namesakes) / of.period_ms

    if thread.sleeps is None:  # the trace was too short to count them
        return bool(peers) and _spread(np.array([*map(awake, peers)])) <= _ALIKE
    # An overloaded thread never sleeps either, but a cure that speeds the frames up relieves it.
    # Another wait can end a true spin, so that shows nothing.
    alike = (peer for peer in peers if _waits_of(peer) == _waits_of(case))
    from_fastest = sorted(alike, key=lambda peer: peer.period_ms)
    is_relieved = any(_ALIKE * awake(a) < awake(b) for a, b in combinations(from_fastest, 2))
    return thread.sleeps < 1 / 2 and not is_relieved


def _waits_of(case: Case) -> set[str]:
    return set(case.name.split("+")).intersection(SLEEPING_WAITS)


def _busy_drivers(case: Case) -> list[Thread]:
    """None count where frames overlap, since the driver then always has work."""
    runs_dry = case.waits_per_frame >= 1 / 2 and case.frame_ms.mean < _ALIKE * case.period_ms
    drivers = (thread for thread in case.threads if thread.role == "driver" and runs_dry)
    return [thread for thread in drivers if _load([thread], case) >= _SPINNING]


def asleep_ms(case: Case) -> float:
    """How long the threads that call OpenCL sleep in their own code, in a frame."""
    own_work_ms = case.cpu_ms.app - sum(thread.cpu_ms for thread in _helpers(case))
    return case.wall_ms.get("app", 0.0) - own_work_ms


def _out_of_step(case: Case) -> float:
    """The load of the helpers that do not wake with the frames, alone or together as a pool."""
    asleep = asleep_ms(case)
    others = [thread for thread in _helpers(case) if not _is_in_step([thread], asleep)]
    return 0.0 if _is_in_step(others, asleep) else _load(others, case)


def _is_in_step(threads: Sequence[Thread], callers_sleep_ms: float) -> bool:
    cpu_ms = sum(thread.cpu_ms for thread in threads)
    if all(thread.sleeps is None for thread in threads):
        return math.isclose(cpu_ms, callers_sleep_ms, rel_tol=_ALIKE - 1)
    wakes = sum(thread.sleeps or 0 for thread in threads)
    # A helper that is handed its work under a lock may sleep once more, for that lock.
    may_be_awaited = _ALIKE * callers_sleep_ms >= cpu_ms
    is_whole = any(abs(wakes - each) <= _WAKES_TOLERANCE for each in _WAKES)
    return is_whole or (may_be_awaited and 1 < wakes < 2)


def _helpers(case: Case) -> list[Thread]:
    return [thread for thread in case.threads if thread.role == "app"]


def _load(threads: Sequence[Thread], case: Case) -> float:
    return 100 * sum(thread.cpu_ms for thread in threads) / case.period_ms


def _spread(values: Floats) -> float:
    return float(values.max() / values.min()) if values.min() > 0 else np.inf
