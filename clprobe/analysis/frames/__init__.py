"""Finding a traced program's loops, and the runs of them that are its frames.

Each pass is in a module of its own, and knows nothing of the passes after it:

    divide    a batch that holds many frames, because the program never waits, becomes many batches
    join      the batches that make up one run of a model become one run
    group     runs that do the same work become a loop
    start_up  tuning and warming up are set apart from the loops that last
    pace      the runs of the loop that sets the pace become the frames
"""

from dataclasses import dataclass

from clprobe.analysis.frames import divide, group, join, pace, start_up
from clprobe.analysis.frames.work import NO_LOOP, Mask, Work, ordered, runs_of, work_of
from clprobe.formats.capture.read import Capture, Records


@dataclass(frozen=True)
class Loops:
    work: Work
    runs: Records  # in the order in which they finished; `loop` is NO_LOOP for one-off work
    is_frame: Mask
    prepared: int  # when the last tuning or warming up finished, or 0


def find_loops(capture: Capture) -> Loops:
    work = divide.divide_batches(work_of(capture), capture.launches)
    runs = runs_of(work)
    for joins in join.up_to_outputs, join.from_one_input:
        runs = join.merge(runs, joins(runs))
    for joins in join.fixed_patterns, join.fixed_successors:  # models that alternate fit these too
        runs = join.merge(runs, joins(runs) & ~join.rests_before(runs, capture.spans))
    runs = ordered(runs, "finish")
    runs["loop"] = group.loop_of_runs(runs, work)

    prepared = start_up.end_of_preparation(runs)
    runs["loop"][(runs["finish"] <= prepared) | start_up.is_tuning(runs)] = NO_LOOP
    runs["loop"] = group.only_recurring(runs["loop"])
    return Loops(work, runs, pace.frames_among(runs, work), prepared)
