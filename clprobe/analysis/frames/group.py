"""Grouping inferences that do the same work into loops.

Inferences with the same kernels in the same order are one loop, whatever their sizes, queue or
thread. So are those on one queue whose launches depend a little on the input.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from clprobe.analysis.frames.work import LEAST_REPEATS, MANY, NO_LOOP, Work, groups, occurrences
from clprobe.formats.capture.read import Integers, Records

_SHARED = 0.85  # two versions of a model share at least this much of the longer one's launches
_USUAL = 0.25  # a version with this share of its kernels' inferences is a model in its own right
_MOST_LOOPS = 200  # the lightest of any more count as work that does not recur

Launches = Counter[int]  # how often a kind of inference launches each kernel


def loop_of_each(inferences: Records, work: Work) -> Integers:
    _, firsts, kind, counts = np.unique(
        inferences["signature"], return_index=True, return_inverse=True, return_counts=True
    )
    kinds = [Counter(work.keys_of(inference)) for inference in inferences[firsts]]
    queues = [set(inferences["queue"][places].tolist()) for places in groups(kind)]
    loop = np.arange(len(kinds))
    for one, other in (*near_twins(kinds), *shapeless(kinds, counts.tolist())):
        if loop[one] != loop[other] and queues[one] & queues[other]:
            loop[loop == loop[other]] = loop[one]
    loop = only_recurring(loop[kind])
    weights = np.bincount(loop[loop != NO_LOOP], inferences["kernels"][loop != NO_LOOP])
    return np.where(np.isin(loop, np.argsort(-weights)[:_MOST_LOOPS]), loop, NO_LOOP)


def only_recurring(loop: Integers) -> Integers:
    return np.where(occurrences(loop) >= LEAST_REPEATS, loop, NO_LOOP)


def near_twins(kinds: Sequence[Launches]) -> Iterator[tuple[int, int]]:
    """Pairs of kinds that differ in only a few launches."""
    lengths = [each.total() for each in kinds]
    order = sorted(range(len(kinds)), key=lengths.__getitem__)
    for place, longer in enumerate(order):
        for shorter in order[max(place - MANY, 0) : place]:  # keeps the time linear
            if (kinds[shorter] & kinds[longer]).total() >= _SHARED * lengths[longer] > 0:
                yield shorter, longer


def shapeless(kinds: Sequence[Launches], counts: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Pairs of kinds that launch the same kernels in many different numbers, none the usual one."""
    by_kernels = defaultdict(list)
    for kind, launches in enumerate(kinds):
        if launches:
            by_kernels[frozenset(launches)].append(kind)
    for versions in by_kernels.values():
        inferences = [counts[each] for each in versions]
        if max(inferences) < _USUAL * sum(inferences):
            yield from ((versions[0], each) for each in versions[1:])
