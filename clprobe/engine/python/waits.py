"""Ways to sleep until an event has finished. native/wait.c is the C side, and has the reasons."""

import threading
import time
from collections import deque

import pyopencl as cl

History = deque[float]  # how long recent waits took, in seconds

_COMPLETE = cl.command_execution_status.COMPLETE


def new_history() -> History:
    return deque(maxlen=8)


def is_over(event: cl.Event) -> bool:
    return event.command_execution_status <= _COMPLETE


def callback(event: cl.Event) -> None:
    woken = threading.Event()
    event.set_callback(_COMPLETE, lambda status: woken.set())
    while not woken.wait(0.1) and not is_over(event):
        pass


def poll(event: cl.Event) -> None:
    start = time.perf_counter()
    while not is_over(event):
        time.sleep(min(max((time.perf_counter() - start) / 4, 50e-6), 1e-3))


def predict(event: cl.Event, history: History) -> None:
    start = time.perf_counter()
    nap = min(history, default=0) * 31 / 32 - 300e-6
    if nap > 0:
        time.sleep(nap)
        if is_over(event):
            history.clear()
            return
    poll(event)
    history.append(time.perf_counter() - start)
