"""What else belongs to a frame, besides the inference that sets the pace.

A frame's latency reaches from its first input to its last output. On the way it may pass through
other models on the same thread, and through stages that each have a thread of their own.
"""

from itertools import pairwise

import numpy as np

from clprobe.analysis.frames.join import rests_before
from clprobe.analysis.frames.work import (
    DEEPEST_PIPELINE,
    NO_LOOP,
    PAUSE,
    Mask,
    groups,
    has,
)
from clprobe.formats.capture.read import Integers, Records
from clprobe.formats.records import BatchFlag

NO_FRAME = -1


def frame_of_each(inferences: Records, is_frame: Mask, spans: Records) -> Integers:
    """For each inference, the place of the one that sets the pace of its frame, or NO_FRAME."""
    frame = np.where(is_frame, np.arange(len(inferences)), NO_FRAME)
    if is_frame.any() and (inferences["loop"][~is_frame] != NO_LOOP).any():
        _add_neighbours(frame, inferences, spans)
        _add_stages(frame, inferences)
    return frame


def whole_frames(inferences: Records, frame: Integers) -> tuple[Records, Integers]:
    """A row for each frame in the order of finishing, and each inference's row or NO_FRAME."""
    members = np.flatnonzero(frame != NO_FRAME)
    leaders, row = np.unique(frame[members], return_inverse=True)
    frames = inferences[leaders]
    np.minimum.at(frames["begin"], row, inferences["begin"][members])
    np.maximum.at(frames["finish"], row, inferences["finish"][members])
    order = np.argsort(frames["finish"], kind="stable")
    rows = np.full(len(inferences), NO_FRAME)
    rows[members] = np.argsort(order)[row]
    return frames[order], rows


def _add_neighbours(frame: Integers, inferences: Records, spans: Records) -> None:
    """A thread that goes from one model to the next without a rest is still at the same frame."""
    order = np.lexsort([inferences["begin"], inferences["tid"]])
    own, leader = inferences[order], frame[order]
    own["lane"] = own["tid"]
    is_work = (own["loop"] != NO_LOOP) | (leader != NO_FRAME)
    follows = (np.diff(own["tid"]) == 0) & (own["finish"][:-1] <= own["begin"][1:])
    follows &= is_work[:-1] & is_work[1:] & ~rests_before(own, spans)[1:]
    spell = np.cumsum(np.r_[0, ~follows])

    # An inference goes to the frame before it in its spell of work, or else to the one after.
    leaders = np.flatnonzero(leader != NO_FRAME)
    after = np.searchsorted(leaders, np.arange(len(own)), "right")
    for nearest in leaders[np.minimum(after, len(leaders) - 1)], leaders[np.maximum(after - 1, 0)]:
        joins = spell[nearest] == spell
        frame[order[joins]] = leader[nearest[joins]]


def _add_stages(frame: Integers, inferences: Records) -> None:
    """Loops on other threads that run once a frame, and hand their work on to each other."""
    is_leader = frame == np.arange(len(inferences))
    leaders, free = np.flatnonzero(is_leader), np.flatnonzero(frame == NO_FRAME)
    stages = [leaders] + [
        own
        for own in (free[each] for each in groups(inferences["loop"][free]))
        if inferences["loop"][own[0]] != NO_LOOP
        and abs(len(own) - len(leaders)) <= DEEPEST_PIPELINE
        if not np.isin(inferences["tid"][own], inferences["tid"][leaders]).any()
    ]
    stages.sort(key=lambda own: inferences["begin"][own[0]])
    paced = next(place for place, own in enumerate(stages) if own is leaders)
    is_read = bool(has(inferences[stages[-1]], BatchFlag.OUTPUT).any())
    for onwards, chain in (True, stages[paced:]), (False, stages[paced::-1]):
        for known, new in pairwise(chain):
            pairs = _handed_on(inferences, *((known, new) if onwards else (new, known)), is_read)
            if pairs is None:
                break
            givers, takers = pairs
            frame[takers if onwards else givers] = frame[givers if onwards else takers]


def _handed_on(
    inferences: Records, givers: Integers, takers: Integers, is_read: bool
) -> tuple[Integers, Integers] | None:
    """The inferences of two loops in pairs, if one is a stage that feeds the other.

    It is if its result stays on the device for a later stage to read, or if the other loop
    waits for it: that begins as soon as this has finished.
    """
    for shift in range(DEEPEST_PIPELINE, -DEEPEST_PIPELINE - 1, -1):  # the closest pairs first
        given, taken = givers[max(shift, 0) :], takers[max(-shift, 0) :]
        given, taken = given[: len(taken)], taken[: len(given)]
        is_in_order = (inferences["end"][given] <= inferences["begin"][taken]).all()
        if is_in_order and len(given) > len(givers) / 2:
            delay = inferences["begin"][taken[1:]] - inferences["finish"][given[1:]]
            idle = inferences["begin"][taken[1:]] - inferences["finish"][taken[:-1]]
            awaits = np.mean((delay >= 0) & (delay < np.minimum(idle, PAUSE / 4))) > 1 / 2
            stays = is_read and not has(inferences[givers], BatchFlag.OUTPUT).any()
            return (given, taken) if stays or awaits else None
    return None
