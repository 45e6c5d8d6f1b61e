"""Finding the size at which a network takes a given time a frame."""

import math

from clprobe.analysis.of_run import frame_ms
from clprobe.bench.job import Job
from clprobe.errors import ClprobeError
from clprobe.options.run import SIZES

_MOST_TRIALS = 6
_TRIAL_FRAMES = 7
_CLOSE_ENOUGH = 0.05  # of the wanted time
_LEAST_SLOPE = 0.2  # of the slope with no fixed cost; a flatter line between trials is noise
_MOST_GROWTH, _MOST_SHRINKING = 4, 8  # times the size, from one trial to the next


def scale(job: Job, wanted_ms: float, first_size: int) -> tuple[int, float]:
    """The size that came nearest, and its frame time."""
    tried: dict[int, float] = {}
    size = first_size
    while size not in tried and len(tried) < _MOST_TRIALS:
        job.progress(f"Scaling to {wanted_ms:.3g} ms a frame: trying size {size}", None)
        try:
            model = job.model(size)
        except ClprobeError:
            if not tried:
                raise
            break  # too large for the device
        tried[size] = frame_ms(job.trial(model, _TRIAL_FRAMES).whole())
        if abs(tried[size] / wanted_ms - 1) <= _CLOSE_ENOUGH:
            break
        size = _next_size(tried, wanted_ms)
    return min(tried.items(), key=lambda trial: abs(math.log(trial[1] / wanted_ms)))


def _next_size(tried: dict[int, float], wanted_ms: float) -> int:
    """Work grows as the size squared. A line through the last two trials allows for fixed costs."""
    *_, (size_a, ms_a), (size_b, ms_b) = (0, 0.0), *tried.items()
    slope, proportional = (ms_b - ms_a) / (size_b**2 - size_a**2), ms_b / size_b**2
    slope = slope if slope > _LEAST_SLOPE * proportional else proportional
    area = max(size_b**2 + (wanted_ms - ms_b) / slope, (size_b / _MOST_SHRINKING) ** 2)
    return min(max(round(math.sqrt(area)), SIZES[0]), _MOST_GROWTH * size_b, SIZES[1])
