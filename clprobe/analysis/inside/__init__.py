"""Looking inside the driver: the kernel's share of each thread, ioctls, libraries and stacks."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from clprobe.capture.read import Capture, Records
from clprobe.result import Result

# Gives a local copy of one of the target's files, or None.
Fetch = Callable[[str], Path | None]


def sensors_of(capture: Capture) -> dict[str, str]:
    """The name of each file that the preloaded library polled, by its path."""
    entries = (each.partition(" ") for each in "".join(capture.values("sensors")).split(";"))
    return {path: name for path, _, name in entries if name}


def look_inside(
    result: Result,
    measured: Sequence[Sequence[tuple[Capture, Records]]],
    sensors: Mapping[str, str] | None = None,
    fetch: Fetch = Path,
) -> Result:
    """`measured` has an entry for each case: its windows in the capture of each process."""
    return result
