"""The order in which strategies take their turns."""

import random


def balanced_orders(count: int, rounds: int, seed: int = 0) -> list[list[int]]:
    """Rows of random Latin squares: over `count` rounds, each strategy runs in each place once."""
    shuffle = random.Random(seed).sample
    orders: list[list[int]] = []
    while len(orders) < rounds:
        rows, columns, symbols = (shuffle(range(count), count) for _ in range(3))
        orders += [[symbols[(row + column) % count] for column in columns] for row in rows]
    return orders[:rounds]
