"""Dividing the steady state into windows, each under one strategy and in one round.

A window is a whole number of frames, so that figures a frame do not depend on where it is cut.
"""

from itertools import pairwise

import numpy as np

from clprobe.analysis.attribution.after_effects import REST, after_effects_in
from clprobe.analysis.attribution.usage import WINDOW, cut
from clprobe.analysis.frames.steady import Steady
from clprobe.analysis.frames.work import Mask, finishes, groups
from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.formats.records import Flag

_MOST_ROUNDS = 20  # of a single strategy. Longer rounds are more nearly independent.
_LEAST_FRAMES = 5  # in such a round, where that leaves two rounds
_LONG_REST = 2  # periods without any work: what comes after it is a new burst of frames
_MOSTLY = 2 / 3
_INTERRUPTION = 10  # times the length of a slow frame
_LEAST_INTERRUPTION = 100_000_000  # nanoseconds; the scheduler causes shorter ones


def windows_of_stretches(steady: Steady) -> Records:
    """For a single strategy. Its rounds are stretches of time, which give `compare` an interval."""
    edges = _between_bursts(steady, _MOST_ROUNDS / 2)
    count = np.clip((len(steady.edges) - 1) // _LEAST_FRAMES, 2, _MOST_ROUNDS)
    rounds = np.arange(len(edges) - 1) * count // (len(edges) - 1)
    rows = [
        (*piece, 0, int(rounds[each[0]]))
        for each in groups(rounds)
        for piece in cut(edges[each[0]], edges[each[-1] + 1], edges)
    ]
    return np.array(rows, WINDOW)


def windows_of_turns(capture: Capture, steady: Steady) -> tuple[Records, Records]:
    """The strategies' windows, and the interruptions, which are in none of them.

    Rests have no window, and nor have turns that paid for another strategy's after-effect.
    An interruption is a long stretch without work on the device, in which the program idles or
    loads a model. Whose turn it falls into is luck.
    """
    if len(capture.values("variant")) < 2 or not len(capture.turns):
        return np.zeros(0, WINDOW), np.zeros(0, WINDOW)
    turns = np.sort(capture.turns, order="start")
    count = np.count_nonzero(steady.holds(turns["start"]) & (turns["round"] != REST))
    edges = _between_bursts(steady, count / 2)
    turn = turn_of_frames(edges, steady.loops.work.batches, turns["start"])
    after_effects = after_effects_in(capture, steady)
    turn[((turns["round"] == REST) | ~after_effects.is_fair)[turn]] = -1
    turn[_is_learning(edges, turn, turns, capture.spans)] = -1
    interruptions = _interruptions(steady, edges)
    turn[np.searchsorted(edges, interruptions["end"]) - 1] = -1

    bounds = np.flatnonzero(np.diff(turn, prepend=-1, append=-1))
    rows = [
        (*piece, *turns[["variant", "round"]][turn[first]].item())
        for first, stop in pairwise(bounds)
        if turn[first] >= 0
        for piece in cut(edges[first], edges[stop], edges)
    ]
    interrupted = np.maximum(np.searchsorted(turns["start"], interruptions["start"]) - 1, 0)
    return np.array(rows, WINDOW), interruptions[after_effects.is_quiet[interrupted]]


def turn_of_frames(edges: Integers, batches: Records, starts: Integers) -> Integers:
    """For each frame between the edges, the turn that it counts for, or -1.

    A frame counts if all the work under way in it belongs to one turn, and it is not the first such
    frame: that is the lead-in, in which the driver still shows the strategy before.
    """

    def turn_at(times: Integers) -> Integers:
        return np.maximum(np.searchsorted(starts, times) - 1, 0)

    batches = batches[np.argsort(finishes(batches), kind="stable")]
    begins, ends = batches["begin"], batches["end"]
    finished = np.searchsorted(finishes(batches), edges, "right")
    # At each edge: the earliest turn of the work still to finish, and the latest to have seen any.
    oldest = turn_at(np.minimum.accumulate(np.r_[begins, edges[-1]][::-1])[::-1][finished])
    # A turn may begin between a non-blocking read and the wait for it, so finishing is a move too.
    moves = np.sort(np.r_[0, begins, ends, finishes(batches)])
    newest = turn_at(moves[np.searchsorted(moves, edges, "right") - 1])
    counts = (oldest[:-1] == newest[1:]) & (newest[:-1] == newest[1:])
    turn = np.where(counts, newest[1:], -1)

    # A turn that is too short for that keeps the frames that were mostly its own.
    has_frames = set(turn.tolist())
    for frame in np.flatnonzero(~counts):
        if len(own := turn_at(ends[finished[frame] : finished[frame + 1]])):
            usual = int(np.sort(own)[len(own) // 2])
            if usual not in has_frames and np.mean(own == usual) >= _MOSTLY:
                turn[frame] = usual
    return turn


def _is_learning(edges: Integers, turn: Integers, turns: Records, spans: Records) -> Mask:
    """The frames of a turn up to the last in which it made a recording.

    A strategy that goes on recording in most of its later turns has that as a cost.
    """
    learned = spans["end"][spans["flags"] & Flag.LEARNED.value > 0]
    last = np.zeros(len(turns), np.int64)
    np.maximum.at(last, np.maximum(np.searchsorted(turns["start"], learned) - 1, 0), learned)
    measured = np.unique(turn[turn >= 0])
    for own in groups(turns["variant"][measured]):
        later = measured[own[1:]]
        if np.count_nonzero(last[later]) > len(later) / 2:
            last[later] = 0
    return np.asarray((turn >= 0) & (edges[:-1] < last[turn]))


def _interruptions(steady: Steady, edges: Integers) -> Records:
    starts = np.unique(steady.loops.inferences["finish"])
    ends = _next_begins(steady, starts)
    least = max(_INTERRUPTION * np.percentile(np.diff(edges), 75), _LEAST_INTERRUPTION)
    pairs = np.c_[starts, ends][(ends - starts > least) & (starts >= steady.start)]
    return np.array([(*pair, 0, 0) for pair in pairs], WINDOW)


def _next_begins(steady: Steady, times: Integers) -> Integers:
    """When the first work that was unfinished at each time began, or the steady state ended."""
    inferences = steady.loops.inferences
    begins = np.minimum.accumulate(np.r_[inferences["begin"], steady.end][::-1])[::-1]
    return np.asarray(begins[np.searchsorted(inferences["finish"], times, "right")])


def _between_bursts(steady: Steady, least: float) -> Integers:
    """The frames' edges; or if frames come in bursts, and there are enough, only the bursts' ends.

    Threads that wake together finish their frames together. A window that held a burst but not the
    rest after it would show a load that the program never has.
    """
    edges = np.unique(steady.edges)
    rests = _next_begins(steady, edges) - edges
    length = steady.end - steady.start
    is_long = rests > _LONG_REST * length / (len(steady.edges) - 1)
    if rests[is_long].sum() < length / 2 or np.count_nonzero(is_long) < least:
        return edges
    is_long[[0, -1]] = True
    return edges[is_long]
