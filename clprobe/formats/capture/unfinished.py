"""The call that a program was stuck in when its capture ended."""

from clprobe.formats.capture.read import Capture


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
