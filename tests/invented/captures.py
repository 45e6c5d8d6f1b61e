"""Captures of invented programs, on invented time, as the preloaded library would write them.

A program is some actors that run side by side. An actor is a list of steps: `Batch`, `Work` and
`Rest`. All times in steps are milliseconds. Nothing here is measured, so the truth is exact.
"""

import heapq
import struct
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from clprobe.analysis.of_trace import analyse_trace
from clprobe.formats import records
from clprobe.formats.capture import write
from clprobe.formats.capture.read import read
from clprobe.formats.records import BatchFlag, Flag, Kind, Phase, TallyKind
from clprobe.result import Conditions, Device, Result, Workload

MS = 1_000_000
ENQUEUE, DRIVER, DEVICE, WAKE = 50_000, 30_000, 300_000, 20_000  # for a launch; WAKE for a wait
MAIN, DRIVER_THREAD = 100, 99
COMPILING = 300 * MS  # what every program does first
CORES = 8


@dataclass(frozen=True)
class Batch:
    kernels: str  # a letter names each
    read: bool = True  # or else it only waits
    upload: bool = False
    sizes: int = 0
    profiled: bool = False
    tid: int | None = None  # the actor's own, unless given
    queue: int | None = None
    flags: int = 0  # of its span


@dataclass(frozen=True)
class Work:
    ms: float


@dataclass(frozen=True)
class Rest:
    ms: float
    since_last: bool = False  # until this long after the last such rest ended


