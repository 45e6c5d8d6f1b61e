"""Figures a frame that are fair when frames differ in their work.

A model that runs now and then falls into one strategy's turn and misses the next one's. Divided by
their bare numbers of frames, those turns would differ by luck. So a window's cost is divided by the
number of average frames that its work amounts to.
"""

import numpy as np

from clprobe.analysis.clocks import Floats
from clprobe.capture.read import Records

_SHARES = np.linspace(0, 1, 101)
# Where a strategy's own turns say little, the other strategies' decide; and where none do, a half.
_WEIGHT_OF_OTHERS = 0.05
_WEIGHT_OF_HALF = 1e-4


def average_frames(windows: Records, cost: Floats, frames: Floats, by_launches: Floats) -> Floats:
    """`by_launches` is each window's launches, divided by those of an average frame.

    One share of a frame's cost follows its launches, and the rest comes with every frame. That
    share is chosen, for each strategy, so that its turns come out most alike.
    """
    turns, turn = np.unique(windows[["variant", "round"]], return_inverse=True)
    costs, counts, works = (np.bincount(turn, each) for each in (cost, frames, by_launches))
    usable = (costs > 0) & (counts > 0) & (works > 0)

    def scatter(variant: int) -> Floats:
        """For each share, of the logarithms of the strategy's costs a frame."""
        own = usable & (turns["variant"] == variant)
        if not own.any():
            return np.zeros(len(_SHARES))
        logs = np.log(costs[own] / (counts[own] + np.outer(_SHARES, works[own] - counts[own])))
        return np.asarray(logs.var(axis=1) * own.sum())

    scatters = {variant: scatter(variant) for variant in np.unique(turns["variant"]).tolist()}
    common = _WEIGHT_OF_OTHERS * sum(scatters.values()) + _WEIGHT_OF_HALF * (_SHARES - 0.5) ** 2
    shares = np.zeros(len(windows))
    for variant, own in scatters.items():
        shares[windows["variant"] == variant] = _SHARES[np.argmin(own + common)]
    return frames + shares * (by_launches - frames)
