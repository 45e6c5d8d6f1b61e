"""What a program read back from the device, in a start that had CLPROBE_OUTPUTS=1."""

from collections import defaultdict
from typing import NamedTuple

from clprobe.formats.capture.read import Capture


class Output(NamedTuple):
    function: str
    bytes: int
    digest: int | None  # None if the program never learned that it was ready


def outputs_of(capture: Capture) -> dict[int, list[Output]]:
    """Each queue's reads and maps, in order. Queues are numbered in order of first use."""
    names = dict(enumerate(capture.values("function")))
    by_queue = defaultdict(list)
    for queue, function, has_digest, size, digest in capture.outputs.tolist():
        by_queue[queue].append(
            Output(names.get(function, ""), size, digest if has_digest else None)
        )
    return dict(by_queue)
