"""A trace's cases: what every case has, and the calls, habits and cures that only a trace sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clprobe.analysis.attribution import tallies
from clprobe.analysis.attribution.cases import MS, make_case
from clprobe.analysis.attribution.inferences import round_trips
from clprobe.analysis.attribution.process import Looping, Process, left_opencl
from clprobe.formats.capture.read import Capture, Records
from clprobe.formats.records import Flag
from clprobe.result import Call, Case, Conditions, CpuMs


@dataclass(frozen=True)
class Measured:
    case: Case
    variant: int
    windows: list[tuple[Capture, Records]]  # the case's, in each process


def case_of_frames(
    name: str, variant: int, processes: Sequence[Process], conditions: Conditions, origin: int
) -> Measured:
    measured = _measure(name, variant, processes, conditions, origin)
    if not (frames := measured.case.frames):
        return measured
    counted, a_frame, launches, trips = [], [], 0.0, np.zeros(2)
    for each in processes:
        if isinstance(each, Looping):
            share = np.count_nonzero(each.usage.frames["variant"] == variant) / frames
            launches += (own := each.inferences.launches_a_frame * share)
            counted.append(totals := each.tallied(variant))
            # The records do not end where frames do, but their launches say how many they hold.
            a_frame.append(totals.scaled(own / (totals.launches or 1)))
            inferences = each.inferences.rows[each.inferences.spans["variant"] == variant]
            trips += round_trips(each.steady, inferences, each.spans)

    habits = {**measured.case.habits, **tallies.habits(a_frame)}
    if trips[0]:
        habits["round-trips"] = float(trips[0] / frames)
        habits["round-trip-cpu-ms"] = float(trips[1] / frames / MS)
    case = replace(
        measured.case,
        kernels_per_frame=round(launches),
        calls=_within_parts(tallies.calls(a_frame), measured.case.cpu_ms),
        habits=habits,
        cures=tallies.cures(counted, name),
        obstacles=tallies.obstacles(counted, "unreplayable/"),
    )
    return replace(measured, case=case)


def _within_parts(calls: list[Call], cpu: CpuMs) -> list[Call]:
    """The tallies also hold frames that the case leaves out, such as the first of each turn.

    So the calls are scaled to take no more than the parts that they make up. A part that is 0 has
    been set apart as a CPU device's work, and says nothing about them.
    """
    waits = sum(each.wait_cpu_ms for each in calls)
    work = sum(each.cpu_ms for each in calls) - waits
    parts = cpu.upload + cpu.enqueue + cpu.other_calls + cpu.readback
    of_waits = cpu.wait / waits if 0 < cpu.wait < waits else 1.0
    of_work = parts / work if cpu.enqueue > 0 and 0 < parts < work else 1.0
    return [
        replace(
            each,
            cpu_ms=(each.cpu_ms - each.wait_cpu_ms) * of_work + each.wait_cpu_ms * of_waits,
            wait_cpu_ms=each.wait_cpu_ms * of_waits,
        )
        for each in calls
    ]


def case_of_totals(
    name: str, processes: Sequence[Process], conditions: Conditions, origin: int
) -> Measured:
    measured = _measure(name, 0, processes, conditions, origin)
    totals = [
        tallies.between(each.capture, left, int(each.usage.windows["end"][-1]))
        if (left := left_opencl(each.capture))
        else tallies.in_all(each.capture)
        for each in processes
    ]
    case = replace(
        measured.case,
        calls=tallies.calls(totals),
        habits={**measured.case.habits, **tallies.habits(totals)},
        cures=tallies.cures(totals, name) if "," not in name else {},
    )
    return replace(measured, case=case)


def _measure(
    name: str, variant: int, processes: Sequence[Process], conditions: Conditions, origin: int
) -> Measured:
    case = make_case(name, variant, [each.usage for each in processes], conditions, origin)
    spans = np.concatenate([each.spans_under(variant) for each in processes])
    flags = spans["flags"]
    waited, polled = (flags & flag.value > 0 for flag in (Flag.WAITED, Flag.POLLED))
    # The wait that follows a polling loop finds nothing left to wait for.
    waits = waited + spans["more_waits"]
    real_waits = waits[polled | (spans["kernels"] > 0)].sum()
    case = replace(
        case,
        split_estimated=bool((flags & Flag.SPLIT.value).any()),
        waits_per_frame=float(waits.sum() / max(case.frames, 1)),
        habits={"polled": float(waits[polled].sum() / max(real_waits, 1))} if polled.any() else {},
    )
    windows = [(each.capture, each.usage.windows) for each in processes]
    return Measured(case, variant, [(c, own[own["variant"] == variant]) for c, own in windows])
