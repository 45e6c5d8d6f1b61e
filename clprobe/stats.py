"""Comparing strategies that took turns: a paired t interval on each round's log ratio.

Frames are not the unit, because neighbours are alike: that would find differences in noise.
"""

import math
from collections.abc import Sequence

import numpy as np

from clprobe.result import Comparison, Verdict

EQUIVALENT = 1.02
_FLOOR_MS = 1e-6  # keeps the logarithm finite

Pair = tuple[float, float]  # of the baseline and a candidate
Pairs = Sequence[Pair]  # for each round
Interval = tuple[float, float | None, float | None]  # a ratio, its least and its most


def ratio_interval(pairs: Pairs, candidates: int = 1) -> Interval:
    """The intervals of all `candidates` hold together with 95% confidence (Bonferroni)."""
    from scipy.special import stdtrit  # slow to load, and showing a result does not need it

    baseline, candidate = np.log(np.maximum(pairs, _FLOOR_MS)).T
    logs = candidate - baseline
    mean, count = float(logs.mean()), len(logs)
    if count < 2:
        return math.exp(mean), None, None
    margin = stdtrit(count - 1, 1 - 0.025 / candidates) * logs.std(ddof=1) / math.sqrt(count)
    margin = min(margin, 14)  # a millionfold says "unknown" as well as any larger figure
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


def compare(
    cpu: Pairs, latency: Pairs, candidates: int, means: tuple[Pair, Pair] | None = None
) -> Comparison:
    """`means` are the CPU and the latency over all frames, as a report shows them."""
    of_cpu, of_latency = means or (None, None)
    ratio, low, high = _around(of_cpu, cpu, candidates)
    return Comparison(
        _verdict(low, high), ratio, low, high, *_around(of_latency, latency, candidates)
    )


def _around(means: Pair | None, pairs: Pairs, candidates: int) -> Interval:
    """The ratio of the means, in an interval that holds it as well as the typical round's ratio.

    One dear round hardly moves the typical ratio, but a user pays for it.
    """
    typical, low, high = ratio_interval(pairs, candidates)
    ratio = max(means[1], _FLOOR_MS) / max(means[0], _FLOOR_MS) if means else typical
    if low is None or high is None:
        return ratio, None, None
    return ratio, low * min(ratio / typical, 1), high * max(ratio / typical, 1)


def _verdict(low: float | None, high: float | None) -> Verdict:
    if low is None or high is None:
        return "inconclusive"
    if low >= 1 / EQUIVALENT and high <= EQUIVALENT:
        return "equivalent"
    return "lower" if high < 1 else "higher" if low > 1 else "inconclusive"
