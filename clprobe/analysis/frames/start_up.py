"""Telling the loops of start-up, such as tuning and warming up, from the loops that last.

A loop that ends before another takes over may be either. Two models that run one after the other
both count, so start-up must show itself by more than coming first.
"""

import numpy as np

from clprobe.analysis.frames.work import FEW_KERNELS, LEAST_RUNS, PAUSE, Mask, has, loops_in
from clprobe.formats.capture.read import Records
from clprobe.formats.records import BatchFlag

_MANY_SIZES = 4  # a tuner tries at least this many local sizes
_FEW_RUNS = 10  # a warm-up has fewer
_SELDOM = 0.1
_MOST_SUCCESSORS = 16  # only this many loops, the heaviest, are tried as the one that takes over


def is_tuning(runs: Records) -> Mask:
    """The runs of loops that time a kernel at many sizes, and look at no output."""
    return np.isin(runs["loop"], [each["loop"][0] for each in loops_in(runs) if _tunes(each)])


def is_chore(loop: Records) -> bool:
    """Whether it runs one kernel at a time and reads nothing, as in tuning or loading weights."""
    return _is_one_kernel(loop) and _share_with_output(loop) < _SELDOM


def end_of_preparation(runs: Records) -> int:
    """When the last loop of start-up finished, or 0. `runs` are in the order of finishing."""
    loops = loops_in(runs)
    lasting = sorted((each for each in loops if not _tunes(each)), key=_launches, reverse=True)
    lasting = lasting[:_MOST_SUCCESSORS]
    ends = [0, *map(_end_of_own_tuning, loops)]
    for loop in loops:
        end = int(loop["finish"][-1])
        successors = (other for other in lasting if _is_yet_to_come(other, end))
        # Setting up a second model while the first is at work is part of the steady state.
        is_midway = any(other is not loop and _has_worked(other, end) for other in lasting)
        if not is_midway and any(_prepares(loop, other) for other in successors):
            ends.append(end)
    return max(ends)


def _share_with_output(loop: Records) -> float:
    return float(has(loop, BatchFlag.OUTPUT).mean())


def _is_yet_to_come(loop: Records, time: int) -> bool:
    done = _runs_until(loop, time)
    return done <= max(_SELDOM * len(loop), 1) and len(loop) - done >= LEAST_RUNS


def _has_worked(loop: Records, time: int) -> bool:
    is_model = _share_with_output(loop) > 0.5
    return is_model and _runs_until(loop, time) >= _FEW_RUNS and not _is_yet_to_come(loop, time)


def _prepares(loop: Records, successor: Records) -> bool:
    """Whether a loop that is over before its successor begins only prepared for it."""
    signs = _is_warm_up, _is_part_of_first_run, _loads_weights, _tries_sizes, _is_timed
    return _tunes(loop) or any(sign(loop, successor) for sign in signs)


def _is_warm_up(loop: Records, successor: Records) -> bool:
    return len(loop) < _FEW_RUNS and 2 * _launches(loop) < _launches(successor)


def _is_part_of_first_run(loop: Records, successor: Records) -> bool:
    """A first run that follows other work with no output between them is left in its batches."""
    usual = _launches(successor) / len(successor)
    return _launches(loop) <= usual and not has(loop, BatchFlag.OUTPUT).any()


def _loads_weights(loop: Records, successor: Records) -> bool:
    """A kernel that converts weights runs once for each layer, and a wait follows each launch."""
    is_single = _launches(loop) == loop["batches"].sum()
    is_minor = len(loop) < _FEW_RUNS * len(successor) or _sizes(loop) > 1
    return is_chore(loop) and is_single and is_minor and not is_chore(successor)


def _tries_sizes(loop: Records, _: Records) -> bool:
    """Each size is tried and dropped, whereas the sizes of a changing input come back."""
    changes = np.count_nonzero(np.diff(loop["sizes"]))
    return _is_one_kernel(loop) and _sizes(loop) >= max(_MANY_SIZES, int(changes) // 2 + 1)


def _is_timed(loop: Records, successor: Records) -> bool:
    """A tuner reads its times from a queue with profiling, which the real work does without."""
    profiled, still = (has(each, BatchFlag.PROFILED) for each in (loop, successor))
    return bool(loop["unmixed"].all() and _sizes(loop) > 1 and profiled.all() and not still.any())


def _tunes(loop: Records) -> bool:
    rests = np.median(loop["begin"][1:] - loop["finish"][:-1]) >= PAUSE
    tries = is_chore(loop) and _sizes(loop) >= _MANY_SIZES
    return bool(tries and not rests and not _end_of_own_tuning(loop))


def _end_of_own_tuning(loop: Records) -> int:
    """A program of one kernel tunes it and then runs that same kernel, at the size that won."""
    outputs = has(loop, BatchFlag.OUTPUT)
    changes = np.flatnonzero(np.diff(loop["sizes"] + outputs)) + 1
    if not len(changes) or not _is_one_kernel(loop):
        return 0
    trials, settled = np.split(loop, changes[-1:])
    if len(settled) < _FEW_RUNS // 2 or len(changes) > 2 * _sizes(trials):
        return 0
    reads_now = outputs[-1] and not outputs[: len(trials)].any()
    outlasts_trials = len(settled) >= LEAST_RUNS * len(trials) / len(changes)
    has_settled = _sizes(trials) >= _MANY_SIZES and outlasts_trials
    return int(trials["finish"][-1]) if reads_now or has_settled else 0


def _is_one_kernel(loop: Records) -> bool:
    """Whether each batch is one kernel, launched once or a few times."""
    return bool(loop["unmixed"].all() and _launches(loop) <= FEW_KERNELS * loop["batches"].sum())


def _runs_until(loop: Records, time: int) -> int:
    return int(np.searchsorted(loop["finish"], time, "right"))


def _launches(loop: Records) -> int:
    return int(loop["kernels"].sum())


def _sizes(loop: Records) -> int:
    return len(np.unique(loop["sizes"]))
