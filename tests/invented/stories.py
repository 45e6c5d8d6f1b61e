"""Invented programs whose frames vary as a real machine's do, with a story planted in them."""

import struct
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from clprobe.analysis.story import records
from clprobe.analysis.story.records import StoryKind
from clprobe.formats.capture import write
from clprobe.formats.capture.read import read
from clprobe.formats.records import Phase
from clprobe.result import Finding, Result
from tests.invented.captures import (
    ENQUEUE,
    MAIN,
    MS,
    WAKE,
    Batch,
    Program,
    Rest,
    Work,
    analyse,
    key,
)

FINDINGS = {"stalls", "load-changed", "memory-growth", "slow-start"}
FUNCTIONS = ("clCreateBuffer", "clEnqueueNDRangeKernel", "clBuildProgram")
FUNCTIONS += ("clCreateProgramWithBinary", "clFinish")
MB = 1_000_000


def told(result: Result) -> dict[str, Finding]:
    return {each.id: each for each in result.findings if each.id in FINDINGS}


def function_notes():
    return b"".join(write.note("function", name) for name in FUNCTIONS)


def memory_records(times, sizes, objects=None, each_bytes=0, call="clCreateBuffer"):
    """The process's bytes at each time, and how many objects of one call it holds."""
    out = []
    for place, (time, size) in enumerate(zip(times, sizes, strict=True)):
        out.append(write.record(StoryKind.FOOTPRINT, struct.pack("<5q", time, 0, 1, size, size)))
        count = 0 if objects is None else int(objects[place])
        entry = np.array([(FUNCTIONS.index(call), count, count * each_bytes)], records.CENSUS_ENTRY)
        out.append(write.record(StoryKind.CENSUS, struct.pack("<q", time) + entry.tobytes()))
    return b"".join(out)


@dataclass
class Story:
    """Frames are numbered as a result numbers them: frame 0 is start-up's."""

    seed: int

    def __post_init__(self):
        rng = self.rng = np.random.default_rng(self.seed)
        self.frames = count = int(rng.integers(120, 240))
        self.usual_ms = rng.uniform(3, 8)
        self.period_ms = rng.choice([0, 40])  # unpaced, or a camera's
        # Scatter from frame to frame, a slow wander, and the scheduler's hiccups.
        wander = np.convolve(rng.normal(0, 0.04 / 20**0.5, count + 19), np.ones(20), "valid")
        self.work_ms = self.usual_ms * np.exp(rng.normal(wander, rng.uniform(0.02, 0.2)))
        self.delay_ms = rng.exponential(4, count) * (rng.random(count) < 0.03)
        # An allocator that takes and returns memory, a jump, and a cache that fills early on.
        self.bytes = 80 * MB + rng.uniform(0, 0.3 * MB, count)
        self.bytes += rng.choice([0, 8 * MB]) * (np.arange(count) > rng.integers(count))
        self.bytes += rng.choice([0, 20 * MB]) * np.minimum(np.arange(count) / (count / 5), 1)
        self.objects = np.full(count, 10)

    def plant_stalls(self) -> list[int]:
        count = self.rng.integers(3, 8)
        places = np.sort(self.rng.choice(np.arange(12, self.frames), count, replace=False))
        self.work_ms[places] += self.rng.uniform(60, 400, count)
        return places.tolist()

    def plant_step(self) -> int:
        place = int(self.frames * self.rng.uniform(0.3, 0.7))
        self.work_ms[place:] *= self.rng.uniform(2.5, 4)
        return place

    def plant_leak(self) -> int:
        """Of 1 MB a frame, in buffers. It lasts to the end."""
        place = int(self.frames * self.rng.choice([0, self.rng.uniform(0.3, 0.6)]))
        leaked = np.maximum(np.arange(self.frames) - place, 0)
        self.objects, self.bytes = self.objects + leaked, self.bytes + leaked * MB
        return place

    def result(self, with_calls: bool = False) -> Result:
        steps = []
        for work, delay in zip(self.work_ms, self.delay_ms, strict=True):
            steps += [
                Rest(self.period_ms, since_last=True),
                Work(work),
                Rest(delay),
                Batch("ab" * 12),
            ]
        capture = Program([steps], sample_ms=0).capture()
        batches = read(capture).batches
        self.ends = batches["done"]
        capture += call_pages(batches) if with_calls else b""
        memory = memory_records(self.ends, self.bytes.astype(int), self.objects, MB)
        return analyse(capture + function_notes() + memory)

    def frame_at(self, ms: float) -> int:
        return int(np.abs((self.ends - MS) / MS - ms).argmin())


def call_pages(batches, lost=()):
    """Each batch's launches and its wait, as the library keeps them, but for the `lost` pages."""
    calls = []
    for tid, kernels, begin, end, done in batches[
        ["tid", "kernels", "begin", "end", "done"]
    ].tolist():
        for start in range(begin, begin + kernels * ENQUEUE, ENQUEUE):
            calls.append((start, start + ENQUEUE, ENQUEUE, 0, key("a"), tid, 1, Phase.ENQUEUE, 1))
        calls.append((end, done, WAKE, 0, 0, tid, FUNCTIONS.index("clFinish"), Phase.WAIT, 1))
    out = []
    for number, first in enumerate(range(0, len(calls), records.CALLS_A_PAGE), 1):
        own, page = calls[first:][: records.CALLS_A_PAGE], np.zeros(1, records.CALL_PAGE)
        page[["number", "count", "begin", "end"]] = number, len(own), own[0][0], own[-1][1]
        page["calls"][0, : len(own)] = own
        if number not in lost:
            out.append(write.record(StoryKind.CALL_PAGE, page.tobytes()))
    return b"".join(out)


@cache
def eventful():
    """A trace with stalls, a step, a leak and its calls, on a machine that slept for an hour."""
    story = Story(1)
    story.plant_stalls(), story.plant_step(), story.plant_leak()
    result = story.result(with_calls=True)
    return replace(result, timeline=replace(result.timeline, boot_ms=3_600_000.0, pid=MAIN))
