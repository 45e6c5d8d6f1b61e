"""What keeps a program's launches from being replayed, and what to change about it.

The reasons are the library's own words, from native/tracer/counts.h.
"""

from collections import Counter
from collections.abc import Sequence

from clprobe.result import Obstacle
from clprobe.words import capitalised, listed

# Replay gives this reason while it learns, and after any other obstacle, so it says the least.
_VAGUE = "the launches did not repeat exactly"
_CUT_SHORT = "too few launches repeat in a row"
# A reason is told if it has this share of the commonest one's launches, up to this many reasons.
_WORTH_TELLING = 0.25
_MOST_REASONS = 2
_MOST_PLACES = 3
_NEW_DRIVER = "Only another driver can change that."

CHANGES = {
    _VAGUE: "Launch the same kernels in the same order in every frame.",
    _CUT_SHORT: "Move transfers, waits and launches that change to the frame's start or end.",
    "an argument changes from frame to frame": "Pass the value in a small buffer instead, and "
    "write that once a frame.",
    "an argument is another buffer or image in each frame": "Make the buffer once, and reuse it.",
    "the work size or offset changes from frame to frame": "Launch the largest size every time, "
    "and pass the true one in a buffer.",
    "a launch waits for a user event or for another queue": "Use one queue, or wait for the event "
    "before the frame's first launch.",
    "the queue is profiled": "Make the queue without CL_QUEUE_PROFILING_ENABLE.",
    "the queue is out of order": "Make the queue without CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE.",
    "a kernel uses shared virtual memory": "Give it buffers instead.",
    "an argument was not set with clSetKernelArg on this kernel": "Set every argument again after "
    "clCloneKernel.",
    "an argument is a sampler": "Declare the sampler as a constant in the kernel's source.",
    "an argument is of a kind that has not passed a test on this driver": "Pass a plain buffer "
    "there, or try a newer driver.",
    "the launches have events": "Pass NULL for each event that is not needed.",
    "the device may be waiting for a user event": "Complete user events before launching more.",
    "part of the program may call the driver unseen": "Load the library without RTLD_DEEPBIND, "
    "and look vendors' functions up instead of linking to them.",
    "the driver cannot record launches": _NEW_DRIVER,
    "the driver's recordings failed a test on changing data": _NEW_DRIVER,
    "the driver refused the recording": _NEW_DRIVER,
}


def describe(obstacles: Sequence[Obstacle], reason: str | None = None) -> str:
    """Sentences on the main obstacles. `reason` stands in where no kernel is to blame."""
    counts = Counter[str]()
    for obstacle in obstacles:
        counts[obstacle.reason] += obstacle.count
    if not counts:
        return CHANGES.get(reason or "", "")
    # A launch that cannot be replayed cuts its neighbours short, so its own reason comes first.
    ranked = sorted(counts, key=lambda each: (each in (_VAGUE, _CUT_SHORT), -counts[each]))
    told = [each for each in ranked if counts[each] >= _WORTH_TELLING * counts[ranked[0]]]
    told = [each for each in told if each != _VAGUE] or told
    return " ".join(_one(each, obstacles) for each in told[:_MOST_REASONS])


def _one(reason: str, obstacles: Sequence[Obstacle]) -> str:
    own = (each for each in obstacles if each.reason == reason and each.kernel)
    places = list(dict.fromkeys(map(_place, own)))
    if more := len(places[_MOST_PLACES:]):
        places[_MOST_PLACES:] = [f"{more:,} more"]
    fact = f"In {listed(places)}, {reason}." if places else f"{capitalised(reason)}."
    return f"{fact} {CHANGES.get(reason, '')}".rstrip()


def _place(obstacle: Obstacle) -> str:
    which = "" if obstacle.argument is None else f" (argument {obstacle.argument})"
    return f"the kernel {obstacle.kernel}{which}"
