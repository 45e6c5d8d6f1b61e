"""The comparison's error rates, on invented time."""

import numpy as np
import pytest

from clprobe.stats import compare
from clprobe.strategies.order import balanced_orders

ROUNDS, FRAMES, TRIALS = 12, 5, 1000


def simulate(random, costs):
    """Each round's means, on a device that heats up and whose noise lingers for several frames."""
    count = len(costs)
    noise = random.normal(0, 0.03, ROUNDS * count * FRAMES)
    noise = np.convolve(noise, 0.8 ** np.arange(30))[: len(noise)]
    heat = 0.3 * (1 - np.exp(-3 * np.linspace(0, 1, len(noise))))
    blocks = np.exp(heat + noise).reshape(ROUNDS, count, FRAMES).mean(axis=2)
    places = np.argsort(balanced_orders(count, ROUNDS, int(random.integers(1 << 30))), axis=1)
    return np.take_along_axis(blocks, places, axis=1) * costs


def verdicts(means):
    pairs = [list(zip(means[:, 0], column, strict=True)) for column in means.T[1:]]
    return [compare(each, each, len(pairs)).verdict for each in pairs]


@pytest.mark.parametrize("count", [2, 7])
def test_identical_strategies_are_called_different_about_5_percent_of_the_time(count):
    random = np.random.default_rng(1)
    alarms = [
        {"lower", "higher"} & {*verdicts(simulate(random, [1] * count))} for _ in range(TRIALS)
    ]
    assert np.mean([bool(each) for each in alarms]) <= 0.06


def test_a_real_saving_is_found():
    random = np.random.default_rng(2)
    found = [verdicts(simulate(random, [1, 0.85, 1.15])) for _ in range(200)]
    assert found.count(["lower", "higher"]) > 190


def test_a_sure_difference_within_two_percent_is_equivalent_and_one_round_says_nothing():
    pairs = [(10, 9.9), (11, 10.9), (12, 11.88)]
    assert compare(pairs, pairs, 1).verdict == "equivalent"
    alone = compare(pairs[:1], pairs[:1], 1)
    assert (alone.verdict, alone.low) == ("inconclusive", None)
