"""Finding the frames in a traced program's spans.

A batch is a span with kernels, together with the kernel-less spans around it: uploads before it,
and waits and further outputs after it. A frame is the shortest run of batches that repeats.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clprobe.capture.read import Records
from clprobe.capture.records import SPAN, Flag

Indices = NDArray[np.intp]

_LEAST_FRAMES = 3
_ANCHORS = 8  # the heaviest kinds of batch, each tried as part of the frame
_PERIODS = 256  # tried for each anchor


@dataclass(frozen=True)
class Frames:
    steady: Records  # one merged span for each frame
    warm_up: int  # frames found before those
    waits: float  # in a frame
    signatures: list[int]  # of one frame's batches, in order


def find_frames(spans: Records) -> Frames | None:
    """`spans` are closed ones, in the order of their ends."""
    if np.count_nonzero(spans["kernels"]) < _LEAST_FRAMES:
        return None
    bounds = _batch_bounds(spans)
    cores = spans[spans["kernels"] > 0]
    reads = np.add.reduceat(spans["downloaded"], bounds[:-1]) > 0
    kinds = np.unique(cores["signature"] + reads, return_inverse=True)[1]
    if not (found := _best_pattern(kinds, cores["kernels"], reads)):
        return None
    starts, period = found

    first, last = bounds[starts], bounds[starts + period]
    # What follows the last frame's kernels may be the program's clean-up.
    last[-1] = min(last[-1], first[-1] + np.median(last - first))
    frames = _merge(spans, first, last)
    warm_up = _warm_up(frames)
    waited = np.r_[0, np.cumsum(spans["flags"] & Flag.WAITED)]
    signatures = cores["signature"][starts[-1] : starts[-1] + period].tolist()
    return Frames(
        frames[warm_up:], warm_up, float(np.mean(waited[last] - waited[first])), signatures
    )


def _batch_bounds(spans: Records) -> Indices:
    """Where each batch's spans begin, and where the last one's end."""
    cores = np.flatnonzero(spans["kernels"])
    uploads = np.flatnonzero((spans["uploaded"] > 0) & (spans["downloaded"] == 0))
    # A batch keeps all up to its last output. The first upload after that begins the next.
    outputs = np.flatnonzero((spans["downloaded"] > 0) | (spans["kernels"] > 0))
    last_outputs = outputs[np.searchsorted(outputs, cores[1:]) - 1]
    next_upload = np.r_[uploads, len(spans)][np.searchsorted(uploads, last_outputs, side="right")]
    return np.concatenate([cores[:1], np.minimum(cores[1:], next_upload), [len(spans)]])


def _best_pattern(kinds: Indices, kernels: Records, reads: Records) -> tuple[Indices, int] | None:
    """The first batch of each frame, and the batches in one."""
    heaviest = np.argsort(-np.bincount(kinds, kernels) * (np.bincount(kinds) >= _LEAST_FRAMES))
    found = [each for anchor in heaviest[:_ANCHORS] if (each := _pattern(kinds, reads, anchor))]
    if not found:
        return None

    def weight(pattern: tuple[Indices, int]) -> int:
        starts, period = pattern
        return int(len(starts) * kernels[starts[0] : starts[0] + period].sum())

    # Tuning repeats too, but it comes first: look at the last stretch of any weight.
    found = [each for each in found if weight(each) * 5 >= max(map(weight, found))]
    last_begins = max(found, key=lambda each: each[0][-1])[0][0]
    found = [each for each in found if each[0][-1] >= last_begins]
    # Housekeeping every so many frames makes a longer pattern that explains hardly more.
    found = [each for each in found if weight(each) >= 0.9 * max(map(weight, found))]
    return min(found, key=lambda each: each[1])


def _pattern(kinds: Indices, reads: Records, anchor: int) -> tuple[Indices, int] | None:
    at = np.flatnonzero(kinds == anchor)
    region, recent = kinds[at[0] : at[-1] + 1], at[-8 * _PERIODS :]
    # If a frame holds the anchor n times, its length is the usual distance to the nth next one.
    counts = range(1, min(_PERIODS, (len(at) - 1) // 2) + 1)
    periods = sorted({int(np.median(recent[n:] - recent[:-n])) for n in counts})
    # Where the program reads outputs, a frame has one.
    if (gaps := np.diff(np.flatnonzero(reads[at[0] : at[-1] + 1]))).size:
        periods = [period for period in periods if period >= np.median(gaps)]
    if not periods:
        return None
    scores = [np.mean(region[:-period] == region[period:]) for period in periods]
    period = next(p for p, score in zip(periods, scores, strict=True) if score >= 0.8 * max(scores))

    # Programs end on a whole frame, so the longest periodic stretch ends with the pattern.
    repeats = np.r_[False, kinds[:-period] == kinds[period:], False]
    begins, ends = np.flatnonzero(np.diff(repeats)).reshape(-1, 2).T
    holds_anchor = np.searchsorted(at, ends + period) > np.searchsorted(at, begins)
    lengths = (ends - begins) * holds_anchor
    if lengths.max(initial=0) < period * (_LEAST_FRAMES - 1):
        return None
    start = ends[lengths.argmax()]
    if (last_reads := np.flatnonzero(reads[start : start + period])).size:
        start -= period - 1 - last_reads[-1]
    starts = _occurrences(kinds, kinds[start : start + period])
    return (starts, period) if len(starts) >= _LEAST_FRAMES else None


def _occurrences(kinds: Indices, pattern: Indices) -> Indices:
    """Those that do not overlap."""
    candidates = np.arange(len(kinds) - len(pattern) + 1)
    for offset, kind in enumerate(pattern):
        candidates = candidates[kinds[candidates + offset] == kind]
    starts: list[int] = []
    for start in candidates.tolist():
        if not starts or start >= starts[-1] + len(pattern):
            starts.append(start)
    return np.array(starts, np.intp)


def _merge(spans: Records, first: Indices, last: Indices) -> Records:
    def over_frames(operation: np.ufunc, column: Records) -> Records:
        padded = np.concatenate([column, column[:1]])
        return operation.reduceat(padded, np.column_stack([first, last]).ravel())[::2]

    frames: Records = spans[last - 1].astype(SPAN)
    frames["start"] = spans["start"][first]
    for name in "kernels", "uploaded", "downloaded", "cpu", "wall":
        frames[name] = over_frames(np.add, spans[name])
    frames["flags"] = over_frames(np.bitwise_or, spans["flags"])
    submitted = over_frames(
        np.minimum, np.where(spans["submitted"], spans["submitted"], spans["end"])
    )
    # If the thread never waits, the output's arrival is unseen, and the whole frame stands in.
    frames["submitted"] = np.where(frames["flags"] & Flag.WAITED, submitted, frames["start"])
    return frames


def _warm_up(frames: Records) -> int:
    """The first frame holds the start-up. Those after it are warm-up while they compile or lag."""
    lengths = frames["end"] - frames["start"]
    is_odd = (lengths > 3 * np.median(lengths)) | (frames["flags"] & Flag.BUILT > 0)
    early = is_odd[1 : max(len(frames) // 2, 1)]
    return 1 + (0 if early.all() else int(early.argmin()))
