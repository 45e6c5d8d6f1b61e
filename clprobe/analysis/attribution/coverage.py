"""How much of what a traced program did after its start-up lies in the steady state."""

from collections.abc import Sequence

import numpy as np

from clprobe.analysis.attribution import tallies
from clprobe.analysis.attribution.process import Looping, Process
from clprobe.analysis.frames.steady import Steady, cpu_before_exit, cpu_between
from clprobe.result import Coverage


def coverage_of(processes: Sequence[Process]) -> Coverage:
    """A process without frames has no start-up of its own, so the first one's stands for it."""
    first = next(each.steady for each in processes if isinstance(each, Looping))
    inside, outside = np.sum(
        [_divided(each, each.steady if isinstance(each, Looping) else first) for each in processes],
        axis=0,
    )
    return Coverage(*(1 - outside / np.maximum(inside + outside, 1)).tolist())


def _divided(process: Process, steady: Steady) -> list[tuple[float, float]]:
    """The CPU and the launches in the steady state, and then those after it."""
    capture = process.capture
    batches = steady.loops.inferences if isinstance(process, Looping) else capture.batches
    # The launches of each frame, after those of start-up and before those that came later.
    places = np.searchsorted(steady.edges, batches["begin"], "right")
    _, *in_frames, later = np.bincount(places, batches["kernels"], len(steady.edges) + 1)
    cpu, launches = cpu_between(capture, steady.start, steady.end), sum(in_frames)
    later_cpu = cpu_before_exit(capture, steady.end)

    # Launches that no batch records came last: the capture was full, or the process was killed.
    made = tallies.in_all(capture).launches if capture.full else capture.spans["kernels"].sum()
    later += max(made - batches["kernels"].sum(), 0)
    if capture.full:  # samples stop too, so the program is taken to have gone on as before
        later_cpu = max(later_cpu, cpu * later / max(launches, 1))
    # The last frame's other models come after its edge, and a signal may cut a frame short.
    is_last_frame = later <= np.percentile(in_frames, 90)
    return [(cpu, launches), (later_cpu, 0 if is_last_frame else later)]
