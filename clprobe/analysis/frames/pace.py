"""Choosing the inferences that are frames: those of the loop that sets the pace.

That is the loop that runs most often, as a tracker does beside a detector that runs now and then.
The exception is a loop that another calls for, as a detector calls for a classifier once for each
thing that it finds. While the chosen loop is not running at all, another takes its place.
"""

import numpy as np

from clprobe.analysis.frames.start_up import is_chore
from clprobe.analysis.frames.work import (
    LEAST_REPEATS,
    MANY,
    NEARLY_ALWAYS,
    NO_LOOP,
    PAUSE,
    SLOW,
    Mask,
    Work,
    loops_in,
)
from clprobe.formats.capture.read import Records

_CLOCKLIKE = 0.25  # scatter of the intervals; work that comes at random has 1, and a clock has 0
_ERRATIC = 0.75
_MOST_CALLED = 30  # inferences of a called loop in a frame, on average; more are frames themselves
_SOMETIMES = 1 - NEARLY_ALWAYS


def frames_among(inferences: Records, work: Work) -> Mask:
    """`inferences` are in the order in which they finished."""
    is_frame, is_open = np.zeros(len(inferences), bool), inferences["loop"] != NO_LOOP
    for _ in range(MANY):
        if not is_open.any():
            break
        pace = pace_setter(inferences[is_open])
        loops = [
            each
            for each in loops_in(inferences[is_open])
            if _holds_the_same(each[0], pace[0], work) or _fills_in(each, pace, inferences)
        ]
        is_frame |= is_open & np.isin(inferences["loop"], [each["loop"][0] for each in loops])
        is_open &= ~is_frame
        is_open[is_open] = _in_stops(
            inferences["finish"][is_open], inferences["finish"][is_frame], pace
        )
    return is_frame


def pace_setter(inferences: Records) -> Records:
    """The inferences of the loop that sets the pace."""
    loops = loops_in(inferences)
    models = [each for each in loops if not is_chore(each) and len(each) > LEAST_REPEATS]
    loops = sorted(models or loops, key=lambda each: -each["kernels"].sum())
    most = max(map(len, loops))
    # Of loops that run about as often, the one with most launches.
    frequent = next(each for each in loops if len(each) + 1 >= NEARLY_ALWAYS * most)
    callers = (
        each for each in loops if each is not frequent and _calls_for(each, frequent, inferences)
    )
    return max(callers, key=len, default=frequent)


def _calls_for(caller: Records, called: Records, inferences: Records) -> bool:
    scatter = _scatter(caller["finish"])
    if len(caller) <= LEAST_REPEATS or scatter > _ERRATIC:
        return False
    between = np.diff(np.searchsorted(called["finish"], caller["finish"]))
    if not 0 < between.mean() <= _MOST_CALLED:
        return False
    # The loop that sets the pace runs in every frame, so a loop that is left out is not it.
    is_left_out = np.count_nonzero(between == 0) > max(_SOMETIMES * len(between), 1)
    leads = caller["finish"][0] < called["finish"][0] or scatter < _scatter(called["finish"])
    # A program that keeps time rests before each frame, and not within one.
    rests, hurries = (
        np.median(_rest(caller, inferences)),
        np.quantile(_rest(called, inferences), 1 - 1 / MANY),
    )
    keeps_time = scatter < _CLOCKLIKE and rests > max(PAUSE, SLOW * hurries)
    return bool((is_left_out and leads) or keeps_time)


def _fills_in(loop: Records, pace: Records, inferences: Records) -> bool:
    """Whether a program that keeps time runs this loop whenever it skips the other."""
    if any(np.quantile(_rest(each, inferences), _SOMETIMES) < PAUSE for each in (loop, pace)):
        return False
    both = np.sort(np.r_[loop["begin"], pace["begin"]])
    return _scatter(both) < min(_CLOCKLIKE, _scatter(pace["begin"]) / 2)


def _scatter(times: Records) -> float:
    """Of the intervals between these times. The longest are clipped, since hiccups cause them."""
    intervals = np.diff(times)
    if not len(intervals):
        return 0.0
    intervals = np.minimum(intervals, np.quantile(intervals, NEARLY_ALWAYS))
    return float(intervals.std() / max(intervals.mean(), 1))


def _rest(loop: Records, inferences: Records) -> Records:
    """The time before each of its inferences since any other finished."""
    before = np.maximum(np.searchsorted(inferences["finish"], loop["begin"], "right") - 1, 0)
    return np.asarray(loop["begin"] - inferences["finish"][before])


def _holds_the_same(inference: Records, pace: Records, work: Work) -> bool:
    """Two models that are launched with no wait between them make one inference that holds both."""
    if inference["loop"] == pace["loop"]:
        return True
    short, long = sorted([work.keys_of(inference), work.keys_of(pace)], key=len)
    size = len(short)
    if inference["queue"] != pace["queue"] or not 0 < size < len(long):
        return False
    begins = long[:size] == short and long[size] != short[-1]
    return begins or (long[-size:] == short and long[-size - 1] != short[0])


def _in_stops(times: Records, frames: Records, pace: Records) -> Mask:
    """Which of these times lie where the frames have stopped, among enough others."""
    period = np.median(np.diff(pace["finish"])) if len(pace) > 1 else 0
    if not len(times):
        return np.zeros(0, bool)
    # What the first and last frames call for comes just outside them, and is no stop.
    before, after = np.array([frames[0] - times[0], times[-1] - frames[-1]]) > 2 * period
    is_stop = np.r_[before, np.diff(frames) > MANY * period, after]
    gap = np.searchsorted(frames, times)
    return np.asarray(is_stop[gap] & (np.bincount(gap)[gap] > LEAST_REPEATS))
