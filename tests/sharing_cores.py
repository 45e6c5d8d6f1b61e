"""How the tests share the cores under `pytest -n`, so that none disturbs another's timing.

Most live tests run side by side. Then those marked `alone` run one at a time, while the `untimed`
ones fill whatever time that leaves on the cores.
"""

import fcntl
import os
from pathlib import Path

import pytest

UNIT = Path(__file__).with_name("unit")
ORDER = ["together", "alone", "untimed"]


def kind(item):
    if item.get_closest_marker("alone"):
        return "alone"
    if item.get_closest_marker("untimed") or item.path.is_relative_to(UNIT):
        return "untimed"
    return "together"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests go to one worker, so that what they share is set up once."""
    items.sort(key=lambda item: ORDER.index(kind(item)))
    for item in items:
        file = f"{kind(item)}-{item.path.parent.name}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group("alone" if kind(item) == "alone" else file))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    if kind(item) == "untimed":
        give_way()
        return (yield)
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if kind(item) == "alone" else fcntl.LOCK_SH)
        return (yield)


def give_way():
    """For good, since only root may undo it. That is why the untimed tests come last."""
    if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "SCHED_IDLE"):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
