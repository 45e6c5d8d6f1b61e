"""Whether a batch found the driver's queue full, from what each of its launches cost.

A queue has room for some launches, and those cost only their own work. Once it is full, launches
wait for the device, each of them or every few. So the cost steps up in mid-batch, and stays up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clprobe.analysis.attribution.waits.ledger import nearest
from clprobe.analysis.clocks import Floats
from clprobe.analysis.frames.work import groups
from clprobe.formats.capture.read import Integers, LaunchCosts, Records
from clprobe.formats.records import LaunchFlag

_SEVERAL_TIMES = 2.5
_JITTER = 3_000  # nanoseconds that cold caches add to a launch, however cheap
_SURELY_NOT_WORK = 2_000_000  # nanoseconds; a driver submits or allocates in less
_NEIGHBOURS = 5  # samples of one batch, most of which must agree
_LONG = 32  # launches


@dataclass(frozen=True)
class Sample:
    """One batch's launches. Times are nanoseconds for each launch, on average."""

    launches: int
    took: float
    own: float
    room: int = 0  # the launches before the step
    waits: int = 0  # those that waited
    is_sustained: bool = False  # they waited time and again, and not only once or twice


def judge_samples(batches: Sequence[LaunchCosts]) -> list[Sample]:
    """The batches are those of one strategy, in order of time."""
    samples = [_judge(batch.costs) for batch in batches]
    # A program that never waits shows its queue filling up only once.
    stepped = [each for each in samples if each.is_sustained]
    for place, (batch, sample) in enumerate(zip(batches, samples, strict=True)):
        like = stepped[len(stepped) // 2] if stepped and not sample.is_sustained else None
        if like and batch.costs["ahead"][0] >= like.room and _is_dear(sample.took, like.own):
            samples[place] = replace(like, launches=sample.launches, took=sample.took)
    for places in groups(np.array([batch.signature for batch in batches], np.uint64)):
        alike = [samples[place] for place in places]
        for place, around in zip(places, nearest(places, places, _NEIGHBOURS), strict=True):
            samples[place] = _among(samples[place], [alike[each] for each in around])
    return samples


def _took(costs: Records) -> Floats:
    """Waiting for a core is left out. So is whatever a kernel's first launch adds, and a cure."""
    took = np.where(costs["flags"] & LaunchFlag.SLEPT.value, costs["wall"], costs["cpu"])
    if (first := costs["flags"] & LaunchFlag.FIRST.value > 0).any():
        took[first] = took[first].min()
    if (cured := costs["flags"] & LaunchFlag.CURED.value > 0).any():
        took[:] = took[~cured].mean() if (~cured).any() else took.mean()
    return np.maximum(took, 1.0)


def _is_dear(took: float, own: float) -> bool:
    return took >= _SEVERAL_TIMES * own + _JITTER


def _judge(costs: Records) -> Sample:
    took = _took(costs)
    count, mean = len(took), float(took.mean())
    if count < 2:
        return Sample(count, mean, mean)
    room = _step(took)
    before, after = took[room > 2 : room], took[room:]  # the first launch after a rest is cold
    # A long stretch holds its share of the launches in which the driver submits.
    own = float(before.mean() if room >= _LONG else np.median(before))
    if not _is_dear(float(after.mean()), own):
        return Sample(count, mean, mean)
    dear = np.flatnonzero(after - own > (after.mean() - own) / 4)
    waits, gap = len(dear), len(after) / len(dear)
    # A driver that submits in every Nth launch does so from the start: it has no room before that.
    is_sustained = waits > 1 and (gap < 1.5 or (waits > 2 and room >= 2 * gap))
    is_periodic = waits > 1 and bool((abs(np.diff(dear) - room - 1) <= 1).all())
    if not is_sustained and (is_periodic or after.max() < _SURELY_NOT_WORK):
        return Sample(count, mean, mean)
    if _are_dear_kernels(costs, room + dear, own):
        return Sample(count, mean, mean)
    return Sample(count, mean, own, room, waits, is_sustained)


def _are_dear_kernels(costs: Records, dear: Integers, own: float) -> bool:
    """A full queue holds up whichever kernel comes. These are one or two that are never cheap."""
    kernels = np.unique(costs["kernel"][dear])
    burns_cpu = _is_dear(float(costs["cpu"][dear].mean()), own)  # though it may also meet a lock
    return burns_cpu and len(kernels) <= 2 and np.isin(costs["kernel"], kernels).sum() == len(dear)


def _step(took: Floats) -> int:
    """The likeliest place for a rise in the mean, with noise in proportion to the mean."""
    count = np.arange(1, len(took))
    sums = np.cumsum(took)
    before, after = sums[:-1] / count, (sums[-1] - sums[:-1]) / count[::-1]
    misfit = count * np.log(before) + count[::-1] * np.log(after)
    return int(np.where(after > before, misfit, np.inf).argmin()) + 1


def _among(sample: Sample, around: Sequence[Sample]) -> Sample:
    """Noise can make a step in any batch, or blur one, but not in frame after frame."""
    if sample.waits and _is_habit(sample, around):
        return sample
    full = sorted((each for each in around if each.is_sustained), key=lambda each: each.own)
    if 2 * len(full) > len(around) and (like := full[len(full) // 2]).own < sample.took:
        return replace(like, launches=sample.launches, took=sample.took)
    return Sample(sample.launches, sample.took, sample.took)


def _is_habit(sample: Sample, around: Sequence[Sample]) -> bool:
    at_same_place = [each.waits > 0 and each.room == sample.room for each in around]
    if not sample.is_sustained:
        return sum(at_same_place) > _NEIGHBOURS // 2
    agreeing = np.logical_or(at_same_place, [each.is_sustained for each in around])
    return 2 * int(agreeing.sum()) >= len(around)
