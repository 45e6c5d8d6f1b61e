"""Joining the batches that make up one run of a model.

Each pass takes runs in lanes, and says for each whether it continues the run before it.
"""

import numpy as np

from clprobe.analysis.loops.period import repetition
from clprobe.analysis.loops.work import (
    FEW_KERNELS,
    LEAST_RUNS,
    PAUSE,
    Mask,
    groups,
    has,
    occurrences,
)
from clprobe.capture.read import Records
from clprobe.capture.records import BatchFlag

_NEARLY_ALWAYS = 0.96
_ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it mixes bits and loses none


def up_to_outputs(runs: Records) -> Mask:
    """A program that waits after each kernel still reads one output for each run of its model."""
    joins = _same_lane(runs)
    joins[1:] &= ~has(runs, BatchFlag.OUTPUT)[:-1] & ~_starts_afresh(runs)
    merged = merge(runs, joins)
    ends_in_output = has(runs, BatchFlag.OUTPUT)[np.cumsum(_lengths(joins)) - 1]
    recurs = ends_in_output & (occurrences(merged["signature"]) >= LEAST_RUNS)
    return np.asarray(joins & np.repeat(recurs, _lengths(joins)))


def fixed_patterns(runs: Records) -> Mask:
    """A queue whose batches repeat exactly, as A B B C does, runs one model in several parts."""
    joins = np.zeros(len(runs), bool)
    for places in groups(runs["queue"]):
        if len(places) < 2 * LEAST_RUNS or not (found := repetition(runs["signature"][places])):
            continue
        start, stop, period = found
        if period > 1 and _is_one_model(runs[places[start : start + period]]):
            whole = places[start : stop - (stop - start) % period]
            joins[whole] = np.arange(len(whole)) % period > 0
    return joins & _same_lane(runs)


def fixed_successors(runs: Records) -> Mask:
    """If B follows every A and nothing else, they are one model, whatever runs between its runs."""
    by_time = np.argsort(runs["begin"], kind="stable")
    kinds, firsts, counts = np.unique(
        runs["signature"][by_time], return_index=True, return_counts=True
    )
    kind = np.searchsorted(kinds, runs["signature"])
    places = np.flatnonzero(_same_lane(runs))
    before, after = kind[places - 1], kind[places]
    together = occurrences(before * len(kinds) + after)
    apart = np.maximum(counts[before], counts[after])
    is_fixed = (together >= LEAST_RUNS) & (together + 1 >= _NEARLY_ALWAYS * apart)
    joins = np.zeros(len(runs), bool)
    # In A B A B, A also follows B. The one that came first begins the run.
    joins[places] = is_fixed & (firsts[before] < firsts[after])
    return joins


def merge(runs: Records, joins: Mask) -> Records:
    if not joins.any():
        return runs
    firsts, lengths = np.flatnonzero(~joins), _lengths(joins)
    merged = runs[firsts]
    for name in "kernels", "batches", "flushes", "uploaded", "downloaded":
        merged[name] = np.add.reduceat(runs[name], firsts)
    merged["unmixed"] = np.logical_and.reduceat(runs["unmixed"], firsts)
    merged["flags"] = np.bitwise_or.reduceat(runs["flags"], firsts)
    for name in "end", "done", "finish":
        merged[name] = runs[name][firsts + lengths - 1]
    # A polynomial hash, which leaves a run of one batch its own signature.
    places = (np.arange(len(runs)) - np.repeat(firsts, lengths)).astype(np.uint64)
    for name in "signature", "sizes":
        merged[name] = np.add.reduceat(runs[name] * _ODD**places, firsts)
    return merged


def _lengths(joins: Mask) -> Records:
    return np.diff(np.flatnonzero(~joins), append=len(joins))


def _same_lane(runs: Records) -> Mask:
    return np.asarray(np.diff(runs["lane"], prepend=-1) == 0)


def _starts_afresh(runs: Records) -> Mask:
    """For each run after the first: it repeats the one before, on a new input or after a pause."""
    before, after = runs[:-1], runs[1:]
    paused = after["begin"] - before["finish"] >= PAUSE
    for places in groups(before["signature"]):
        paused[places] = paused[places].mean() > 0.5  # a habit, and not the scheduler's doing
    has_input = has(after, BatchFlag.UPLOAD) & (after["kernels"] > FEW_KERNELS)
    return np.asarray((before["signature"] == after["signature"]) & (paused | has_input))


def _is_one_model(pattern: Records) -> bool:
    """A model begins and ends with parts of its own. In D T T T, T is a more frequent model."""
    if pattern["kernels"].max() <= FEW_KERNELS and not has(pattern, BatchFlag.OUTPUT).any():
        return True
    return bool((occurrences(pattern["signature"])[[0, -1]] == 1).all())
