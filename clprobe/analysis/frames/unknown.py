"""What to tell a user whose `--frame KERNEL` begins no frames."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from clprobe.errors import IncompleteError, UsageError
from clprobe.formats.capture.read import Capture
from clprobe.formats.records import TallyKind
from clprobe.result import Result
from clprobe.words import listed

_MOST_LISTED = 12


class UnknownFrameError(UsageError, IncompleteError):
    """`result` has the measurement with guessed frames, so that a slip does not lose it."""


def without_frame(draft: Result) -> Result:
    return replace(draft, conditions=replace(draft.conditions, frame=None))


def unknown_frame(kernel: str, guessed: Result, captures: Sequence[Capture]) -> UnknownFrameError:
    launches: Counter[str] = Counter()
    for capture in captures:
        rows = zip(capture.tallies[["kind", "calls"]].tolist(), capture.tally_names, strict=True)
        for (kind, calls), name in rows:
            launches[name] += calls * (kind == TallyKind.KERNEL)
    # The kernels that begin a loop are the likeliest to be meant.
    firsts = [loop.first_kernel for loop in guessed.loops if loop.first_kernel]
    names = list(dict.fromkeys([*firsts, *(name for name, _ in (+launches).most_common())]))
    names = [name for name in names if name != kernel]
    more = [f"{len(names) - _MOST_LISTED} more"] * (len(names) > _MOST_LISTED)
    problem = (
        f"the kernel {kernel!r} does not begin three frames or more"
        if launches[kernel]
        else f"the program launched no kernel named {kernel!r}"
    )
    others = f" Its kernels are {listed([*names[:_MOST_LISTED], *more])}." if names else ""
    return UnknownFrameError(
        f"Cannot use --frame: {problem}.{others} Name the one that begins each frame, or leave "
        "--frame out. The frames of this measurement were guessed instead.",
        guessed,
    )
