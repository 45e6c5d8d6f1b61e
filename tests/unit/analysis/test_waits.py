"""Waits are told from work, in captures whose every call has a known wait and a known work."""

from collections import Counter

import numpy as np
import pytest

from clprobe.analysis.attribution import tallies
from clprobe.analysis.attribution.waits import with_waits_apart
from clprobe.formats import records
from clprobe.formats.capture import write
from clprobe.formats.capture.read import read
from clprobe.formats.records import CallFlag, Flag, Kind, LaunchFlag, Phase, TallyKind
from tests.support import near

US, FRAMES, TID = 1000, 20, 7
LAUNCH, READ, RELEASE = "clEnqueueNDRangeKernel", "clEnqueueReadBuffer", "clReleaseMemObject"
FUNCTIONS = [READ, RELEASE, "clCreateBuffer"]
BUSY, BLOCKING = CallFlag.BUSY, CallFlag.BLOCKING


class Recorder:
    """Writes one thread's records as the tracer would. Times are microseconds."""

    def __init__(self):
        self.out = [write.HEADER, *(write.note("function", name) for name in FUNCTIONS)]
        self.now = self.start = 10**9
        self.spent, self.kernels = np.zeros((2, len(Phase)), np.int64), 0
        self.launching, self.launches = np.zeros(2, np.int64), 0

    def spend(self, phase, cpu, wall):
        self.spent[:, phase] += int(cpu * US), int(wall * US)
        self.now += int(wall * US)

    def call(self, function, took, flags=0, size=0, cpu=None):
        """It has slept, if it took less CPU."""
        phase = Phase.READBACK if function == READ else Phase.OTHER_CALLS
        flags |= CallFlag.SLOW * (took >= 200) | CallFlag.SLEPT * (cpu is not None)
        self.spend(phase, cpu := cpu or took, took)
        fields = {"function": FUNCTIONS.index(function), "phase": phase, "flags": flags}
        times = {"begin": self.now - took * US, "end": self.now, "cpu": cpu * US, "wall": took * US}
        self.out.append(
            write.fixed(Kind.CALL, records.CALL, tid=TID, count=1, bytes=size, **fields, **times)
        )

    def launch(self, cpu, wall=None, flags=0, ahead=0, kernels=0):
        costs = np.zeros(len(cpu), records.LAUNCH_COST)
        costs["cpu"], costs["wall"] = cpu * US, (cpu if wall is None else wall) * US
        costs["flags"], costs["ahead"] = flags, ahead + np.arange(len(cpu))
        costs["kernel"] = kernels
        spent = np.array([costs["cpu"].sum(), costs["wall"].sum()], np.int64)
        self.spend(Phase.ENQUEUE, *(spent / US))
        self.kernels += len(cpu)
        self.launching += spent
        head = np.array([(TID, 0, 1, self.now)], records.LAUNCH_COSTS)
        self.out.append(write.record(Kind.LAUNCH_COSTS, head.tobytes() + costs.tobytes()))

    def end_frame(self, wait=5, flags=Flag.WAITED):
        self.spend(Phase.WAIT, 0, wait)
        (cpu, wall), times = self.spent, {"tid": TID, "start": self.start, "end": self.now}
        fields = {"cpu": cpu, "wall": wall, "kernels": self.kernels, "flags": flags}
        head = np.array([(TID, 0, self.start, self.now)], records.GROWTH)
        entry = np.array([(0, self.kernels, *self.spent[:, Phase.ENQUEUE])], records.GROWTH_ENTRY)
        self.out.append(write.fixed(Kind.SPAN, records.SPAN, **times, **fields))
        self.out.append(write.record(Kind.GROWTH, head.tobytes() + entry.tobytes()))
        self.launches += self.kernels
        self.start, self.spent, self.kernels = self.now, np.zeros_like(self.spent), 0

    def divided(self):
        tally = np.zeros(1, records.TALLY)
        tally[["tid", "calls", "cpu", "wall"]] = TID, self.launches, *self.launching
        tally = write.record(Kind.TALLY, tally.tobytes() + LAUNCH.encode())
        return with_waits_apart(read(b"".join([*self.out, tally])))


