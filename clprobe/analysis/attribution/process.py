"""One traced process: its threads' roles, and who spent its CPU in the windows that count."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from clprobe.analysis.attribution import tallies
from clprobe.analysis.attribution.inferences import Inferences, measure_inferences
from clprobe.analysis.attribution.turns import windows_of_stretches, windows_of_turns
from clprobe.analysis.attribution.usage import (
    SHORT_LIVED,
    WINDOW,
    Usage,
    cut,
    measure_usage,
    per_window,
    set_kernels_apart,
    thread_facts,
    window_of,
)
from clprobe.analysis.attribution.waits.ledger import span_ends
from clprobe.analysis.attribution.weighting import evened_out, with_interrupted, with_share_of
from clprobe.analysis.frames.steady import Steady, has_moved_on
from clprobe.analysis.frames.work import finishes
from clprobe.formats.capture.read import Capture, Records
from clprobe.formats.capture.runtimes import computing_threads
from clprobe.formats.records import Flag, Phase
from clprobe.result import PHASES, Device, Role

Strategies = tuple[str, ...]  # those that take turns in one process


@dataclass(frozen=True)
class Process:
    capture: Capture
    spans: Records  # of the program's own threads
    usage: Usage

    def spans_under(self, variant: int) -> Records:
        windows = self.usage.windows
        return self.spans[window_of(windows[windows["variant"] == variant], self.spans["end"]) >= 0]


@dataclass(frozen=True)
class Looping(Process):
    """A process that has frames."""

    steady: Steady
    inferences: Inferences
    strategies: Strategies  # by variant. If no turn held a whole frame, one stands for all.

    def tallied(self, variant: int) -> tallies.Tallied:
        """Under one strategy in the steady state, and after any recording of its first turn."""
        start, own = self.steady.start, self.usage.windows["variant"] == variant
        learned = self.spans["end"][self.spans["flags"] & Flag.LEARNED.value > 0]
        if own.any():
            start = int(learned[learned <= self.usage.windows["start"][own][0]].max(initial=start))
        frames = int(np.count_nonzero(self.usage.frames["variant"] == variant))
        under = variant if len(self.strategies) > 1 else None
        return tallies.in_frames(self.capture, start, self.steady.end, under, frames)


def strategies_of(capture: Capture) -> Strategies:
    return tuple(capture.values("variant")) or ("original",)


def measure_frames(capture: Capture, steady: Steady, device: Device, first_round: int) -> Looping:
    names, stretch = strategies_of(capture), (steady.start, steady.end)
    windows, interruptions = windows_of_turns(capture, steady)
    if not len(windows):
        names, windows = (",".join(names),), windows_of_stretches(steady)
    windows["round"] += first_round
    roles, spans = _roles_and_spans(capture, device, stretch)
    inferences = measure_inferences(steady, spans, windows)
    frames = inferences.frames[inferences.frames["variant"] >= 0]

    def measure(windows: Records) -> Usage:
        usage = measure_usage(capture, windows, roles, frames, spans, steady=stretch)
        # Threads that stand by are not the frame's time, so the program's is what the calls leave.
        usage.walls["app"] = usage.lengths - sum(usage.walls[p] for p in PHASES if p != "app")
        set_kernels_apart([usage], device)
        return usage

    launches = per_window(windows, inferences.rows["finish"], inferences.rows["kernels"])
    usage = evened_out(measure(windows), launches / inferences.launches_a_frame)
    if len(names) > 1 and len(interruptions):
        usage = with_share_of(usage, measure(interruptions), len(steady.edges) - 1)
        usage = with_interrupted(usage, interruptions, inferences.frames)
    return Looping(capture, spans, usage, steady, inferences, names)


def measure_alongside(capture: Capture, windows: Records, device: Device) -> Process:
    """A process without frames of its own, in the windows of one that has them."""
    steady = int(windows["start"][0]), int(windows["end"][-1])
    roles, spans = _roles_and_spans(capture, device, steady)
    usage = measure_usage(capture, windows, roles, spans=spans, steady=steady)
    usage.walls["app"][:] = 0
    set_kernels_apart([usage], device)
    return Process(capture, spans, usage)


def measure_totals(capture: Capture, device: Device) -> Process:
    """From the first sample to the last thing known; or from where the program left OpenCL."""
    times, left = capture.samples["time"], left_opencl(capture)
    end = int(max(times[-1], span_ends(capture.spans).max(initial=0), times[0] + 1))
    start = left or int(times[0])
    steady = (start, end) if left else None
    roles, spans = _roles_and_spans(capture, device, steady)
    windows = np.array([(*piece, 0, 0) for piece in cut(start, end, times)], WINDOW)
    usage = measure_usage(capture, windows, roles, spans=spans, steady=steady)
    set_kernels_apart([usage], device)
    # A killed process may have spans after its last sample.
    missed = min(usage.parts["unattributed"].sum(), 0)
    usage.process[-1] -= missed
    usage.parts["unattributed"][-1] -= missed
    return Process(capture, spans, usage)


def left_opencl(capture: Capture) -> int | None:
    """When the last kernel finished, if the kernels only came before the program's real work."""
    times = finishes(capture.batches)
    if capture.full or not len(times):  # a full capture lacks the later kernels
        return None
    if has_moved_on(capture, int(times.min()), int(times.max()), len(times)):
        return int(times.max())
    return None


def _roles_and_spans(
    capture: Capture, device: Device, steady: tuple[int, int] | None
) -> tuple[Mapping[int, Role], Records]:
    """The spans leave out those of callbacks, whose threads are counted whole as the driver's."""
    origins = thread_facts(capture, "origin")
    workers = computing_threads(device, origins, thread_facts(capture, "name"))
    others: dict[int, Role] = {t: "device_worker" if t in workers else "driver" for t in origins}
    others.update(dict.fromkeys(thread_facts(capture, "probe"), "probe"))

    spans = capture.spans[~np.isin(capture.spans["tid"], list(others))]
    spans["end"] = span_ends(spans)
    calling = spans[spans["wall"][:, Phase.APP + 1 : Phase.PROBE].any(axis=1)]
    if steady:
        # A thread that starts the program up and then rests may close its span only at the end.
        rests = (spans["start"] < steady[0]) & (spans["end"] > steady[1]) & (spans["kernels"] == 0)
        spans = spans[~rests]
        calling = calling[(steady[0] < calling["end"]) & (calling["end"] <= steady[1])]
    roles: dict[int, Role] = defaultdict(lambda: "app")
    roles.update(dict.fromkeys([SHORT_LIVED, *np.unique(calling["tid"]).tolist()], "caller"))
    roles.update(others)
    return roles, spans
