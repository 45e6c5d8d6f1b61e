"""Telling the loops of start-up, such as tuning and warming up, from the loops that last.

A loop that ends before another takes over may be either. Two models that run one after the other
both count, so start-up must show itself by more than coming first.
"""

import numpy as np

from clprobe.analysis.loops.join import FEW_KERNELS
from clprobe.analysis.loops.work import LEAST_RUNS, NO_LOOP, Mask, groups, has
from clprobe.capture.read import Records
from clprobe.capture.records import BatchFlag

_MANY_SIZES = 4  # a tuner tries at least this many local sizes
_FEW_RUNS = 10  # a warm-up has fewer
_EARLY = 0.1  # a loop has not yet taken over while no more than this share of its runs is done
_MOST_SUCCESSORS = 16  # only this many loops, the heaviest, are tried as the one that takes over


def loops_in(runs: Records) -> list[Records]:
    """The runs of each loop."""
    members = (runs[places] for places in groups(runs["loop"]))
    return [each for each in members if each["loop"][0] != NO_LOOP]


def is_tuning(runs: Records) -> Mask:
    """The runs of loops that try one size after another, and look at no output."""
    tuners = [each["loop"][0] for each in loops_in(runs) if _tunes(each)]
    return np.isin(runs["loop"], tuners)


def is_steps(loop: Records) -> bool:
    """Whether it waits after every kernel or so, and hardly ever reads an output."""
    small = loop["kernels"].sum() <= FEW_KERNELS * loop["batches"].sum()
    return bool(small and has(loop, BatchFlag.OUTPUT).mean() < _EARLY)


def end_of_preparation(runs: Records) -> int:
    """When the last loop of start-up finished, or 0. `runs` are in the order of finishing."""
    loops = loops_in(runs)
    ends = [0, *(_end_of_own_tuning(each) for each in loops)]
    lasting = sorted((each for each in loops if not _tunes(each)), key=_launches, reverse=True)
    for loop in loops:
        end = int(loop["finish"][-1])
        has_begun = [_has_begun(other, end) for other in lasting[:_MOST_SUCCESSORS]]
        pairs = list(zip(lasting, has_begun, strict=False))
        successors = [other for other, begun in pairs if not begun]
        # Setting up a second model while the first is at work is part of the steady state.
        is_midway = any(begun and _is_at_work(other, loop) for other, begun in pairs)
        if not is_midway and any(_prepares(loop, other) for other in successors):
            ends.append(end)
    return max(ends)


def _launches(loop: Records) -> int:
    return int(loop["kernels"].sum())


def _sizes(loop: Records) -> int:
    return len(np.unique(loop["sizes"]))


def _tunes(loop: Records) -> bool:
    return is_steps(loop) and _sizes(loop) >= _MANY_SIZES and not _end_of_own_tuning(loop)


def _has_begun(loop: Records, time: int) -> bool:
    done = int(np.searchsorted(loop["finish"], time, "right"))
    return done > max(_EARLY * len(loop), 1) or len(loop) - done < LEAST_RUNS


def _is_at_work(other: Records, loop: Records) -> bool:
    """Whether another loop had done real work by the time that this one ended."""
    done = np.searchsorted(other["finish"], loop["finish"][-1], "right")
    return bool(
        other is not loop and done >= _FEW_RUNS and has(other, BatchFlag.OUTPUT).mean() > 0.5
    )


def _prepares(loop: Records, successor: Records) -> bool:
    """Whether a loop that is over before its successor begins only prepared for it."""
    period = np.median(np.diff(successor["finish"]))
    is_brief = len(loop) < min(_FEW_RUNS, len(successor) + 1) or (
        loop["finish"][-1] - loop["begin"][0] < period and not has(loop, BatchFlag.OUTPUT).any()
    )
    is_profiled = (
        has(loop, BatchFlag.PROFILED).all() and not has(successor, BatchFlag.PROFILED).any()
    )
    only_times = is_steps(loop) and (
        _sizes(loop) > 1 or (not is_steps(successor) and len(loop) < _FEW_RUNS * len(successor))
    )
    # Each size is tried a few times and dropped, while those of a changing input come back.
    tries_sizes = _sizes(loop) >= _MANY_SIZES and loop["kernels"].max() <= _FEW_RUNS and (
        np.count_nonzero(np.diff(loop["sizes"])) < 2 * _sizes(loop)
    )  # fmt: skip
    return bool(is_brief or is_profiled or only_times or tries_sizes)


def _end_of_own_tuning(loop: Records) -> int:
    """A program of one kernel tunes and then runs that same kernel, at the size that won."""
    versions = loop["sizes"] + has(loop, BatchFlag.OUTPUT)
    changes = np.flatnonzero(np.diff(versions)) + 1
    if not len(changes):
        return 0
    trials, settled = loop[: changes[-1]], loop[changes[-1] :]
    if len(settled) < _FEW_RUNS // 2 or len(changes) > 2 * _sizes(trials):
        return 0
    lasts = len(settled) >= LEAST_RUNS * len(trials) / len(changes)
    reads_now = has(settled, BatchFlag.OUTPUT).all() and not has(trials, BatchFlag.OUTPUT).any()
    has_tried_many = _sizes(trials) >= _MANY_SIZES and trials["kernels"].max() <= _FEW_RUNS
    return int(trials["finish"][-1]) if reads_now or (lasts and has_tried_many) else 0
