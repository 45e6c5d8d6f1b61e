"""The waits on invented time. Every test runs against the Python copy and the C one."""

import ctypes
import random
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from clprobe.bench.engines.python import waits
from tests import driver

BOUND_MS = 4  # on any oversleeping; docs/cures.md states it
FAILED = -5  # the status of an event whose command failed


class Woke(NamedTuple):
    late_ms: float
    naps: int


class InPython:
    """It is the clock, the event and the thing that a callback wakes, all at once."""

    def __init__(self):
        self.now, self.history = 0.0, waits.History()

    def __call__(self, how, ms, status=0, calls_back=True):
        self.end, self.naps = self.now + ms / 1000, 0
        self.status, self.calls_back = status, calls_back
        getattr(waits, how)(*([self, self.history] if how == "predict" else [self]))
        return Woke(1000 * (self.now - self.end), self.naps)

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.naps += 1

    @property
    def command_execution_status(self):
        return 1 if self.now < self.end else self.status

    def set_callback(self, status, function):
        pass

    def acquire(self, timeout=None):
        if timeout is None:
            return True
        woken = self.calls_back and self.end - self.now <= timeout
        self.sleep(self.end - self.now if woken else timeout)
        return woken


@pytest.fixture
def in_python(monkeypatch):
    waiter = InPython()
    monkeypatch.setattr(waits, "time", waiter)
    monkeypatch.setattr(waits, "threading", SimpleNamespace(Lock=lambda: waiter))
    return waiter


@pytest.fixture
def in_c(compiled):
    library = ctypes.CDLL(compiled(Path(__file__).with_name("invented_time.c"), *driver.SHARED))
    library.wait_for.restype = ctypes.c_int64
    library.forget()

    def wait(how, ms, status=0, calls_back=True):
        length, naps = ctypes.c_int64(round(ms * 1e6)), ctypes.c_int64()
        late = library.wait_for(how.encode(), length, status, calls_back, ctypes.byref(naps))
        return Woke(late / 1e6, naps.value)

    return wait


@pytest.fixture(params=["in_python", "in_c"])
def wait(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("how", ["callback", "poll", "predict"])
def test_no_wait_ends_early_or_sleeps_on_a_finished_event_or_misses_a_failure(wait, how):
    assert wait(how, 0) == (0, 0)
    assert -1e-9 <= wait(how, 20).late_ms <= 1
    assert -1e-9 <= wait(how, 20, status=FAILED).late_ms <= 1


def test_a_callback_wakes_the_thread_at_once_and_a_lost_one_costs_one_sleep(wait):
    assert wait("callback", 47) == (pytest.approx(0, abs=1e-6), 12)
    assert wait("callback", 45, calls_back=False) == (pytest.approx(3), 12)


@pytest.mark.parametrize("how", ["callback", "poll", "predict"])
def test_no_wait_oversleeps_by_more_than_the_bound_whatever_came_before(wait, how):
    draw = random.Random(0)
    lengths = [5000, 5, 5, *(10 ** draw.uniform(-1, 3) for _ in range(40))]
    for ms in lengths:
        for _ in range(draw.choice([1, 9])):
            assert -1e-9 <= wait(how, ms, calls_back=False).late_ms <= BOUND_MS


def test_polling_keeps_short_waits_short_and_long_ones_cheap(wait):
    assert wait("poll", 0.4).late_ms <= 0.1
    woke = wait("poll", 48)
    assert woke.late_ms <= 1
    assert woke.naps <= 48 + 20


def test_predict_sleeps_through_steady_frames_and_recovers_when_they_get_faster(wait):
    steady = [wait("predict", 48) for _ in range(5)]
    assert max(each.late_ms for each in steady) <= 1
    assert steady[-1].naps < steady[0].naps / 2  # the first only polls
    assert wait("predict", 10).late_ms == pytest.approx(2)
    faster = [wait("predict", 10) for _ in range(12)]
    assert max(each.late_ms for each in faster) <= 1
    assert faster[-1].naps < wait("poll", 10).naps * 0.75


def test_predict_follows_a_slight_speeding_up_without_going_back_to_polling(wait):
    wait("predict", 48)
    assert 0 < wait("predict", 45).late_ms < 3
    assert wait("predict", 45).naps < 30


@pytest.mark.parametrize("slow_frames", [1, 2, 9, 30])
def test_predict_stops_oversleeping_when_fast_frames_keep_coming_back(wait, slow_frames):
    lengths = ([20] * slow_frames + [5]) * (3000 // (slow_frames + 1))
    late = sum(wait("predict", ms).late_ms for ms in lengths)
    assert late <= 1.1 * sum(wait("poll", ms).late_ms for ms in lengths)


def test_both_copies_take_the_same_naps(in_python, in_c):
    draw = random.Random(0)
    for _ in range(30):
        how, typical = draw.choice(["poll", "predict", "predict"]), draw.uniform(0.1, 60)
        for _ in range(20):
            ms = typical * draw.uniform(0.9, 1.1)
            assert in_python(how, ms) == pytest.approx(in_c(how, ms), abs=1e-3)
