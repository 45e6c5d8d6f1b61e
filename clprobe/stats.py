"""Comparing strategies that took turns: a paired t interval on each round's log ratio.

Frames are not the unit, because neighbours are alike: that would find differences in noise.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from clprobe.result import Comparison, Verdict

EQUIVALENT = 1.02
_FLOOR_MS = 1e-6  # keeps the logarithm finite

Pairs = Sequence[tuple[float, float]]  # baseline and candidate, for each round


def ratio_interval(pairs: Pairs, candidates: int = 1) -> tuple[float, float | None, float | None]:
    """The intervals of all `candidates` hold together with 95% confidence (Bonferroni)."""
    baseline, candidate = np.log(np.maximum(pairs, _FLOOR_MS)).T
    logs = candidate - baseline
    mean, count = float(logs.mean()), len(logs)
    if count < 2:
        return math.exp(mean), None, None
    margin = stdtrit(count - 1, 1 - 0.025 / candidates) * logs.std(ddof=1) / math.sqrt(count)
    margin = min(margin, 14)  # a millionfold says "unknown" as well as any larger figure
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


def compare(cpu: Pairs, latency: Pairs, candidates: int) -> Comparison:
    ratio, low, high = ratio_interval(cpu, candidates)
    return Comparison(_verdict(low, high), ratio, low, high, *ratio_interval(latency, candidates))


def _verdict(low: float | None, high: float | None) -> Verdict:
    if low is None or high is None:
        return "inconclusive"
    if low >= 1 / EQUIVALENT and high <= EQUIVALENT:
        return "equivalent"
    return "lower" if high < 1 else "higher" if low > 1 else "inconclusive"