@dataclass
class Program:
    """Under the strategy "original" waits spin if `spins`; under any other they sleep."""

    actors: list[list]
    strategies: tuple[str, ...] = ("original",)
    spins: bool = False
    sample_ms: float = 10  # the least time between samples at the ends of waits
    exit_ms: float = 20
    loading_ms: float = 0  # of CPU, before the first OpenCL call
    enqueue_ms: dict = field(default_factory=dict)  # by strategy, where it is not ENQUEUE
    device_ms: float = DEVICE / MS  # for a launch
    launches: int = field(init=False, default=0)

    def __post_init__(self):
        self._out = [write.note("variant", name) for name in self.strategies]
        self._out += [write.note("cpus", f"0-{CORES - 1}"), write.note("end", "")]
        self._out.append(write.note(f"thread/{DRIVER_THREAD}/origin", "/vendor/lib/libgpu.so"))
        self._clocks = defaultdict(list)  # tid: (start, end) of each time on a core
        self._open = {}  # tid: when its open span began, and its own work in that
        self._tallies, self._places, self._seen, self._samples = {}, {}, set(), [MS]
        self._turns, self._waits, self._device, self._batches = [], Counter(), 0, 0
        self._next_turn(MS)
        self._spend(MAIN, MS, COMPILING)
        self._span(MAIN, MS + COMPILING, {Phase.OTHER_CALLS: (COMPILING, COMPILING)}, Flag.BUILT)
        self._grow(MAIN, MS, MS + COMPILING, {(TallyKind.CALL, "clBuildProgram"): (1, COMPILING)})
        self.start = self.end = MS + COMPILING

        due = [(self.start, n, self._act(n, steps)) for n, steps in enumerate(self.actors)]
        while due:
            self.end, number, actor = heapq.heappop(due)
            if (time := next(actor, None)) is not None:
                heapq.heappush(due, (time, number, actor))
        self._exit = self._spend(MAIN, self.end, int(self.exit_ms * MS))

    def cpu_ms(self, start, end):
        """The truth, between two times in nanoseconds."""
        stretches = np.concatenate(list(self._clocks.values()))
        return np.diff(np.clip(stretches, start, end)).sum() / MS

    @property
    def load(self):
        return 100 * self.cpu_ms(self.start, self.end) * MS / (self.end - self.start)

    def capture(self):
        times = np.unique([*self._samples, *range(MS, self._exit, 250 * MS), self._exit])
        clocks = {}
        for tid, stretches in self._clocks.items():
            after = np.cumsum(lengths := np.diff(stretches).ravel())
            clocks[tid] = np.interp(
                times, np.ravel(stretches), np.c_[after - lengths, after].ravel()
            )
        samples = [
            write.sample(
                int(self.loading_ms * MS + sum(cpu[i] for cpu in clocks.values())),
                int(time), (0, 0),
                {tid: int(cpu[i]) for tid, cpu in clocks.items() if self._lives(tid, time)},
            )
            for i, time in enumerate(times)
        ]  # fmt: skip
        tallies = [
            write.record(Kind.TALLY, _row(records.TALLY, **fields) + name.encode())
            for (_, _, name), fields in self._tallies.items()
        ]
        return write.HEADER + b"".join([*self._out, *tallies, *samples])

    def result(self, **conditions):
        return analyse(self.capture(), **conditions)

    def _lives(self, tid, time):
        return tid in (MAIN, DRIVER_THREAD) or (
            self._clocks[tid][0][0] <= time <= self._clocks[tid][-1][1]
        )

    def _act(self, number, steps):
        """Yields the time of each of its next moves, so that all actors move in order."""
        now = beat = self.start
        for step in steps:
            if isinstance(step, Rest):
                beat = max(beat + int(step.ms * MS), now)
                now = beat if step.since_last else now + int(step.ms * MS)
            elif isinstance(step, Work):
                self._open.setdefault(MAIN + number, [now, 0])[1] += int(step.ms * MS)
                now = self._spend(MAIN + number, now, int(step.ms * MS))
            else:
                queue = number if step.queue is None else step.queue
                now = yield from self._batch(step, step.tid or MAIN + number, queue, now)
            yield now

    def _batch(self, step, tid, queue, begin):
        count = len(step.kernels)
        self._open.setdefault(tid, [begin, 0])
        self.launches += count
        enqueue = round(self.enqueue_ms.get(self.strategies[self._turns[-1][0]], ENQUEUE / MS) * MS)
        yield (end := self._spend(tid, begin, count * enqueue))
        driver_is_free = self._clocks[DRIVER_THREAD][-1][1] if self._clocks[DRIVER_THREAD] else 0
        self._spend(DRIVER_THREAD, max(end, driver_is_free), count * DRIVER)
        self._device = max(self._device, end) + count * round(self.device_ms * MS)
        done, strategy = self._device, self.strategies[self._turns[-1][0]]
        waiting = done - end if self.spins and strategy == "original" else WAKE
        yield self._spend(tid, done - waiting, waiting)

        self._write_batch(step, tid, queue, begin, end, done)
        phases = {Phase.ENQUEUE: (end - begin, end - begin), Phase.WAIT: (waiting, done - end)}
        self._span(tid, done, phases, Flag.WAITED | step.flags, count)
        grown = {(TallyKind.KERNEL, k): (n, n * enqueue) for k, n in Counter(step.kernels).items()}
        grown[TallyKind.CALL, "clEnqueueNDRangeKernel"] = count, count * enqueue
        grown[TallyKind.CALL, "clFinish"] = grown[TallyKind.WAIT, "clFinish"] = 1, waiting
        grown[TallyKind.COUNT, "waits"] = 1, 0
        if strategy != "original":
            grown[TallyKind.COUNT, "wait/applied"] = 1, 0
        self._grow(tid, begin, done, grown)

        self._waits[queue] += step.read
        is_due = self._waits[queue] >= 6 and done - self._turns[-1][1] >= 30 * MS
        if len(self.strategies) > 1 and is_due:
            self._next_turn(done)
        elif done - self._samples[-1] >= self.sample_ms * MS:
            self._samples.append(done)
        return done

    def _write_batch(self, step, tid, queue, begin, end, done):
        flags = BatchFlag.WAITED | BatchFlag.OUTPUT * step.read | BatchFlag.UPLOAD * step.upload
        fields = {
            "number": self._batches, "queue": queue, "tid": tid, "kernels": len(step.kernels),
            "flags": flags | BatchFlag.PROFILED * step.profiled, "sizes": step.sizes,
            "signature": key(step.kernels), "begin": begin, "end": end, "done": done,
        }  # fmt: skip
        self._out.append(write.fixed(Kind.BATCH, records.BATCH, **fields))
        if (step.kernels, step.sizes) not in self._seen:
            self._seen.add((step.kernels, step.sizes))
            entries = launches(step.kernels).tobytes()
            self._out.append(
                write.record(Kind.LAUNCHES, struct.pack("<q", self._batches) + entries)
            )
        self._batches += 1

    def _spend(self, tid, start, cpu):
        self._clocks[tid].append((start, start + cpu))
        return start + cpu

    def _span(self, tid, end, phases, flags, kernels=0):
        start, work = self._open.get(tid, (MS, 0))
        cpu, wall = np.zeros((2, len(Phase)), np.int64)
        for phase, spent in phases.items():
            cpu[phase], wall[phase] = spent
        cpu[Phase.APP], wall[Phase.APP] = work, end - start - wall.sum()
        fields = {"start": start, "end": end, "cpu": cpu, "wall": wall, "flags": flags}
        self._out.append(write.fixed(Kind.SPAN, records.SPAN, tid=tid, kernels=kernels, **fields))
        self._open[tid] = [end, 0]

    def _grow(self, tid, start, end, grown):
        payload = _row(records.GROWTH, tid=tid, variant=self._turns[-1][0], start=start, end=end)
        for (kind, name), (calls, cpu) in grown.items():
            blank = {"tid": tid, "kind": kind, "key": key(name), "calls": 0, "cpu": 0}
            tally = self._tallies.setdefault((tid, kind, name), blank)
            tally["calls"], tally["cpu"] = tally["calls"] + calls, tally["cpu"] + cpu
            place = self._places.setdefault((tid, kind, name), len(self._places))
            payload += struct.pack("<IIqq", place, calls, cpu, cpu)
        self._out.append(write.record(Kind.GROWTH, payload))

    def _next_turn(self, now):
        round, place = divmod(len(self._turns), len(self.strategies))
        variant = len(self.strategies) - 1 - place if round % 2 else place
        self._turns.append((variant, now))
        self._out.append(
            write.fixed(Kind.TURN, records.TURN, variant=variant, round=round, start=now)
        )
        self._waits.clear()
        self._samples.append(now)


def key(name):
    return zlib.crc32(name.encode())


def launches(text):
    """A letter is a launch. After it, "|" is a flush and "." is a pause."""
    entries = np.zeros(sum(map(str.isalpha, text)) + 1, records.LAUNCH_ENTRY)
    place = time = 0
    for letter in text:
        if letter == "|":
            entries["flushed"][place - 1] = 1
        elif letter == ".":
            entries["paused"][place], time = 1, time + 10 * MS
        else:
            entries[["key", "work_items", "time"]][place] = key(letter), 64, time
            place, time = place + 1, time + ENQUEUE
    return entries[:-1]


def draft(**conditions):
    """`conditions` are such as frame and fps."""
    conditions = Conditions(cores=CORES, **conditions)
    return Result("trace", True, "", Device("GPU", type="gpu"), Workload("it"), conditions, [], [])


def analyse(*captures, **conditions):
    return analyse_trace(draft(**conditions), [read(each) for each in captures])


def _row(dtype, **fields):
    return write.fixed(Kind.NOTE, dtype, **fields)[8 : 8 + dtype.itemsize]
