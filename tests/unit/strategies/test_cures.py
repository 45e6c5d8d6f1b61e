from collections import Counter

import pytest

from clprobe.strategies.cures import order_of_turns, parse
from clprobe.strategies.strategy import Strategy


def test_the_wait_may_be_left_out_and_the_name_stays():
    assert parse("replay") == Strategy("replay", "original", replay=True)
    assert parse("Poll + flush=8+args") == Strategy("poll+flush=8+args", "poll", flush=8, args=True)


@pytest.mark.parametrize("count", [1, 2, 3, 7, 16])
def test_each_strategy_gets_each_place_in_a_round_equally_often(count):
    order = order_of_turns(count, seed=0)
    rounds = [order[first : first + count] for first in range(0, len(order), count)]
    assert all(sorted(each) == list(range(count)) for each in rounds)
    places = Counter(pair for each in rounds for pair in enumerate(each))
    assert (len(places), len(set(places.values()))) == (count * count, 1)
