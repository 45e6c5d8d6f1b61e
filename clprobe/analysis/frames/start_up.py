"""Telling the loops of start-up, such as tuning and warming up, from the loops that last.

Two models that run one after the other both count, so coming first is not enough. A loop that is
over before another begins only prepared for it if it is brief, or if it runs one kernel at a time.
"""

import numpy as np

from clprobe.analysis.frames.work import (
    FEW_KERNELS,
    LEAST_REPEATS,
    MANY,
    PAUSE,
    Mask,
    has,
    loops_in,
)
from clprobe.formats.capture.read import Records
from clprobe.formats.records import BatchFlag

_MANY_SIZES = 4  # a tuner tries at least this many local sizes


def is_tuning(inferences: Records) -> Mask:
    """The inferences of loops that time a kernel at many sizes, and look at no output."""
    return np.isin(
        inferences["loop"], [each["loop"][0] for each in loops_in(inferences) if _tunes(each)]
    )


def is_chore(loop: Records) -> bool:
    """Whether it runs one kernel at a time and reads nothing, as in tuning or loading weights."""
    return _is_one_kernel(loop) and MANY * has(loop, BatchFlag.OUTPUT).sum() < len(loop)


def end_of_preparation(inferences: Records) -> int:
    """When the last loop of start-up finished, or 0. `inferences` are in the order of finishing."""
    loops = loops_in(inferences)
    lasting = sorted((each for each in loops if not _tunes(each)), key=_launches, reverse=True)
    lasting = lasting[:MANY]  # keeps the time linear
    ends = [0, *map(_end_of_own_tuning, loops)]
    for loop in loops:
        end = int(loop["finish"][-1])
        successors = (other for other in lasting if _is_yet_to_come(other, end))
        # Setting up a second model while the first is at work is part of the steady state.
        is_midway = any(other is not loop and _has_worked(other, end) for other in lasting)
        if not is_midway and any(_prepares(loop, other) for other in successors):
            ends.append(end)
    return max(ends)


def _is_yet_to_come(loop: Records, time: int) -> bool:
    done = _count_until(loop, time)
    return done <= max(len(loop) / MANY, 1) and len(loop) - done >= LEAST_REPEATS


def _has_worked(loop: Records, time: int) -> bool:
    is_model = has(loop, BatchFlag.OUTPUT).any() and not is_chore(loop)
    return bool(is_model) and _count_until(loop, time) >= MANY and not _is_yet_to_come(loop, time)


def _prepares(loop: Records, successor: Records) -> bool:
    """Whether a loop that is over before its successor begins only prepared for it."""
    launches, later = _launches(loop), _launches(successor)
    is_brief = (len(loop) < MANY or launches <= later / len(successor)) and launches < later / 2
    # Converting weights takes one launch for each layer. A model's passes are far more than that.
    converts = is_chore(loop) and launches == loop["batches"].sum() < MANY * later
    times_sizes = _sizes(loop) > 1 and not has(loop, BatchFlag.OUTPUT).any()
    tunes = loop["unmixed"].all() and (times_sizes or _drops_sizes(loop))
    return bool(is_brief or tunes or (converts and not is_chore(successor)))


def _drops_sizes(loop: Records) -> bool:
    """Each size is tried and dropped, whereas the sizes of a changing input come back."""
    return _sizes(loop) >= max(_MANY_SIZES, np.count_nonzero(np.diff(loop["sizes"])) / 2)


def _tunes(loop: Records) -> bool:
    rests = np.median(loop["begin"][1:] - loop["finish"][:-1]) >= PAUSE
    tries = is_chore(loop) and _sizes(loop) >= _MANY_SIZES
    return bool(tries and not rests and not _end_of_own_tuning(loop))


def _end_of_own_tuning(loop: Records) -> int:
    """A program of one kernel tunes it, and then runs it at the size that won for longer."""
    changes = np.flatnonzero(np.diff(loop["sizes"] + has(loop, BatchFlag.OUTPUT))) + 1
    if not len(changes) or not _is_one_kernel(loop):
        return 0
    trials, settled = np.split(loop, changes[-1:])
    outlasts_trials = len(settled) > LEAST_REPEATS * len(trials) / len(changes)
    return int(trials["finish"][-1]) if _drops_sizes(trials) and outlasts_trials else 0


def _is_one_kernel(loop: Records) -> bool:
    """Whether each batch is one kernel, launched once or a few times."""
    return bool(loop["unmixed"].all() and _launches(loop) <= FEW_KERNELS * loop["batches"].sum())


def _count_until(loop: Records, time: int) -> int:
    return int(np.searchsorted(loop["finish"], time, "right"))


def _launches(loop: Records) -> int:
    return int(loop["kernels"].sum())


def _sizes(loop: Records) -> int:
    return len(np.unique(loop["sizes"]))
