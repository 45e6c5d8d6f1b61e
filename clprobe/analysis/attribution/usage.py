"""Who spent the CPU in given windows of time. The one attribution, for run, trace and watch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from clprobe.analysis.clocks import (
    SAMPLE_DELAY,
    Curve,
    Floats,
    in_windows,
    spent_in_spans,
    thread_curves,
)
from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.formats.capture.runtimes import kernels_run_in
from clprobe.formats.records import SPAN, Phase
from clprobe.result import HOST_PARTS, PHASES, CpuMs, Device, Role

PEAK_WINDOW = 250_000_000  # nanoseconds; a peak is the highest load over about this long
PARTS = tuple(each.name for each in fields(CpuMs) if each.name != "host_total")
WINDOW = np.dtype([("start", "i8"), ("end", "i8"), ("variant", "i4"), ("round", "i4")])
NO_SPANS = np.zeros(0, SPAN)
SHORT_LIVED = 0  # stands for all the threads that called OpenCL and ended between samples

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
    frames: Records  # a span for each frame, which ends in a window
    lengths: Floats
    parts: dict[str, Floats]  # by the names in PARTS
    walls: dict[str, Floats]  # by the names in PHASES
    process: Floats
    threads: dict[int, Floats]
    switches: dict[str, Floats]
    roles: Mapping[int, Role]
    names: dict[int, str]
    as_measured: "Usage | None" = None  # if these figures were evened out: see weighting.py

    @property
    def host(self) -> Floats:
        return np.asarray(sum(self.parts[part] for part in HOST_PARTS))

    @property
    def stretch(self) -> tuple[int, int]:
        return int(self.windows["start"][0]), int(self.windows["end"][-1])


def window_of(windows: Records, times: Integers) -> Integers:
    """The window in which each time falls, its end included, or -1."""
    if not len(windows):
        return np.full(len(times), -1)
    index = np.minimum(np.searchsorted(windows["end"], times), len(windows) - 1)
    return np.where((windows["start"][index] < times) & (times <= windows["end"][index]), index, -1)


def cut(start: int, end: int, places: Integers) -> list[tuple[int, int]]:
    """Pieces of a stretch, cut at some of these places, and long enough to show a true peak."""
    edges = [start]
    for place in places[np.searchsorted(places, start) : np.searchsorted(places, end)].tolist():
        if place - edges[-1] >= PEAK_WINDOW * 0.9 and end - place >= PEAK_WINDOW / 2:
            edges.append(place)
    return list(zip(edges, [*edges[1:], end], strict=True))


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
    spans: Records | None = None,
    rest: str = "app",
    steady: tuple[int, int] | None = None,
) -> Usage:
    """The sampled clocks say how much each thread spent, and spans say on what.

    The spans are the frames, unless others are given. `rest` names the part for the time that a
    thread with spans spent outside them. `steady` is the stretch in which the load is like that of
    the windows, where samples may be missing at its ends.
    """
    spans = frames if spans is None else spans
    samples = capture.samples

    def growth(curve: Curve) -> Floats:
        return in_windows(curve, windows, steady)

    curves = dict(thread_curves(capture, spans))
    threads = {tid: growth(curve) for tid, curve in curves.items()}
    if len(unsampled := spans[~np.isin(spans["tid"], list(curves))]):
        tids = np.unique(unsampled["tid"])
        tid = int(tids[0]) if len(tids) == 1 else SHORT_LIVED
        threads[tid] = spent_in_spans(unsampled, "cpu", windows).sum(axis=0)

    parts = {part: np.zeros(len(windows)) for part in PARTS}
    with_spans = {SHORT_LIVED, *np.unique(spans["tid"]).tolist()}
    # A cure's thread sends the launches that it held back, and would in a product too.
    sending = {tid for tid, job in thread_facts(capture, "probe").items() if job == "cure"}
    for tid, spent in threads.items():
        own = "enqueue" if tid in sending else _PART_OF_ROLE[roles[tid]]
        parts[rest if tid in with_spans else own] += spent
    for phase, spent in zip(Phase, spent_in_spans(spans, "cpu", windows), strict=True):
        parts[phase.name.lower()] += spent
        parts[rest] -= spent
    process = growth((samples["time"], samples["process_cpu"]))
    # A killed process ran on after its last sample. There, only its threads' spans are known.
    unseen = windows["end"] > samples["time"][-1] + SAMPLE_DELAY
    process = np.where(unseen, np.maximum(process, sum(threads.values())), process)
    parts["unattributed"] = process - sum(threads.values())

    return Usage(
        windows,
        frames,
        lengths=(windows["end"] - windows["start"]).astype(float),
        parts=parts,
        walls=dict(zip(PHASES, spent_in_spans(spans, "wall", windows), strict=False)),
        process=process,
        threads=threads,
        switches={
            name: growth((samples["time"], samples[name])) for name in ("voluntary", "involuntary")
        },
        roles=roles,
        names={SHORT_LIVED: "(short-lived threads)", **thread_names(capture)},
    )


def per_window(windows: Records, times: Integers, weights: Records | None = None) -> Floats:
    """How many of the times fall in each window, or the sum of their weights."""
    return np.bincount(window_of(windows, times) + 1, weights, len(windows) + 1)[1:].astype(float)


def set_kernels_apart(usages: Sequence[Usage], device: Device) -> bool:
    """Where a runtime computes inside a phase, all of that phase is the device's. True if so."""
    place = kernels_run_in(device)
    if place not in PARTS:
        return False
    for usage in usages:
        usage.parts["device_workers"] += usage.parts[place]
        usage.parts[place][:] = 0
    return True
