"""From sampled stacks to the CPU of each library, and to a flame graph."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.attribution.usage import window_of
from clprobe.analysis.inside.process import Part, ProcessRecords, file_name
from clprobe.analysis.inside.symbols import Symbols
from clprobe.formats.capture.inside import (
    CodeMapping,
    read_mappings,
    read_stack_samples,
    read_stacks,
)
from clprobe.formats.capture.read import Records
from clprobe.result import Case, Library, Thread

KERNEL = "[kernel]"  # stands for system time, where only user time can be sampled
NO_LIBRARY = "[no library]"  # code made at run time, as a rule

StackFrame = tuple[CodeMapping | None, int]  # an address, and what was mapped there


@dataclass(frozen=True)
class Sampled:
    """The CPU that one thread spent in one stack."""

    tid: int
    thread: str
    call: str | None  # the OpenCL call under way
    frames: tuple[StackFrame, ...]  # innermost first; none for the kernel
    cpu_ms: float  # in all, not a frame
    ticks: float  # the same, in the kernel's ticks: about one for each sample

    @property
    def library(self) -> str:
        if not self.frames:
            return KERNEL
        mapping, _ = self.frames[0]
        return file_name(mapping.path) if mapping else NO_LIBRARY


def sampled_in(case: Case, parts: Sequence[Part]) -> list[Sampled]:
    """clprobe's own threads are left out."""
    threads = {thread.tid: thread for thread in case.threads}
    return [
        each
        for process, windows in parts
        if process.capture.values("stacks/time")
        for each in _sample_process(process, windows, threads, max(case.frames, 1))
    ]


def by_library(sampled: Sequence[Sampled], frames: int) -> list[Library]:
    """The costliest first."""
    places: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for each in sampled:
        places[each.library][each.call or str(each.tid)] += each.cpu_ms / frames
    found = [Library(name, sum(ms.values()), dict(ms)) for name, ms in places.items()]
    return sorted(found, key=lambda library: -library.cpu_ms)


def folded(sampled: Sequence[Sampled], symbols: Symbols) -> dict[str, int]:
    """Samples by "thread;call;outer;...;inner"."""
    counts: Counter[str] = Counter()
    for each in sampled:
        names = [symbols.name(where, at) if where else NO_LIBRARY for where, at in each.frames]
        path = filter(None, [each.thread, each.call, *reversed(names or [KERNEL])])
        counts[";".join(name.replace(";", ",") for name in path)] += max(round(each.ticks), 1)
    return dict(counts.most_common())


def _sample_process(
    process: ProcessRecords, windows: Records, threads: dict[int, Thread], frames: int
) -> Iterator[Sampled]:
    capture = process.capture
    samples, stacks = read_stack_samples(capture), read_stacks(capture)
    samples = samples[window_of(windows, samples["time"]) >= 0]
    tick_ms = max(int(capture.under("stacks/")["tick"]), 1) / MS

    cpu_ms = np.zeros(len(samples))
    for tid in np.unique(samples["tid"]).tolist():
        own = samples[mask := samples["tid"] == tid]
        stands_for, timed_ms = 2.0 ** own["thinning"], own["cpu"] / MS
        total = float(stands_for @ timed_ms)
        if tid in threads:
            total = _by_the_clock(total, threads[tid], frames, process, windows)
        # Each sample is one tick, wherever the CPU since the sample before was spent. Only in a
        # long system call do several ticks pass before the signal can arrive.
        weights = np.maximum(timed_ms // tick_ms, 1) * stands_for
        cpu_ms[mask] = total * weights / weights.sum()

    mappings = read_mappings(capture)
    mapped = np.searchsorted([each.since for each in mappings], samples["time"], "right")

    @cache
    def frame(address: int, known: int) -> StackFrame:
        """A library that is loaded later may take the addresses of one that has gone."""
        latest_first = reversed(mappings[:known])
        return next((m for m in latest_first if m.start <= address < m.end), None), address

    keys = np.rec.fromarrays([samples["tid"], samples["function"], samples["stack"], mapped])
    distinct, group = np.unique(keys, return_inverse=True)
    sums = np.bincount(group, cpu_ms).tolist()
    for (tid, function, stack, known), ms in zip(distinct.tolist(), sums, strict=True):
        if ms and stack in stacks:
            found = tuple(frame(address, known) for address in stacks[stack])
            call = process.functions.get(function)
            yield Sampled(tid, process.thread_name(tid), call, found, ms, ms / tick_ms)

    if _misses_kernel(process):
        for tid in threads.keys() & capture.thread_cpu.keys():
            if threads[tid].role != "probe" and (ms := (threads[tid].system_ms or 0) * frames):
                yield Sampled(tid, process.thread_name(tid), None, (), ms, ms / tick_ms)


def _by_the_clock(
    timed_ms: float, thread: Thread, frames: int, process: ProcessRecords, windows: Records
) -> float:
    """How much of the CPU on a thread's clock its samples account for."""
    if thread.role == "probe":
        return 0.0
    if not _misses_kernel(process):
        return min(timed_ms, thread.cpu_ms * frames)
    # A timer of user time counts ticks, which only estimate the clock.
    ticks = process.ticks.entries
    all_ms = process.ticks.shares(windows) @ (ticks["user"] * (ticks["tid"] == thread.tid)) / MS
    user_ms = (thread.cpu_ms - (thread.system_ms or 0)) * frames
    return user_ms * timed_ms / max(float(all_ms), timed_ms)


def _misses_kernel(process: ProcessRecords) -> bool:
    return process.capture.values("stacks/time") == ["user"]
