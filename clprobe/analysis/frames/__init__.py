"""Finding a traced program's loops, and the runs of them that are its frames.

Each pass is in a module of its own, and knows nothing of the passes after it:

    divide    a batch that holds many frames, because the program never waits, becomes many batches
    join      the batches that make up one run of a model become one run
    group     runs that do the same work become a loop
    start_up  tuning and warming up are set apart from the loops that last
    pace      the runs of the loop that sets the pace each begin a frame
    whole     the other models and stages that a frame passes through are added to it

All of that is guessing. `named` takes the user's word for where frames begin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clprobe.analysis.frames import divide, group, join, named, pace, start_up, whole
from clprobe.analysis.frames.work import LEAST_RUNS, NO_LOOP, Mask, Work, ordered, runs_of, work_of
from clprobe.formats.capture.read import Capture, Integers, Records


@dataclass(frozen=True)
class Loops:
    work: Work
    runs: Records  # in the order in which they finished; `loop` is NO_LOOP for one-off work
    is_frame: Mask  # one run of each frame: the one that sets the pace
    prepared: int  # when the last tuning or warming up finished, or 0
    frames: Records  # those runs again, stretched over their whole frames, as these finished
    frame_of: Integers  # each run's place in `frames`, or NO_FRAME


def find_loops(capture: Capture, keys: Sequence[int] = ()) -> Loops:
    """`keys` are those of the kernel that begins each frame, if the user has named one."""
    work = divide.divide_batches(work_of(capture), capture.launches)
    work = named.cut_at(work, keys) if keys else work
    begins = np.zeros(len(work.batches), bool)
    runs = _joined(work, capture.spans, begins)
    if keys:
        begins = named.beginnings(work, runs, keys)
        runs = _joined(work, capture.spans, begins)
    runs = ordered(runs, "finish")
    runs["loop"] = group.loop_of_runs(runs, work)

    prepared = start_up.end_of_preparation(runs)
    prepares = (runs["finish"] <= prepared) | start_up.is_tuning(runs)
    is_named = begins[runs["first"]]
    if keys and np.count_nonzero(is_named & ~prepares) < LEAST_RUNS <= is_named.sum():
        prepared, prepares = 0, np.zeros(len(runs), bool)  # the user knows better
    runs["loop"] = group.only_recurring(np.where(prepares, NO_LOOP, runs["loop"]))

    is_frame = is_named & ~prepares if keys else pace.frames_among(runs, work)
    frame = whole.frame_of_runs(runs, is_frame, capture.spans)
    return Loops(work, runs, is_frame, prepared, *whole.whole_frames(runs, frame))


def _joined(work: Work, spans: Records, begins: Mask) -> Records:
    """No run reaches across a batch that `begins` a frame."""
    runs = runs_of(work)
    for joins in join.up_to_outputs, join.from_one_input:
        runs = join.merge(runs, joins(runs) & ~begins[runs["first"]])
    for joins in join.fixed_patterns, join.fixed_successors:  # models that alternate fit these too
        apart = join.rests_before(runs, spans) | begins[runs["first"]]
        runs = join.merge(runs, joins(runs) & ~apart)
    return runs
