"""Dividing a batch that holds many frames.

The library ends a batch at a wait or an output. A program that only flushes, or that launches its
model again and again without waiting, therefore leaves a few very long batches. Its frames show in
the launches themselves: in their pauses, in their repetition, or in the flushes.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from clprobe.analysis.frames.period import repetition
from clprobe.analysis.frames.work import (
    LEAST_REPEATS,
    MANY,
    PAUSE,
    Work,
    has,
    in_lanes,
    occurrences,
    signature_of,
)
from clprobe.formats.capture.read import Integers, Records
from clprobe.formats.records import BatchFlag

_LONG = 200  # launches. Without pauses, fewer are more likely one pass through repeated layers.
_MOST_REPEATS = 100_000  # more, with no wait at all, are a few kernels hammered, not frames
_MOST_LAYERS = 100  # a pass through a model that ends in an output may repeat a layer this often
_ALIKE = 0.7  # the share of the pieces that must recur; the scheduler adds pauses of its own

_NO_CUTS = np.zeros(0, np.int64)


def divide_batches(work: Work, launches: Mapping[int, Records]) -> Work:
    """`work` has its batches queue by queue. The result has them in lanes."""
    batches = work.batches
    _, kind, total = np.unique(batches["signature"], return_inverse=True, return_counts=True)
    to_come = np.searchsorted(batches["queue"], batches["queue"], "right") - np.arange(len(batches))
    divided = []
    for stream, entries in _streams(batches, launches):
        last = stream[-1]
        was_cut = bool(has(batches[stream], BatchFlag.CUT).any())
        never_waits = was_cut or (
            total[kind[last]] < LEAST_REPEATS and to_come[last] <= LEAST_REPEATS
        )
        has_output = not was_cut and bool(has(batches[stream], BatchFlag.OUTPUT).any())
        if len(cuts := find_cuts(entries, never_waits, has_output)):
            divided.append((stream, entries, cuts))

    # If most batches of a signature stay whole, the pauses in the others were accidents.
    votes = np.bincount([kind[each].item() for s, _, _ in divided for each in s], None, len(total))
    whole, pieces, examples = np.ones(len(batches), bool), [], dict(work.examples)
    for stream, entries, cuts in divided:
        if 2 * votes[kind[stream[0]]] >= total[kind[stream[0]]]:
            whole[stream] = False
            parts = np.split(entries, cuts)
            pieces.append(pieces_of(batches[stream], parts))
            # The last piece is the least typical, since the program's final wait follows it.
            examples.update(zip(pieces[-1]["signature"][::-1].tolist(), parts[::-1], strict=True))
    return Work(in_lanes(np.concatenate([batches[whole], *pieces])), examples)


def find_cuts(launches: Records, never_waits: bool, has_output: bool) -> Integers:
    """The launches with which a new frame begins."""
    after_flush = np.flatnonzero(launches["flushed"][:-1]) + 1
    after_pause = np.flatnonzero(launches["paused"][1:]) + 1
    if _pieces_recur(launches, paced := np.intersect1d(after_pause, after_flush)):
        return _with_missed(launches, paced)
    if not never_waits:
        return _NO_CUTS
    if not has_output and not len(after_flush) and _pieces_recur(launches, after_pause):
        return _with_missed(launches, after_pause)
    if len(launches) >= _LONG and len(cuts := _repeats(launches, after_flush, has_output)):
        return cuts
    return after_flush if not has_output and _pieces_recur(launches, after_flush) else _NO_CUTS


def _streams(
    batches: Records, launches: Mapping[int, Records]
) -> Iterator[tuple[list[int], Records]]:
    """Batches whose launches are all known, with those that were cut apart put together again."""
    stream: list[int] = []
    rows = batches[["number", "queue", "kernels", "flags"]].tolist()

    def is_known(place: int) -> bool:
        return place < len(rows) and len(launches.get(rows[place][0], ())) == rows[place][2]

    for place, (_, queue, _, flags) in enumerate(rows):
        if not is_known(place):
            continue
        stream.append(place)
        if not (
            flags & BatchFlag.CUT.value and is_known(place + 1) and rows[place + 1][1] == queue
        ):
            entries = np.concatenate([launches[rows[each][0]] for each in stream])
            if len(entries) > LEAST_REPEATS:
                yield stream, entries
            stream = []


def _pieces_recur(launches: Records, cuts: Integers) -> bool:
    if len(cuts) < LEAST_REPEATS:
        return False
    signatures = np.array([signature_of(piece) for piece in np.split(launches, cuts)])
    return bool(np.mean(occurrences(signatures) >= LEAST_REPEATS) >= _ALIKE)


def _with_missed(launches: Records, cuts: Integers) -> Integers:
    """A program that is behind does not pause. A piece that is the usual one twice is two."""
    pieces = np.split(launches["key"], cuts)
    usual = pieces[int(occurrences(np.array([len(piece) for piece in pieces])).argmax())]
    more = [
        start + np.arange(len(usual), len(piece), len(usual))
        for start, piece in zip(np.r_[0, cuts], pieces, strict=True)
        if len(piece) > len(usual)
        and np.array_equal(piece, np.tile(usual, len(piece) // len(usual)))
    ]
    # Where that would happen often, the longer pieces are work of their own.
    return np.sort(np.concatenate([cuts, *more])) if MANY * len(more) < len(pieces) else cuts


def _repeats(launches: Records, after_flush: Integers, has_output: bool) -> Integers:
    """Cuts for launches that repeat exactly. Regular flushes may show that a frame is longer."""
    found = repetition(launches["key"] ^ launches["work_items"]) or repetition(launches["key"])
    if not found:
        return _NO_CUTS
    start, stop, step = found
    flushes = after_flush[after_flush > start]
    gap = int(np.median(np.diff(flushes))) if len(flushes) > LEAST_REPEATS else 0
    # A flush after every launch or two is a habit, and says nothing of where a frame ends.
    is_marked = gap > 2 and gap % step == 0
    if is_marked:
        start, step = start + (int(flushes[0]) - start) % gap, gap
    least = _MOST_LAYERS if has_output and not is_marked else LEAST_REPEATS
    # One pass through a model ends in kernels of its own, or at the least in an output.
    is_one_pass = has_output and (step == 1 or stop < len(launches))
    if is_one_pass or not least * step <= stop - start <= _MOST_REPEATS * step:
        return _NO_CUTS
    cuts = np.arange(start, stop + 1, step)
    return cuts[(cuts > 0) & (cuts < len(launches))]


def pieces_of(stream: Records, parts: list[Records]) -> Records:
    """The last piece ends as the stream did. Nobody saw the others finish."""
    pieces = np.repeat(stream[-1:], len(parts))
    pieces["kernels"] = [len(part) for part in parts]
    pieces["launch"] = stream["launch"][0] + np.cumsum(pieces["kernels"]) - pieces["kernels"]
    pieces["signature"] = [signature_of(part) for part in parts]
    pieces["begin"] = [part["time"][0] for part in parts]
    pieces["end"] = [part["time"][-1] for part in parts]
    pieces["uploaded"] = stream["uploaded"].sum() // len(parts)
    pieces["sizes"] = 0
    pieces["flags"] &= ~BatchFlag.CUT.value
    pieces["flags"][:-1] &= ~(BatchFlag.WAITED | BatchFlag.OUTPUT).value
    pieces["done"][:-1] = pieces["downloaded"][:-1] = 0
    # A brief wait that comes after a longer rest found the work done, and does not say when.
    rest, wait = stream["end"][-1] - pieces["end"][-1], stream["done"][-1] - stream["end"][-1]
    if rest > max(wait, PAUSE):
        pieces["done"][-1] = 0
    return pieces
