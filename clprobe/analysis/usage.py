"""Who spent the CPU in given windows of time. The one attribution, for run, trace and watch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from clprobe.capture.read import Capture, Records
from clprobe.capture.records import SPAN, Phase
from clprobe.capture.runtimes import kernels_run_in
from clprobe.result import HOST_PARTS, CpuMs, Device, Role

Floats = NDArray[np.float64]

PEAK_WINDOW = 250_000_000  # nanoseconds; a peak is the highest load over about this long
PARTS = tuple(each.name for each in fields(CpuMs) if each.name != "host_total")
WINDOW = np.dtype([("start", "i8"), ("end", "i8"), ("variant", "i4"), ("round", "i4")])
NO_SPANS = np.zeros(0, SPAN)

_PART_OF_ROLE = {
    "caller": "app",
    "app": "app",
    "driver": "driver_threads",
    "device_worker": "device_workers",
    "probe": "probe",
}


@dataclass(frozen=True)
class Usage:
    """One process's nanoseconds in each window. Windows are in order and do not overlap."""

    windows: Records
    frames: Records  # spans, each a whole frame inside a window
    parts: dict[str, Floats]  # by the names in PARTS
    process: Floats
    threads: dict[int, Floats]
    switches: dict[str, Floats]
    roles: Mapping[int, Role]
    names: dict[int, str]

    @property
    def host(self) -> Floats:
        return np.asarray(sum(self.parts[part] for part in HOST_PARTS))


def window_of(windows: Records, times: NDArray[np.int64]) -> NDArray[np.int64]:
    """The window in which each time falls, its end included, or -1."""
    if not len(windows):
        return np.full(len(times), -1)
    index = np.minimum(np.searchsorted(windows["end"], times), len(windows) - 1)
    return np.where((windows["start"][index] < times) & (times <= windows["end"][index]), index, -1)


def cut(start: int, end: int, places: NDArray[np.int64]) -> list[tuple[int, int]]:
    """Pieces of a stretch, cut at some of these places, and long enough to show a true peak."""
    edges = [start]
    for place in places[np.searchsorted(places, start) : np.searchsorted(places, end)].tolist():
        if place - edges[-1] >= PEAK_WINDOW * 0.9 and end - place >= PEAK_WINDOW / 2:
            edges.append(place)
    return list(zip(edges, [*edges[1:], end], strict=True))


def thread_curves(capture: Capture) -> Iterator[tuple[int, NDArray[np.int64], NDArray[np.int64]]]:
    """Each thread's CPU so far, at the times that it is known."""
    times = capture.samples["time"]
    for tid, rows in capture.thread_cpu.items():
        index, cpu = rows.T
        if len(index) == 1 and cpu[0] < 1_000_000:
            continue  # it came and went, like its unseen siblings: they are all unattributed
        if index[0] > 0:  # it was born after the sample before
            index, cpu = np.r_[index[0] - 1, index], np.r_[0, cpu]
        yield tid, times[index], np.maximum.accumulate(cpu)


def thread_names(capture: Capture) -> dict[int, str]:
    return thread_facts(capture, "name")


def thread_facts(capture: Capture, fact: str) -> dict[int, str]:
    notes = ((*key.partition("/"), value) for key, value in capture.under("thread/").items())
    return {int(tid): value for tid, _, name, value in notes if name == fact and tid.isdecimal()}


def measure_usage(
    capture: Capture,
    windows: Records,
    roles: Mapping[int, Role],
    frames: Records = NO_SPANS,
    other_spans: Records = NO_SPANS,
    rest: str | None = None,
) -> Usage:
    """A thread that runs frames is booked from them; any other from its samples and its role.

    `other_spans` say how much of such another thread's time went into OpenCL calls.
    `rest` names the part for a frame thread's other time. It needs samples at the windows' edges.
    """

    def growth(times: NDArray[np.int64], totals: NDArray[np.int64]) -> Floats:
        if not len(times):
            return np.zeros(len(windows))
        before, after = (np.interp(windows[edge], times, totals) for edge in ("start", "end"))
        return np.asarray(after - before)

    def by_phase(spans: Records) -> Floats:
        sums = np.zeros((len(windows) + 1, len(Phase)))  # the last row takes what is outside
        np.add.at(sums, window_of(windows, spans["end"]), spans["cpu"])
        return sums[:-1].T

    samples = capture.samples
    process = growth(samples["time"], samples["process_cpu"])
    threads = {tid: growth(times, cpu) for tid, times, cpu in thread_curves(capture)}
    parts = {part: np.zeros(len(windows)) for part in PARTS}

    def book(phases: Floats) -> None:
        for phase in Phase:
            parts[phase.name.lower()] += phases[phase]

    frame_threads = set(frames["tid"].tolist())
    for tid in frame_threads:
        book(phases := by_phase(frames[frames["tid"] == tid]))
        sampled = threads.setdefault(tid, phases.sum(axis=0))
        if rest:
            parts[rest] += np.maximum(sampled - phases.sum(axis=0), 0)
    callers = set(other_spans["tid"].tolist())
    for tid in threads.keys() - frame_threads:
        own = threads[tid]
        if tid in callers:
            calls = by_phase(other_spans[other_spans["tid"] == tid])
            calls[Phase.APP] = 0
            calls *= min(own.sum() / max(calls.sum(), 1), 1)  # a span may have begun long before
            book(calls)
            own = own - calls.sum(axis=0)
        parts[_PART_OF_ROLE[roles[tid]]] += own
    parts["unattributed"] = process - sum(threads.values())

    switches = {
        name: growth(samples["time"], samples[name]) for name in ("voluntary", "involuntary")
    }
    return Usage(windows, frames, parts, process, threads, switches, roles, thread_names(capture))


def set_kernels_apart(usages: Sequence[Usage], device: Device) -> bool:
    """Where a runtime computes inside a phase, all of that phase is the device's. True if so."""
    place = kernels_run_in(device)
    if place not in PARTS:
        return False
    for usage in usages:
        usage.parts["device_workers"] += usage.parts[place]
        usage.parts[place][:] = 0
    return True
