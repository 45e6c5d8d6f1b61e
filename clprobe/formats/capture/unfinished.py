"""The call that a program was stuck in when its capture ended."""

from clprobe.formats.capture.read import Capture

_LONGEST_CALL = 2_000_000_000  # nanoseconds, in the midst of a loop of frames


def unfinished_call(capture: Capture) -> tuple[str, int] | None:
    """The first function that some thread had entered and not left, and since when."""
    names, spans = capture.values("function"), capture.spans
    stuck = spans[
        (spans["end"] == 0) & (spans["under_way"] > 0) & (spans["under_way"] <= len(names))
    ]
    if not len(stuck):
        return None
    since = stuck["start"] + stuck["wall"].sum(axis=1)
    return names[stuck["under_way"][since.argmin()] - 1], int(since.min())


def is_stuck(capture: Capture) -> bool:
    """Whether a call had not returned for seconds, and no other thread had launched anything."""
    if not (call := unfinished_call(capture)):
        return False
    since = capture.batches["end"].max(initial=call[1])
    return bool(capture.samples["time"].max(initial=0) - since > _LONGEST_CALL)
