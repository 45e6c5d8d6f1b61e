"""One traced process: its threads' roles, its steady state and its totals."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from clprobe.analysis.frames import Frames, find_frames
from clprobe.analysis.usage import NO_SPANS, WINDOW, Usage, cut, measure_usage, thread_facts
from clprobe.capture.read import Capture, Records
from clprobe.capture.runtimes import kernels_run_in
from clprobe.result import Device, Role

# The libraries that start the compute threads of CPU runtimes.
_WORKER_LIBRARY = re.compile(r"(^|/)lib(pocl|tbb|intelocl|cpu_device|oclgrind)[^/]*$")


@dataclass(frozen=True)
class SteadyState:
    usage: Usage
    found: list[Frames]  # for each thread that runs frames


def thread_roles(capture: Capture, device: Device) -> Mapping[int, Role]:
    roles: dict[int, Role] = defaultdict(lambda: "app")
    roles.update(dict.fromkeys(capture.tallies["tid"].tolist(), "caller"))
    origins, place = thread_facts(capture, "origin"), kernels_run_in(device)
    workers = {tid for tid, origin in origins.items() if _WORKER_LIBRARY.search(origin)}
    if place == "wait" and not workers:  # an unknown CPU runtime
        workers = set(origins)
    for tid in origins:
        roles[tid] = "device_worker" if tid in workers and place != "hardware" else "driver"
    return roles


def steady_state(capture: Capture, roles: Mapping[int, Role]) -> SteadyState | None:
    spans = _program_spans(capture, roles)
    spans = spans[spans["end"] > 0]
    spans = spans[np.argsort(spans["end"], kind="stable")]
    launchers = np.unique(spans["tid"][spans["kernels"] > 0])
    found = [each for tid in launchers if (each := find_frames(spans[spans["tid"] == tid]))]
    if not found and len(launchers) > 1:  # perhaps each frame has a new thread
        found = list(filter(None, [find_frames(spans[np.isin(spans["tid"], launchers)])]))
    if not found:
        return None

    frames = np.concatenate([_without_lead_ins(each.steady) for each in found])
    frames = frames[np.argsort(frames["end"], kind="stable")]
    others = spans[~np.isin(spans["tid"], frames["tid"])]
    return SteadyState(measure_usage(capture, _windows(frames), roles, frames, others), found)


def totals(capture: Capture, roles: Mapping[int, Role]) -> Usage:
    """From the first sample to the last thing known."""
    spans, times = _program_spans(capture, roles), capture.samples["time"]
    end = max(times[-1], (spans["start"] + spans["wall"].sum(axis=1)).max(initial=0), times[0] + 1)
    spans["end"] = end
    window = np.array([(times[0], end, 0, 0)], WINDOW)
    # As frames, spans count even where a killed process left no second sample.
    return replace(measure_usage(capture, window, roles, spans, rest="app"), frames=NO_SPANS)


def _program_spans(capture: Capture, roles: Mapping[int, Role]) -> Records:
    """Not those of callbacks, whose threads are counted whole as the driver's."""
    drivers = [tid for tid, role in roles.items() if role in ("driver", "device_worker")]
    return capture.spans[~np.isin(capture.spans["tid"], drivers)]


def _without_lead_ins(frames: Records) -> Records:
    """A frame in which the wait changed, or the first one after, belongs to neither strategy."""
    turns = frames[["variant", "round"]]
    return frames[np.r_[True, turns[1:] == turns[:-1]]]


def _windows(frames: Records) -> Records:
    """The time that the frames cover, in pieces that each lie within one turn."""
    rows, reached, ends = [], 0, np.ascontiguousarray(frames["end"])
    for turn, group in groupby(
        frames[["variant", "round", "start", "end"]].tolist(), lambda f: f[:2]
    ):
        stretches: list[list[int]] = []
        for start, end in sorted(frame[2:] for frame in group):
            if stretches and start <= stretches[-1][1]:
                stretches[-1][1] = max(stretches[-1][1], end)
            else:
                stretches.append([max(start, reached), end])
        reached = stretches[-1][1]
        rows += [(*piece, *turn) for start, end in stretches for piece in cut(start, end, ends)]
    return np.array(rows, WINDOW)
