"""Joining the batches that make up one inference.

Each pass takes inferences in lanes, and says for each whether it continues the inference before it.
"""

import numpy as np

from clprobe.analysis.clocks import spent_by_thread
from clprobe.analysis.frames.period import repetition
from clprobe.analysis.frames.work import (
    FEW_KERNELS,
    LEAST_REPEATS,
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


def up_to_outputs(inferences: Records) -> Mask:
    """A program that waits after each kernel still reads one output for each inference."""
    joins = _same_lane(inferences)
    joins[1:] &= ~has(inferences, BatchFlag.OUTPUT)[:-1] & ~_starts_afresh(inferences)
    merged = merge(inferences, joins)
    ends_in_output = has(inferences, BatchFlag.OUTPUT)[np.cumsum(_lengths(joins)) - 1]
    recurs = ends_in_output & (occurrences(merged["signature"]) >= LEAST_REPEATS)
    return np.asarray(joins & np.repeat(recurs, _lengths(joins)))


def fixed_patterns(inferences: Records) -> Mask:
    """A queue whose batches repeat exactly, as A B B C does, runs one model in several parts."""
    joins = np.zeros(len(inferences), bool)
    for places in groups(inferences["queue"]):
        if not (found := repetition(inferences["signature"][places])):
            continue
        start, stop, period = found
        pattern = inferences[places[start : start + period]]
        if 1 < period <= len(places) / LEAST_REPEATS and _is_one_model(pattern):
            whole = places[start : stop - (stop - start) % period]
            joins[whole] = np.arange(len(whole)) % period > 0
    return joins & _same_lane(inferences)


def fixed_successors(inferences: Records) -> Mask:
    """If B follows every A and nothing else, they are one model, whatever else runs in between."""
    by_time = np.argsort(inferences["end"], kind="stable")
    kinds, firsts, counts = np.unique(
        inferences["signature"][by_time], return_index=True, return_counts=True
    )
    kind = np.searchsorted(kinds, inferences["signature"])
    places = np.flatnonzero(_same_lane(inferences))
    before, after = kind[places - 1], kind[places]
    together = occurrences(before * len(kinds) + after)
    apart = np.maximum(counts[before], counts[after])
    is_fixed = _is_nearly_always(together, apart)
    joins = np.zeros(len(inferences), bool)
    # In A B A B, A also follows B. The one that came first begins the inference.
    joins[places] = is_fixed & (firsts[before] < firsts[after])
    return joins


def from_one_input(inferences: Records) -> Mask:
    """A model with several heads reads an output after each, and has one input for them all.

    So what follows an input is one inference if it is a few parts that always come that way.
    Many are frames of their own, as a prompt's tokens are.
    """
    joins = _same_lane(inferences) & ~has(inferences, BatchFlag.UPLOAD)
    joins[1:] &= ~_pauses_after(inferences)
    merged, lengths = merge(inferences, joins), _lengths(joins)
    together = occurrences(np.repeat(merged["signature"], lengths) * _ODD + inferences["signature"])
    belongs = _is_nearly_always(together, occurrences(inferences["signature"]))
    # A head needs its body, so it cannot have run before that did.
    _, earliest, kind = np.unique(inferences["signature"], return_index=True, return_inverse=True)
    belongs &= ~joins | (earliest[kind] > np.repeat(earliest[kind][~joins], lengths))
    is_model = np.logical_and.reduceat(belongs, np.flatnonzero(~joins))
    is_model &= has(merged, BatchFlag.UPLOAD) & (lengths < MANY)
    return np.asarray(joins & np.repeat(is_model, lengths))


def rests_before(inferences: Records, spans: Records) -> Mask:
    """Where the thread sleeps by habit, which it never does in the midst of a model."""
    after, spans = inferences[1:], spans[spans["end"] > 0]
    gaps = after["tid"], inferences["finish"][:-1], after["begin"]
    cpu, wall = (spent_by_thread(spans, clock, *gaps)[:, Phase.APP] for clock in ("cpu", "wall"))
    sleeps = _same_lane(inferences)[1:] & (gaps[2] - gaps[1] >= PAUSE) & (MANY * cpu < wall)
    pairs = inferences["signature"][:-1] * _ODD + after["signature"]
    return np.insert(_by_habit(sleeps, pairs), 0, False)


def merge(inferences: Records, joins: Mask) -> Records:
    if not joins.any():
        return inferences
    firsts, lengths = np.flatnonzero(~joins), _lengths(joins)
    merged = inferences[firsts]
    for name in "kernels", "batches", "flushes", "uploaded", "downloaded":
        merged[name] = np.add.reduceat(inferences[name], firsts)
    merged["unmixed"] = np.logical_and.reduceat(inferences["unmixed"], firsts)
    merged["flags"] = np.bitwise_or.reduceat(inferences["flags"], firsts)
    for name in "end", "done":
        merged[name] = inferences[name][firsts + lengths - 1]
    merged["begin"] = np.minimum.reduceat(inferences["begin"], firsts)
    merged["finish"] = np.maximum.reduceat(inferences["finish"], firsts)
    # A polynomial hash, which leaves an inference of one batch its own signature.
    places = (np.arange(len(inferences)) - np.repeat(firsts, lengths)).astype(np.uint64)
    for name in "signature", "sizes":
        merged[name] = np.add.reduceat(inferences[name] * _ODD**places, firsts)
    return merged


def _is_nearly_always(together: Records, in_all: Records) -> Mask:
    return np.asarray((together >= LEAST_REPEATS) & (together + 1 >= NEARLY_ALWAYS * in_all))


def _lengths(joins: Mask) -> Records:
    return np.diff(np.flatnonzero(~joins), append=len(joins))


def _same_lane(inferences: Records) -> Mask:
    return np.asarray(np.diff(inferences["lane"], prepend=-1) == 0)


def _pauses_after(inferences: Records) -> Mask:
    """For each inference but the last: whether the queue pauses after it by habit."""
    paused = inferences["begin"][1:] - inferences["finish"][:-1] >= PAUSE
    return _by_habit(paused, inferences["signature"][:-1] + has(inferences, BatchFlag.UPLOAD)[1:])


def _by_habit(happens: Mask, kinds: Records) -> Mask:
    """Whether it happens to most of each one's kind, and so is not the scheduler's doing."""
    kind = np.unique(kinds, return_inverse=True)[1]
    return np.asarray(np.bincount(kind, happens) > np.bincount(kind, ~happens))[kind]


def _starts_afresh(inferences: Records) -> Mask:
    """For each after the first: it repeats the one before, on a new input or after a pause."""
    before, after = inferences[:-1], inferences[1:]
    paused = _pauses_after(inferences)
    has_input = has(after, BatchFlag.UPLOAD) & (after["kernels"] > FEW_KERNELS)
    return np.asarray((before["signature"] == after["signature"]) & (paused | has_input))


def _is_one_model(pattern: Records) -> bool:
    """A model begins and ends with parts of its own. In D T T T, T is a more frequent model."""
    if pattern["kernels"].max() <= FEW_KERNELS and not has(pattern, BatchFlag.OUTPUT).any():
        return True
    return bool((occurrences(pattern["signature"])[[0, -1]] == 1).all())
