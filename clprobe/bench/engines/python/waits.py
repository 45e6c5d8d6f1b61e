"""Ways to sleep until an event has finished. native/wait.c is the C side, and has the reasons.

tests/integration/bench/test_waits.py holds both to the same naps. Times here are seconds.
"""

import threading
import time
from collections import deque
from dataclasses import dataclass, field

import pyopencl as cl

_COMPLETE = cl.command_execution_status.COMPLETE
_PATIENCE = 0.1  # with a callback that does not come
_SHORTEST_NAP, _LONGEST_NAP = 50e-6, 1e-3
_WAKING_UP = 300e-6
_LEAST_CAUTION, _MOST_CAUTION = 8, 1024


@dataclass
class History:
    """How long recent waits took at one place in a frame."""

    durations: deque[float] = field(default_factory=lambda: deque(maxlen=8))
    polls_left: int = 0  # waits to sit through by polling, before predicting again
    caution: int = 0  # how many those were after the last bad oversleep


def is_over(event: cl.Event) -> bool:
    return event.command_execution_status <= _COMPLETE


def callback(event: cl.Event) -> None:
    woken = threading.Event()
    event.set_callback(_COMPLETE, lambda status: woken.set())
    while not is_over(event) and not woken.wait(_PATIENCE):
        pass


def poll(event: cl.Event) -> None:
    start = time.perf_counter()
    while not is_over(event):
        time.sleep(min(max((time.perf_counter() - start) / 4, _SHORTEST_NAP), _LONGEST_NAP))


def predict(event: cl.Event, history: History) -> None:
    start = time.perf_counter()
    nap = min(history.durations, default=0) * 31 / 32 - _WAKING_UP
    if history.polls_left:
        history.polls_left -= 1
    elif nap > 0:
        time.sleep(nap * 7 / 8)
        if is_over(event):
            history.caution = min(max(2 * history.caution, _LEAST_CAUTION), _MOST_CAUTION)
            history.polls_left = history.caution
            history.durations.clear()
            return
        time.sleep(nap / 8)
        if is_over(event):
            history.durations.append(nap * 7 / 8)
            return
    poll(event)
    history.durations.append(time.perf_counter() - start)
