"""Finding the stretch of a sequence that repeats exactly."""

from typing import NamedTuple

import numpy as np

from clprobe.formats.capture.read import Records


class Repetition(NamedTuple):
    start: int
    stop: int
    period: int


def repetition(symbols: Records) -> Repetition | None:
    """The shortest period of the sequence's middle half, and how far it holds on either side.

    The ends are left out because that is where programs start up and clean up.
    """
    quarter = len(symbols) // 4
    middle = symbols[quarter : len(symbols) - quarter]
    data, size = middle.tobytes(), middle.itemsize
    # Text repeats every n bytes if its first half comes again n bytes on.
    period = data.find(data[: len(middle) // 2 * size], size) // size
    if period < 1 or not np.array_equal(middle[period:], middle[:-period]):
        return None
    breaks = np.flatnonzero(symbols[period:] != symbols[:-period])
    start = breaks[breaks < quarter].max(initial=-1) + 1
    stop = breaks[breaks >= quarter].min(initial=len(symbols) - period) + period
    return Repetition(int(start), int(stop), period)
