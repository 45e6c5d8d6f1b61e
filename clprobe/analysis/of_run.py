"""The result of carrying out a plan."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from clprobe.analysis.attribution import run_calls
from clprobe.analysis.attribution.after_effects import REST, find_lingering, spent_in_turns
from clprobe.analysis.attribution.cases import MS, make_case
from clprobe.analysis.attribution.timeline import make_timeline
from clprobe.analysis.attribution.usage import (
    WINDOW,
    Usage,
    cut,
    measure_usage,
    per_window,
    set_kernels_apart,
    thread_facts,
    window_of,
)
from clprobe.analysis.comparison.judge import judge
from clprobe.analysis.inside import Fetch, look_inside
from clprobe.formats.capture.read import Capture, Records
from clprobe.formats.records import Flag, Phase
from clprobe.plan.plan import Op, Plan
from clprobe.result import PHASES, AfterEffect, Case, Event, Operator, Result, Role


def analyse_run(
    draft: Result, plan: Plan, capture: Capture, sensors: Mapping[str, str], fetch: Fetch = Path
) -> Result:
    """Fills in the draft from the rounds that finished. If none did, it has no cases."""
    count = sum(routine.purpose == "strategy" for routine in plan.routines)
    turns = _finished_rounds(plan, capture, count)
    if not len(turns):
        return draft
    origin = int(turns["start"][0])
    roles = _roles(plan, capture)
    usage = _usage(plan, capture, turns, roles)
    set_kernels_apart([usage], draft.device)

    recorded = capture.spans[window_of(usage.windows, capture.spans["end"]) >= 0]
    cases = []
    for number, routine in enumerate(plan.routines[:count]):
        case = make_case(routine.name, number, [usage], draft.conditions, origin)
        case = _checked(case, turns[turns["variant"] == number], draft.workload.tolerance or 0)
        steps = (step for step in routine.submit[0] if step.op in (Op.LAUNCH, Op.REPLAY))
        kernels = sum(len(step.launches) for step in steps)
        case = replace(case, kernels_per_frame=kernels, waits_per_frame=run_calls.waits(routine))
        frames = recorded[recorded["variant"] == number]
        cases.append(replace(case, calls=run_calls.calls(case, routine, frames, draft.device)))
    result = replace(
        draft,
        cases=cases,
        operators=_operators(plan, capture.timings),
        events=[event for case in cases for event in _phase_events(case)],
        timeline=make_timeline([capture], roles, sensors, origin),
    )
    windows = [[(capture, usage.windows[usage.windows["variant"] == n])] for n in range(count)]
    return judge(look_inside(result, windows, sensors, fetch))


def first_after_effect(plan: Plan, capture: Capture) -> AfterEffect | None:
    """The earliest that the plan's rests or its baseline show. The capture may still be growing."""
    purposes = np.array([plan.routines[place].purpose for place in capture.blocks["variant"]], str)
    chosen = np.isin(purposes, ["rest", "strategy"])
    turns, is_rest = capture.blocks[chosen], purposes[chosen] == "rest"
    if not is_rest.any():
        return None
    turns["round"][is_rest] = REST
    roles = _roles(plan, capture)
    cpu = spent_in_turns(capture, turns, [t for t in capture.thread_cpu if roles[t] == "driver"])
    frames = per_window(turns, capture.spans["end"])
    # One that comes only now and then may miss the rests, but not all the baseline's turns.
    probes = is_rest, is_rest | (turns["variant"] == 0)
    names = thread_facts(capture, "name")
    found = [each for mask in probes for each in find_lingering(turns, mask, frames, cpu, names)]
    if (first := min(found, key=lambda each: each.onset, default=None)) is None:
        return None
    return first.as_effect(plan.routines[turns["variant"][first.onset]].name, capture)


def _checked(case: Case, turns: Records, tolerance: float) -> Case:
    error = float(turns["error"].max())
    return replace(
        case,
        output_verified=error <= tolerance,
        output_error=error if math.isfinite(error) else None,
        output_crc32=int(turns["crc"][-1]),
    )


def frame_ms(capture: Capture) -> float:
    """The median latency of the first strategy's frames."""
    frames = capture.spans[capture.spans["variant"] == 0]
    return float(np.median(frames["end"] - frames["submitted"]) / MS)


