"""Telling a change in a series of numbers from its noise. Nothing here knows what they measure."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from clprobe.analysis.clocks import Floats

Shape = Literal["step", "creep", "spell"]

LEAST_READINGS = 4  # for growth to show

_CLEAR = 3  # a change is this many times the scatter that its shape leaves unexplained
_EXPLAINS = 0.6  # and its shape accounts for this share of the series' variance
_SIMPLER = 0.5  # a shape with more freedom must leave no more than this of a simpler one's error
_STILL = 0.25  # growth is lasting if no stretch grows by less than this share of the mean
_LATEST_ONSET = 0.9  # of the series


class Shift(NamedTuple):
    """The values before `first` are at one level. Those from `stop` on are at the other, or in a
    spell, those in between."""

    shape: Shape
    first: int
    stop: int


class Growth(NamedTuple):
    onset: float  # when it began
    slope: float


def running_median(values: Floats, width: int) -> Floats:
    """It follows a step exactly, and ignores whatever lasts for less than half of the width."""
    padded = np.pad(values, width // 2, mode="reflect")
    return np.asarray(np.median(sliding_window_view(padded, width // 2 * 2 + 1), axis=1))


def find_shift(values: Floats, shortest: int) -> Shift | None:
    """The one change that best describes evenly spaced values, if it stands out from the rest.

    Each level lasts for at least `shortest` values. The work grows with the cube of their number.
    """
    count = len(values)
    if count < 2 * shortest + 1:
        return None
    values = _by_ratio(values)
    smooth, at = running_median(values, 3), np.arange(count)
    first, stop = (each[:, None] for each in np.triu_indices(count + 1))
    length, is_inside = stop - first, (first >= shortest) & (stop <= count - shortest)
    ramps = np.clip((at + 0.5 - first) / np.maximum(length, 0.5), 0, 1)
    # Each shape, how much of the error so far it may leave, its models, and which are allowed.
    families: list[tuple[Shape, float, NDArray[Any], NDArray[Any]]] = [
        ("step", 1, ramps, is_inside & (length == 0)),
        ("creep", 1, ramps, length == count),
        ("creep", _SIMPLER, ramps, length >= 2 * shortest),
        ("spell", _SIMPLER, 1.0 * ((first <= at) & (at < stop)), is_inside & (length >= shortest)),
    ]
    best, least, fitted = None, np.inf, smooth
    for shape, share, models, is_allowed in families:
        if not len(places := np.flatnonzero(is_allowed)):
            continue
        place, fit = _best_fit(models[places], smooth)
        if (error := float(((smooth - fit) ** 2).sum())) < share * least:
            best = Shift(shape, first[places[place]].item(), stop[places[place]].item())
            least, fitted = error, fit
    stands_out = np.ptp(fitted) > _CLEAR * np.percentile(np.abs(values - fitted), 80)
    return best if stands_out and least <= (1 - _EXPLAINS) * count * smooth.var() else None


def place_of_step(values: Floats) -> int:
    """How many of the values come before the step that they are known to hold."""
    values, before = _by_ratio(values), np.arange(1, len(values))
    lead = np.cumsum(values - values.mean())[:-1]
    return int(before[np.argmax(lead**2 / (before * (len(values) - before)))]) if len(lead) else 0


def find_growth(times: Floats, values: Floats, least: float) -> Growth | None:
    """Growth by at least so much, which goes on to the end. A jump or a plateau is none."""
    if len(times) < LEAST_READINGS or np.ptp(values) < least:
        return None
    # Something that fills early on can hide slower growth, so the later half gets its own look.
    for start in _onset(times, values), len(times) // 2:
        x, y = times[start:] - times[start], values[start:]
        if len(x) < LEAST_READINGS or x[-1] <= 0:
            continue
        slope, offset = np.polyfit(x / x[-1], y, 1) / [x[-1], 1]
        centres = [[np.median(part) for part in np.array_split(each, 4)] for each in (x, y)]
        across, up = np.diff(centres)
        scatter = np.std(y - slope * x - offset)
        if (up > _STILL * slope * across).all() and slope * x[-1] >= max(least, 6 * scatter):
            return Growth(float(times[start + _still_at_first(x, y, slope)]), float(slope))
    return None


def _by_ratio(values: Floats) -> Floats:
    """Scatter grows with the level, so ratios count. But not those among values near zero."""
    return np.asarray(np.log(np.maximum(values, 0) + max(values.max() / 20, 1e-12)))


def _onset(times: Floats, values: Floats) -> int:
    """Where a level line that turns into a straight rise fits best."""
    x, y = (times - times[0]) / np.ptp(times), values - values.mean()

    def onward(terms: Floats) -> Floats:
        return np.cumsum(terms[::-1])[::-1]

    count = onward(np.ones(len(x)))
    rise = onward(x) - count * x
    squares = onward(x**2) - 2 * x * onward(x) + count * x**2 - rise**2 / len(x)
    explained = (onward(x * y) - x * onward(y)) ** 2 / np.maximum(squares, 1e-12)
    errors = (y @ y - explained)[x <= _LATEST_ONSET]
    return int(np.argmin(errors)) if errors.min() < _SIMPLER * errors[0] else 0


def _still_at_first(times: Floats, values: Floats, slope: float) -> int:
    """How many readings pass before an even rise begins. A jump among them draws a line early."""
    shares = np.clip(np.diff(values) / np.maximum(slope * np.diff(times), 1e-12), 0, 1)
    if np.percentile(shares[len(shares) // 2 :], 10) < 0.5:  # it rises in fits and starts
        return 0
    return int(np.argmin(np.r_[0, np.cumsum(shares - 0.5)]))


def _best_fit(models: Floats, values: Floats) -> tuple[int, Floats]:
    """Which row fits best when it is scaled and shifted, and what it then is."""
    models = models - models.mean(axis=1, keepdims=True)
    products, squares = models @ values, np.maximum((models**2).sum(axis=1), 1e-12)
    best = int(np.argmax(products**2 / squares))
    return best, values.mean() + models[best] * products[best] / squares[best]
