"""Ways to sleep until an event has finished. native/wait.c is the C side, and has the reasons.

tests/integration/bench/test_waits.py holds both to the same naps. Times here are seconds.
"""

import threading
import time
from collections import deque
from dataclasses import dataclass, field

import pyopencl as cl

_COMPLETE = cl.command_execution_status.COMPLETE
_LONGEST_SLEEP = 4e-3
_SHORTEST_NAP, _LONGEST_NAP = 50e-6, 1e-3
_WAKING_UP = 300e-6


@dataclass
class History:
    """How long recent waits took at one place in a frame."""

    durations: deque[float] = field(default_factory=lambda: deque(maxlen=8))


def is_over(event: cl.Event) -> bool:
    return event.command_execution_status <= _COMPLETE


def callback(event: cl.Event) -> None:
    if is_over(event):
        return
    asleep = threading.Lock()  # far cheaper to wait on than a threading.Event
    asleep.acquire()
    event.set_callback(_COMPLETE, lambda status: asleep.release())
    while not asleep.acquire(timeout=_LONGEST_SLEEP) and not is_over(event):
        pass


def poll(event: cl.Event) -> None:
    start = time.perf_counter()
    while not is_over(event):
        time.sleep(min(max((time.perf_counter() - start) / 4, _SHORTEST_NAP), _LONGEST_NAP))


def predict(event: cl.Event, history: History) -> None:
    if is_over(event):
        return
    start, waited = time.perf_counter(), 0.0
    until = min(history.durations, default=0) * 31 / 32 - _WAKING_UP
    while until - waited > _SHORTEST_NAP:
        time.sleep(min(until - waited, _LONGEST_SLEEP))
        if is_over(event):
            history.durations.append(waited)
            return
        waited = time.perf_counter() - start
    poll(event)
    history.durations.append(time.perf_counter() - start)
