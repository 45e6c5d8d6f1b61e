"""Joining the batches that make up one run of a model.

Each pass takes runs in lanes, and says for each whether it continues the run before it.
"""

import numpy as np

from clprobe.analysis.clocks import spent_by_thread
from clprobe.analysis.frames.period import repetition
from clprobe.analysis.frames.work import (
    FEW_KERNELS,
    LEAST_RUNS,
    MANY,
    NEARLY_ALWAYS,
    PAUSE,
    Mask,
    groups,
    has,
    occurrences,
)
from clprobe.formats.capture.read import Records
from clprobe.formats.records import BatchFlag, Phase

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
        if not (found := repetition(runs["signature"][places])):
            continue
        start, stop, period = found
        pattern = runs[places[start : start + period]]
        if 1 < period <= len(places) / LEAST_RUNS and _is_one_model(pattern):
            whole = places[start : stop - (stop - start) % period]
            joins[whole] = np.arange(len(whole)) % period > 0
    return joins & _same_lane(runs)


def fixed_successors(runs: Records) -> Mask:
    """If B follows every A and nothing else, they are one model, whatever runs between its runs."""
    by_time = np.argsort(runs["end"], kind="stable")
    kinds, firsts, counts = np.unique(
        runs["signature"][by_time], return_index=True, return_counts=True
    )
    kind = np.searchsorted(kinds, runs["signature"])
    places = np.flatnonzero(_same_lane(runs))
    before, after = kind[places - 1], kind[places]
    together = occurrences(before * len(kinds) + after)
    apart = np.maximum(counts[before], counts[after])
    is_fixed = _is_nearly_always(together, apart)
    joins = np.zeros(len(runs), bool)
    # In A B A B, A also follows B. The one that came first begins the run.
    joins[places] = is_fixed & (firsts[before] < firsts[after])
    return joins


def from_one_input(runs: Records) -> Mask:
    """A model with several heads reads an output after each, and has one input for them all.

    So what follows an input is one run if it is a few parts that always come in just that way.
    Many are frames of their own, as a prompt's tokens are.
    """
    joins = _same_lane(runs) & ~has(runs, BatchFlag.UPLOAD)
    joins[1:] &= ~_pauses_after(runs)
    merged, lengths = merge(runs, joins), _lengths(joins)
    together = occurrences(np.repeat(merged["signature"], lengths) * _ODD + runs["signature"])
    belongs = _is_nearly_always(together, occurrences(runs["signature"]))
    # A head needs its body, so it cannot have run before that did.
    _, earliest, kind = np.unique(runs["signature"], return_index=True, return_inverse=True)
    belongs &= ~joins | (earliest[kind] > np.repeat(earliest[kind][~joins], lengths))
    is_model = np.logical_and.reduceat(belongs, np.flatnonzero(~joins))
    is_model &= has(merged, BatchFlag.UPLOAD) & (lengths < MANY)
    return np.asarray(joins & np.repeat(is_model, lengths))


def rests_before(runs: Records, spans: Records) -> Mask:
    """Where the thread sleeps by habit, which it never does in the midst of a model."""
    after, spans = runs[1:], spans[spans["end"] > 0]
    gaps = after["tid"], runs["finish"][:-1], after["begin"]
    cpu, wall = (spent_by_thread(spans, clock, *gaps)[:, Phase.APP] for clock in ("cpu", "wall"))
    sleeps = _same_lane(runs)[1:] & (gaps[2] - gaps[1] >= PAUSE) & (MANY * cpu < wall)
    pairs = runs["signature"][:-1] * _ODD + after["signature"]
    return np.insert(_by_habit(sleeps, pairs), 0, False)


def merge(runs: Records, joins: Mask) -> Records:
    if not joins.any():
        return runs
    firsts, lengths = np.flatnonzero(~joins), _lengths(joins)
    merged = runs[firsts]
    for name in "kernels", "batches", "flushes", "uploaded", "downloaded":
        merged[name] = np.add.reduceat(runs[name], firsts)
    merged["unmixed"] = np.logical_and.reduceat(runs["unmixed"], firsts)
    merged["flags"] = np.bitwise_or.reduceat(runs["flags"], firsts)
    for name in "end", "done":
        merged[name] = runs[name][firsts + lengths - 1]
    merged["begin"] = np.minimum.reduceat(runs["begin"], firsts)
    merged["finish"] = np.maximum.reduceat(runs["finish"], firsts)
    # A polynomial hash, which leaves a run of one batch its own signature.
    places = (np.arange(len(runs)) - np.repeat(firsts, lengths)).astype(np.uint64)
    for name in "signature", "sizes":
        merged[name] = np.add.reduceat(runs[name] * _ODD**places, firsts)
    return merged


def _is_nearly_always(together: Records, in_all: Records) -> Mask:
    return np.asarray((together >= LEAST_RUNS) & (together + 1 >= NEARLY_ALWAYS * in_all))


def _lengths(joins: Mask) -> Records:
    return np.diff(np.flatnonzero(~joins), append=len(joins))


def _same_lane(runs: Records) -> Mask:
    return np.asarray(np.diff(runs["lane"], prepend=-1) == 0)


def _pauses_after(runs: Records) -> Mask:
    """For each run but the last: whether the queue pauses after it by habit."""
    paused = runs["begin"][1:] - runs["finish"][:-1] >= PAUSE
    return _by_habit(paused, runs["signature"][:-1] + has(runs, BatchFlag.UPLOAD)[1:])


def _by_habit(happens: Mask, kinds: Records) -> Mask:
    """Whether it happens to most of each one's kind, and so is not the scheduler's doing."""
    kind = np.unique(kinds, return_inverse=True)[1]
    return np.asarray(np.bincount(kind, happens) > np.bincount(kind, ~happens))[kind]


def _starts_afresh(runs: Records) -> Mask:
    """For each run after the first: it repeats the one before, on a new input or after a pause."""
    before, after = runs[:-1], runs[1:]
    paused = _pauses_after(runs)
    has_input = has(after, BatchFlag.UPLOAD) & (after["kernels"] > FEW_KERNELS)
    return np.asarray((before["signature"] == after["signature"]) & (paused | has_input))


def _is_one_model(pattern: Records) -> bool:
    """A model begins and ends with parts of its own. In D T T T, T is a more frequent model."""
    if pattern["kernels"].max() <= FEW_KERNELS and not has(pattern, BatchFlag.OUTPUT).any():
        return True
    return bool((occurrences(pattern["signature"])[[0, -1]] == 1).all())