def _finished_rounds(plan: Plan, capture: Capture, count: int) -> Records:
    """The strategies' turns, from the rounds in which nothing is missing."""
    unfinished = [turn.round for turn in plan.turns[len(capture.blocks) :]]
    measured = np.array([turn.frames > 0 for turn in plan.turns], bool)
    turns = capture.blocks[measured[: len(capture.blocks)]]
    first_unfinished = min(unfinished, default=len(plan.turns))
    return np.asarray(turns[(turns["variant"] < count) & (turns["round"] < first_unfinished)])


def _windows(turns: Records, capture: Capture) -> Records:
    rows = [
        (*piece, variant, round)
        for variant, round, start, end in turns[["variant", "round", "start", "end"]].tolist()
        for piece in cut(start, end, capture.samples["time"])
    ]
    return np.array(rows, WINDOW)


def _roles(plan: Plan, capture: Capture) -> Mapping[int, Role]:
    """The engine knows its own threads. The rest are the driver's, unless they compute."""
    roles: dict[int, Role] = defaultdict(lambda: "driver")
    for tid, role in thread_facts(capture, "role").items():
        roles[tid] = "caller" if role == "caller" else "probe"

    purposes = [plan.routines[place].purpose for place in capture.blocks["variant"]]
    if "busy" in purposes and "idle" in purposes:
        passes = capture.blocks[[purposes.index("busy"), purposes.index("idle")]]
        busy_wall, idle_wall = passes["end"] - passes["start"]
        usage = measure_usage(capture, passes, roles)
        for tid, (busy, idle) in usage.threads.items():
            # A driver's thread costs the same in both passes, by the call or by the second.
            expected = idle * max(busy_wall / idle_wall, 1)
            if roles[tid] == "driver" and busy > 2 * expected + 2 * MS:
                roles[tid] = "device_worker"
    return roles


def _usage(plan: Plan, capture: Capture, turns: Records, roles: Mapping[int, Role]) -> Usage:
    windows = _windows(turns, capture)
    frames = capture.spans[window_of(windows, capture.spans["end"]) >= 0]
    run_calls.fold_flushes(frames)
    for number, routine in enumerate(plan.routines):
        if routine.copy_routine is not None:
            copies = capture.spans[capture.spans["variant"] == routine.copy_routine]
            _split_blocking_read(frames, np.flatnonzero(frames["variant"] == number), copies)
    return measure_usage(capture, windows, roles, frames, rest="probe")


def _split_blocking_read(frames: Records, rows: Records, copies: Records) -> None:
    """Moves what the same read costs on a drained queue from the wait to the readback."""
    frames["flags"][rows] |= Flag.SPLIT
    for clock in "cpu", "wall":
        copy = int(np.median(copies[clock][:, Phase.READBACK]))
        moved = np.minimum(frames[clock][rows, Phase.WAIT], copy)
        frames[clock][rows, Phase.WAIT] -= moved
        frames[clock][rows, Phase.READBACK] += moved


def _operators(plan: Plan, timings: Records) -> list[Operator]:
    """Medians of the profiling pass, without its first frame."""
    if not len(timings):
        return []
    count = len(np.unique(timings["launch"]))
    frames = timings.reshape(-1, count)[1:]
    cpu = np.median(np.maximum(frames["cpu"], 0), axis=0) / MS
    device = np.median(frames["end"] - frames["start"], axis=0) / MS
    start = np.median(frames["start"] - frames["queued"][:, :1], axis=0) / MS
    launches = (plan.launches[index] for index in frames["launch"][0])
    return [
        Operator(each.name, each.type, each.global_size[0] * each.global_size[1], *figures)
        for each, *figures in zip(
            launches, cpu.tolist(), device.tolist(), start.tolist(), strict=True
        )
    ]


def _phase_events(case: Case) -> list[Event]:
    series, events = case.series, []
    end = series.start_ms[0]
    for phase in filter(series.wall_ms.__contains__, PHASES):
        wall, cpu = series.wall_ms[phase], sum(series.cpu_ms.get(phase, []))
        end += wall[0]
        figures = len(wall), cpu, sum(wall), min(wall), max(wall), end
        events.append(Event("phase", f"{case.name}: {phase}", series.tid[0], *figures))
    return events
