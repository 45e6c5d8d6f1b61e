"""Finding a traced program's loops, and its frames.

Each pass is in a module of its own, and knows nothing of the passes after it:

    divide    a batch that holds many frames, because the program never waits, becomes many batches
    join      the batches that make up one pass through a model become one inference
    group     inferences that do the same work become a loop
    start_up  tuning and warming up are set apart from the loops that last
    pace      the inferences of the loop that sets the pace each begin a frame
    whole     the other models and stages that a frame passes through are added to it

All of that is guessing. `named` takes the user's word for where frames begin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clprobe.analysis.frames import divide, group, join, named, pace, start_up, whole
from clprobe.analysis.frames.work import (
    LEAST_REPEATS,
    NO_LOOP,
    Mask,
    Work,
    inferences_of,
    ordered,
    work_of,
)
from clprobe.formats.capture.read import Capture, Integers, Records


@dataclass(frozen=True)
class Loops:
    work: Work
    inferences: Records  # in the order in which they finished; `loop` is NO_LOOP for one-off work
    is_frame: Mask  # one inference of each frame: the one that sets the pace
    prepared: int  # when the last tuning or warming up finished, or 0
    frames: Records  # those inferences again, stretched over their whole frames, as these finished
    frame_of: Integers  # each inference's place in `frames`, or NO_FRAME


def find_loops(capture: Capture, keys: Sequence[int] = ()) -> Loops:
    """`keys` are those of the kernel that begins each frame, if the user has named one."""
    work = divide.divide_batches(work_of(capture), capture.launches)
    work = named.cut_at(work, keys) if keys else work
    begins = np.zeros(len(work.batches), bool)
    inferences = _joined(work, capture.spans, begins)
    if keys:
        begins = named.beginnings(work, inferences, keys)
        inferences = _joined(work, capture.spans, begins)
    inferences = ordered(inferences, "finish")
    inferences["loop"] = group.loop_of_each(inferences, work)

    prepared = start_up.end_of_preparation(inferences)
    prepares = (inferences["finish"] <= prepared) | start_up.is_tuning(inferences)
    is_named = begins[inferences["first"]]
    if keys and np.count_nonzero(is_named & ~prepares) < LEAST_REPEATS <= is_named.sum():
        prepared, prepares = 0, np.zeros(len(inferences), bool)  # the user knows better
    inferences["loop"] = group.only_recurring(np.where(prepares, NO_LOOP, inferences["loop"]))

    is_frame = is_named & ~prepares if keys else pace.frames_among(inferences, work)
    frame = whole.frame_of_each(inferences, is_frame, capture.spans)
    return Loops(work, inferences, is_frame, prepared, *whole.whole_frames(inferences, frame))


def _joined(work: Work, spans: Records, begins: Mask) -> Records:
    """No inference reaches across a batch that `begins` a frame."""
    inferences = inferences_of(work)
    for joins in join.up_to_outputs, join.from_one_input:
        inferences = join.merge(inferences, joins(inferences) & ~begins[inferences["first"]])
    for joins in join.fixed_patterns, join.fixed_successors:  # models that alternate fit these too
        apart = join.rests_before(inferences, spans) | begins[inferences["first"]]
        inferences = join.merge(inferences, joins(inferences) & ~apart)
    return inferences
