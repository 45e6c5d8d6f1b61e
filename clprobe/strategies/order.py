"""The order in which strategies take their turns."""

import random


def balanced_orders(count: int, rounds: int, seed: int = 0) -> list[list[int]]:
    """Rows of random Latin squares: over `count` rounds, each strategy runs in each place once.

    The first row is in the order given, so that the baseline is measured before anything else.
    """
    shuffle = random.Random(seed).sample
    orders: list[list[int]] = []
    while len(orders) < rounds:
        rows, columns, symbols = (shuffle(range(count), count) for _ in range(3))
        orders += [[symbols[(row + column) % count] for column in columns] for row in rows]
    return [[orders[0].index(each) for each in order] for order in orders[:rounds]]
