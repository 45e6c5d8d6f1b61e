"""Frames that the user has named, with `--frame KERNEL`.

A frame begins where that kernel is launched. One inference may launch it many times, so a later
launch begins a new frame only after an output, or where the same launches start all over again.
"""

from collections.abc import Collection, Sequence

import numpy as np

from clprobe.analysis.frames.divide import pieces_of
from clprobe.analysis.frames.period import repetition
from clprobe.analysis.frames.work import LEAST_REPEATS, Mask, Work, has, occurrences, signature_of
from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.formats.records import BatchFlag, TallyKind


def keys_of(capture: Capture, kernel: str) -> list[int]:
    """By which the launches of the kernels with this name are recorded."""
    rows = zip(capture.tallies[["kind", "key"]].tolist(), capture.tally_names, strict=True)
    return [key for (kind, key), name in rows if kind == TallyKind.KERNEL and name == kernel]


def cut_at(work: Work, keys: Sequence[int]) -> Work:
    """Divides each batch that holds several frames."""
    batches, examples = work.batches, dict(work.examples)
    recurs = occurrences(batches["signature"]) >= LEAST_REPEATS
    _, firsts, kind = np.unique(batches["signature"], return_index=True, return_inverse=True)
    cuts = [_cuts(work.launches_of(batches[each])["key"], keys, recurs[each]) for each in firsts]
    is_cut = np.array([len(each) > 0 for each in cuts], bool)[kind]

    divided, start = [], 0
    for place in np.flatnonzero(is_cut).tolist():
        # Only an example of the batch's launches is known, so their times are spread evenly.
        batch, launches = batches[place], work.launches_of(batches[place]).copy()
        launches["time"] = np.linspace(batch["begin"], batch["end"], len(launches))
        parts = np.split(launches, cuts[kind[place]])
        examples.update((signature_of(part), part) for part in parts)
        divided += [batches[start:place], pieces_of(batches[place : place + 1], parts)]
        start = place + 1
    return Work(np.concatenate([*divided, batches[start:]]), examples)


def beginnings(work: Work, guessed: Records, keys: Collection[int]) -> Mask:
    """The batches that begin a frame. `guessed` are the inferences as found without a name."""
    batches = work.batches
    _, firsts, kind = np.unique(batches["signature"], return_index=True, return_inverse=True)
    launches = (work.launches_of(batch)["key"].tolist() for batch in batches[firsts])
    places = np.flatnonzero(np.array([not set(each).isdisjoint(keys) for each in launches])[kind])

    inference = np.repeat(np.arange(len(guessed)), guessed["batches"])
    outputs_before = np.cumsum(np.r_[0, has(batches, BatchFlag.OUTPUT)])
    before, after = places[:-1], places[1:]
    repeats = (kind[before] == kind[after]) & (batches["kernels"][after] > 1)
    is_new = (
        (inference[before] != inference[after])
        | (outputs_before[before] < outputs_before[after])
        | repeats
    )
    begins = np.zeros(len(batches), bool)
    begins[places[:1]] = begins[after[is_new]] = True
    return begins


def _cuts(launched: Records, keys: Sequence[int], recurs: bool) -> Integers:
    is_named = np.isin(launched, np.array(keys, launched.dtype))
    starts = np.flatnonzero(is_named & ~np.r_[False, is_named[:-1]])
    if len(starts) < 2 or not recurs:
        return starts[1:]
    # Doubled, a sequence that is made of whole repeats has their period, and any other its own.
    found = repetition(np.tile(launched[starts[0] :], 4))
    step = found.period if found else len(launched)
    return np.arange(starts[0] + step, len(launched), step)