def a_frame(capture, phase, clock="cpu"):
    """In milliseconds."""
    return capture.spans[clock][:, phase].mean() / 1e6


def of_frames(frame):
    recorder = Recorder()
    for number in range(FRAMES):
        frame(recorder, number)
    return recorder.divided()


def launching(costs, **options):
    """`costs` gives a frame's launches from its number."""
    return of_frames(lambda r, n: (r.launch(np.array(costs(n), float), **options), r.end_frame()))


def test_a_full_queue_of_short_kernels_is_a_wait():
    capture = launching(lambda _: [4.6] * 1024 + [22] * 2976)
    assert a_frame(capture, Phase.ENQUEUE) == pytest.approx(4000 * 0.0046, rel=0.01)
    assert a_frame(capture, Phase.WAIT) == pytest.approx(2976 * 0.0174, rel=0.01)
    (row,) = tallies.calls([totals := tallies.in_all(capture)])
    assert row.wait_cpu_ms == pytest.approx(FRAMES * a_frame(capture, Phase.WAIT))
    assert tallies.habits([totals])["hidden-waits"] == pytest.approx(FRAMES * 2976, rel=0.01)


def test_a_frame_whose_step_is_blurred_is_divided_as_its_neighbours_are():
    capture = launching(lambda n: [130] * 32 + [300 if n % 5 == 3 else 400] * 68)
    assert a_frame(capture, Phase.ENQUEUE) == pytest.approx(13, rel=0.01)


