from collections import Counter

import pytest

from clprobe.commands.run import default_rounds
from clprobe.errors import UsageError
from clprobe.options.run import RunOptions
from clprobe.strategies.order import balanced_orders
from clprobe.strategies.strategy import Strategy, parse


def test_each_strategy_runs_once_a_round_and_equally_often_in_each_place():
    orders = balanced_orders(4, 12)
    assert all(sorted(order) == [0, 1, 2, 3] for order in orders)
    assert set(Counter(pair for order in orders for pair in enumerate(order)).values()) == {3}
    assert orders == balanced_orders(4, 12) != balanced_orders(4, 12, seed=1)


def test_a_strategy_is_a_wait_and_options():
    expected = Strategy("callback+map+flush=10", "callback", flush=10, map=True)
    assert parse("Callback + map+flush=10") == expected


@pytest.mark.parametrize("text", ["", "map", "poll+", "poll+event", "poll+flush", "poll+map+map"])
def test_anything_else_is_refused(text):
    with pytest.raises(UsageError):
        parse(text)


def test_the_first_round_is_in_the_order_given():
    assert {tuple(balanced_orders(5, 3, seed)[0]) for seed in range(9)} == {(0, 1, 2, 3, 4)}


@pytest.mark.parametrize(
    ("options", "device", "rounds"),
    [({}, "cpu", 24), ({}, "gpu", 12), ({"size": 8}, "cpu", 12), ({"fps": 500}, "cpu", 12)],
)
def test_only_a_cpu_s_small_default_gets_more_rounds(options, device, rounds):
    assert default_rounds(RunOptions(**options), "detector", device) == rounds
