"""How three workers share two cores, so that no test disturbs another's timing.

One worker runs the `untimed` tests at idle priority, in whatever time the others leave. Those two
run the other live tests side by side. Then one of them runs those marked `alone`, one at a time,
while the other helps with the untimed ones.
"""

import fcntl
import os
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

UNIT = Path(__file__).with_name("unit")
# Untimed tests that are enough to keep their worker busy until the live ones run alone.
FIRST = UNIT, Path(__file__).parent / "integration" / "bench"


def kind(item):
    if item.get_closest_marker("alone"):
        return "alone"
    if item.get_closest_marker("untimed") or item.path.is_relative_to(UNIT):
        return "untimed"
    return "together"


def place(item):
    """Its rank in the queue, and its group. A group goes to one worker, which sets it up once."""
    file = f"{item.path.parent.name}/{item.path.stem}"
    if kind(item) != "untimed":
        return (len(FIRST), file) if kind(item) == "together" else (len(FIRST) + 1, "alone")
    ranks = [rank for rank, folder in enumerate(FIRST) if item.path.is_relative_to(folder)]
    return (ranks[0], "untimed") if ranks else (len(FIRST) + 2, f"untimed/{file}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: place(item)[0])
    for item in items:
        item.add_marker(pytest.mark.xdist_group(place(item)[1]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with idle_priority() if kind(item) == "untimed" else cores(to_itself=kind(item) == "alone"):
        return (yield)


@contextmanager
def cores(to_itself):
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if to_itself else fcntl.LOCK_SH)
        yield


@contextmanager
def idle_priority():
    if "PYTEST_XDIST_WORKER" not in os.environ or not hasattr(os, "SCHED_IDLE"):
        yield
        return
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    yield
    with suppress(PermissionError):  # only root may, but by now the timed tests have their workers
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