def generated_queue(random):
    """A queue that fills, on a driver that waits for room for one launch or for several."""
    room, own = int(random.choice([4, 16, 64, 512])), random.uniform(4, 60)
    count, burst = room * int(random.integers(2, 6)), int(random.choice([1, 1, max(room // 8, 1)]))
    wait = own * random.uniform(3, 30)

    def frame(_):
        work = own * random.lognormal(0, 0.15, count)
        work[0] *= 3  # caches are cold
        waits = np.zeros(count)
        waits[room::burst] = wait * burst * random.uniform(0.7, 1.3, len(waits[room::burst]))
        truth.update(work=work.sum(), wait=waits.sum())
        return work + waits

    truth = Counter()
    return launching(frame), truth["work"] / FRAMES / 1000, truth["wait"] / FRAMES / 1000


@pytest.mark.parametrize("seed", range(30))
def test_generated_full_queues_are_divided_within_the_tolerance(seed):
    capture, work, wait = generated_queue(np.random.default_rng(seed))
    assert a_frame(capture, Phase.ENQUEUE) == near(work)
    assert a_frame(capture, Phase.WAIT) == near(wait)


NOISE = np.random.default_rng(0)


@pytest.mark.parametrize(
    "costs",
    [
        lambda _: ([10] * 9 + [300]) * 8,
        lambda _: ([10] * 9 + [3000]) * 4,
        lambda _: [10, 60] * 40,
        lambda n: [3000 if i == 2 * n else 10 for i in range(40)],
        lambda n: [3000 if i == 2 * n + 5 or (n == 7 and i > 37) else 10 for i in range(40)],
        lambda n: [3000 if i == n + 5 or (n == 7 and i > 30) else 10 for i in range(40)],
        lambda n: [10 * (1 + n)] * 40,
        lambda _: 10 * NOISE.lognormal(0, 0.7, 80),
        lambda n: [10] * 20 + [100 if n == 7 else 10] * 20,
    ],
    ids=[
        "submitting",
        "slow submitting",
        "dear kernels",
        "stalls",
        "stalls and a few",
        "stalls and a row",
        "a leak",
        "noise",
        "once",
    ],
)
def test_launches_that_are_slow_by_themselves_have_not_waited(costs):
    assert a_frame(launching(costs), Phase.WAIT) == 0


def test_a_queue_that_is_full_once_in_each_frame():
    capture = launching(lambda _: [50] * 7 + [9050])
    assert (a_frame(capture, Phase.ENQUEUE), a_frame(capture, Phase.WAIT)) == (0.4, 9)


@pytest.mark.parametrize("count", [1, 10])
def test_a_kernel_that_is_never_cheap_has_not_waited(count):
    capture = launching(lambda _: [50] * 20 + [5000] * count, kernels=[0] * 20 + [1] * count)
    assert a_frame(capture, Phase.WAIT) == 0


def test_a_program_that_never_waits_fills_its_queue_only_once():
    def frame(recorder, number):
        costs = [50] * 8 + [300] * 32 if number == 0 else [300] * 40
        recorder.launch(np.array(costs), ahead=40 * number)
        recorder.end_frame(flags=0)

    assert a_frame(of_frames(frame), Phase.ENQUEUE) == pytest.approx(2)


@pytest.mark.parametrize(("flags", "wait"), [(LaunchFlag.SLEPT, 8), (0, 0)])
def test_sleeping_in_a_launch_is_a_wait_but_being_preempted_is_not(flags, wait):
    capture = launching(lambda _: [50] * 40, wall=np.array([50] * 8 + [300] * 32), flags=flags)
    assert a_frame(capture, Phase.WAIT, "wall") == pytest.approx(wait, abs=0.01)


def reading(first, others, **options):
    """The first frames' read, and the others', each as its time and flags."""

    def frame(recorder, number):
        recorder.call(READ, *(first if number < 4 else others), size=4096, **options)
        recorder.end_frame()

    return of_frames(frame)


def test_a_blocking_read_s_copy_is_what_it_takes_on_an_idle_queue():
    capture = reading((1500, BLOCKING), (9000, BLOCKING | BUSY))
    assert (a_frame(capture, Phase.READBACK), a_frame(capture, Phase.WAIT)) == (1.5, 6)
    assert (capture.spans["flags"][4:] & Flag.SPLIT).all()
    assert tallies.in_all(capture).by_name(TallyKind.WAIT)[READ][1] == 16 * 7500 * US


def test_without_one_a_sleeping_read_s_cpu_is_its_copy():
    capture = reading(*[(9000, BLOCKING | BUSY)] * 2, cpu=1500)
    assert a_frame(capture, Phase.READBACK) == 1.5


def test_and_a_spinning_one_is_said_to_be_undivided():
    capture = reading(*[(9000, BLOCKING | BUSY)] * 2)
    assert a_frame(capture, Phase.WAIT) == 9
    assert (capture.spans["flags"] & Flag.UNSPLIT).all()


@pytest.mark.parametrize(("flags", "wait"), [(BUSY, 5), (BUSY | CallFlag.UNFINISHED, 0)])
def test_a_read_that_should_not_block_has_waited_if_it_returns_finished(flags, wait):
    assert a_frame(reading(*[(5000, flags)] * 2), Phase.WAIT) == wait


@pytest.mark.parametrize(
    ("function", "idle", "busy", "next_wait", "wait"),
    [
        (RELEASE, 20, 5000, 5, 4.98),
        (RELEASE, None, 5000, 5, 5),
        (RELEASE, 5000, 5000, 5, 0),  # it is as slow on an idle queue
        (RELEASE, 20, 5000, 8000, 0),  # the device was still at work afterwards
        (RELEASE, None, 400, 5, 0),
        ("clCreateBuffer", 20, 5000, 5, 0),
    ],
)
def test_a_slow_release(function, idle, busy, next_wait, wait):
    def frame(recorder, _):
        recorder.call(function, busy, BUSY)
        recorder.end_frame(next_wait)
        if idle:
            recorder.call(function, idle)

    assert a_frame(of_frames(frame), Phase.WAIT) == pytest.approx(wait)
