"""The result of tracing a program, from the captures of its processes."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from clprobe.analysis.attribution import tallies
from clprobe.analysis.attribution.after_effects import with_after_effects
from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.attribution.coverage import coverage_of
from clprobe.analysis.attribution.inferences import loop_rows
from clprobe.analysis.attribution.operators import device_idle, operators
from clprobe.analysis.attribution.process import (
    Looping,
    Process,
    Strategies,
    left_opencl,
    measure_alongside,
    measure_frames,
    measure_totals,
    strategies_of,
)
from clprobe.analysis.attribution.timeline import make_timeline
from clprobe.analysis.attribution.traced_cases import Measured, case_of_frames, case_of_totals
from clprobe.analysis.attribution.waits import with_waits_apart
from clprobe.analysis.comparison.judge import judge
from clprobe.analysis.frames.steady import cpu_between, find_steady
from clprobe.analysis.frames.unknown import unknown_frame, without_frame
from clprobe.analysis.inside import Fetch, fetch_here, look_inside, sensors_of
from clprobe.analysis.story import story_of_trace
from clprobe.findings.rules.measurement import CAPTURE_FULL
from clprobe.formats.capture.devices import described_devices
from clprobe.formats.capture.read import Capture
from clprobe.formats.capture.unfinished import is_stuck
from clprobe.formats.records import Flag
from clprobe.result import Coverage, Device, Loop, Result, Skipped, StartUp

_PROCESS_ROUNDS = 1_000_000  # keeps the rounds of several processes apart


def analyse_trace(draft: Result, captures: Sequence[Capture], fetch: Fetch = fetch_here) -> Result:
    result = _analyse(draft, captures, fetch)
    if (kernel := draft.conditions.frame) and not result.loops:
        guessed = _analyse(without_frame(draft), captures, fetch)
        if guessed.loops:  # a program that failed early, or has no loop, says nothing of the name
            raise unknown_frame(kernel, guessed, captures)
    return result


def _analyse(draft: Result, captures: Sequence[Capture], fetch: Fetch) -> Result:
    if not captures:
        return judge(replace(draft, summary="The program made no OpenCL call."))
    lost = any(each.error or not len(each.samples) for each in captures)
    draft = replace(
        draft, complete=draft.complete and not lost, notes=[*draft.notes, *_limits(captures)]
    )
    captures = sorted(captures, key=lambda each: -int(each.spans["kernels"].sum()))
    if not (captures := [with_waits_apart(each) for each in captures if len(each.samples)]):
        summary = "Recording stopped before anything was measured."
        return judge(replace(draft, summary=summary, coverage=Coverage(0.0, 0.0)))

    described = [d for each in captures for d in described_devices(each, draft.device.serial)]
    origin = min(int(capture.samples["time"][0]) for capture in captures)
    modules = (PurePosixPath(path).name for each in captures for path in each.values("module"))
    draft = replace(
        draft,
        device=described[0] if described else draft.device,
        workload=replace(draft.workload, libraries=sorted(set(filter(None, modules)))),
        events=[e for each in captures for e in tallies.events(tallies.in_all(each), origin)],
    )
    if groups := _looping_groups(captures, draft.device, draft.conditions.frame):
        processes = [each for group in groups.values() for each in group]
        if left_out := len(captures) - len(processes):
            note = f"Left out: {left_out} of the captures, with other strategies and no frames."
            draft = replace(draft, notes=[*draft.notes, note])
        result, measured = _with_frames(draft, groups, origin)
        for each in processes:
            if isinstance(each, Looping):
                result = with_after_effects(result, each.capture, each.steady)
    else:
        processes = [measure_totals(capture, draft.device) for capture in captures]
        result, measured = _with_totals(draft, processes, origin)

    traced = [each.capture for each in processes]
    roles = {tid: each.usage.roles[tid] for each in processes for tid in each.capture.thread_cpu}
    result = replace(
        result,
        complete=result.complete and _ended_well(captures, result),
        cases=[each.case for each in measured],
        timeline=make_timeline(traced, roles, sensors_of(traced[0]), origin),
    )
    result = story_of_trace(result, processes, origin)
    return judge(look_inside(result, [each.windows for each in measured], fetch=fetch))


def _ended_well(captures: Sequence[Capture], result: Result) -> bool:
    """A process that is killed, or calls _exit or exec, leaves no note of its end."""
    unended = [each for each in captures if not each.values("end")]
    if result.exit_code is not None:
        return result.exit_code == 0 or not unended
    # An app or a service runs until it is killed, which is its regular end if it was at work.
    return not unended or (bool(result.loops) and not any(c.cut or is_stuck(c) for c in unended))


def _looping_groups(
    captures: Sequence[Capture], device: Device, kernel: str | None
) -> dict[Strategies, list[Process]]:
    """The processes that ran the same strategies, the earliest group first.

    In a group, the first process has frames. Any that has none is measured in that one's windows.
    """
    groups: dict[Strategies, list[Process]] = defaultdict(list)
    steadies = [find_steady(capture, kernel) for capture in captures]
    for number, (capture, steady) in enumerate(zip(captures, steadies, strict=True)):
        if steady:
            process = measure_frames(capture, steady, device, number * _PROCESS_ROUNDS)
            groups[process.strategies].append(process)
    for capture, steady in zip(captures, steadies, strict=True):
        if not steady and (group := groups.get(strategies_of(capture))):
            group.append(measure_alongside(capture, group[0].usage.windows, device))
    return dict(sorted(groups.items(), key=lambda item: item[1][0].capture.samples["time"][0]))


def _with_frames(
    draft: Result, groups: dict[Strategies, list[Process]], origin: int
) -> tuple[Result, list[Measured]]:
    tried = [
        case_of_frames(name, variant, group, draft.conditions, origin)
        for names, group in groups.items()
        for variant, name in enumerate(names)
    ]
    measured = [each for each in tried if each.case.frames]
    processes, variant = next(iter(groups.values())), measured[0].variant
    looping = [each for each in processes if isinstance(each, Looping)]
    main, totals = looping[0], looping[0].tallied(variant)
    start_up = _start_up(main.capture, main.steady.start, sum(p.steady.warm_up for p in looping))
    frames = main.inferences.frames
    return replace(
        draft,
        workload=replace(
            draft.workload,
            upload_bytes=int(np.median(frames["uploaded"])),
            readback_bytes=int(np.median(frames["downloaded"])),
        ),
        skipped=[
            Skipped(each.case.name, "no whole frame ran in its turns")
            for each in tried
            if not each.case.frames
        ],
        notes=[*draft.notes, *_notes_on_frames(main, start_up, list(groups))],
        loops=_loops(looping, variant),
        coverage=coverage_of(processes),
        operators=operators(
            main.steady,
            main.inferences,
            totals if totals.launches else tallies.in_all(main.capture),
        ),
        device_idle=device_idle(main.capture, main.steady, main.inferences),
        steady_events=[
            event for each in looping for event in tallies.events(each.tallied(variant), origin)
        ],
        start_up=start_up,
    ), measured


def _with_totals(
    draft: Result, processes: list[Process], origin: int
) -> tuple[Result, list[Measured]]:
    groups: dict[Strategies, list[Process]] = defaultdict(list)
    for process in processes:
        groups[strategies_of(process.capture)].append(process)
    measured = [
        case_of_totals(",".join(names), group, draft.conditions, origin)
        for names, group in groups.items()
    ]
    result = replace(draft, coverage=Coverage(1.0, 1.0))
    if left := left_opencl(processes[0].capture):
        start_up = _start_up(processes[0].capture, left, 0)
        note = (
            f"The program launched kernels only in its first {start_up.wall_ms / 1000:.2f} s. That "
            "counts as start-up, and the figures are of the work that it then did without them."
        )
        result = replace(result, start_up=start_up, notes=[*result.notes, note])
    return result, measured


def _start_up(capture: Capture, end: int, frames: int) -> StartUp:
    first = int(capture.samples["time"][0])
    return StartUp((end - first) / MS, cpu_between(capture, first, end) / MS, frames)


def _loops(processes: Sequence[Looping], variant: int) -> list[Loop]:
    """A row for each loop of each process. Loops that share their commonest kernels get numbers."""
    rows, seen = [], defaultdict[str, int](int)
    for each in processes:
        names = tallies.kernel_names(each.capture)
        for row in loop_rows(each.steady, each.inferences, each.usage, variant, names):
            seen[row.name] += 1
            suffix = f" ({seen[row.name]})" if seen[row.name] > 1 else ""
            rows.append(replace(row, name=row.name + suffix))
    return rows


def _notes_on_frames(main: Looping, start_up: StartUp, groups: list[Strategies]) -> list[str]:
    notes = [
        f"Start-up, compiling and tuning are left out: {start_up.wall_ms / 1000:.2f} s and "
        f"{start_up.cpu_ms / 1000:.2f} s of CPU, up to the end of warm-up frame {start_up.frames}."
    ]
    spans = main.spans[main.steady.holds(main.spans["end"])]
    if (spans["flags"] & Flag.UNSPLIT.value).any():
        notes.append(
            "Some transfers always had work to wait for, so their copy could not be timed alone, "
            "and counts as wait. `--strategy poll` shows the two apart."
        )
    if np.mean(main.inferences.rows["done"][main.inferences.is_frame] > 0) < 0.5:
        notes.append(
            "The program does not wait for its frames, so their latency cannot be seen. The time "
            "from one frame to the next stands in for it."
        )
    if main.strategies != strategies_of(main.capture):
        notes.append(
            "No strategy's turn held a whole frame, so the figures are of all of them together. "
            "Trace for longer, or with one strategy at a time."
        )
    if len(groups) > 1:
        lists = "; ".join(",".join(names) for names in groups)
        notes.append(
            f"These captures ran different strategies ({lists}). They took no turns with each "
            "other, so each has its own figures, and the loops and tables are of the first. To "
            "compare strategies, give them to one trace."
        )
    return notes


def _limits(captures: Sequence[Capture]) -> list[str]:
    notes = [
        f"Recording stopped early ({os.strerror(error)}). Set TMPDIR to a folder with more room."
        for error in {capture.error for capture in captures} - {0}
    ]
    if any(capture.full for capture in captures):
        notes.append(CAPTURE_FULL)
    if any(len(capture.device_times) for capture in captures):
        notes.append(
            "Timing each launch on the device disturbed the host's figures. For true ones, leave "
            "out --device-times."
        )
    texts = {
        "unseen": "Some OpenCL calls may have gone past clprobe ({}). Any that did count as the "
        "program's own time.",
        "shipped": "The program carries a cure of its own, {}. It was on under `original`.",
        "second-library": "The program loaded a second OpenCL library. Unless that forwards to the "
        "first, its calls count as the program's own time.",
        "too-many-libraries": "The program loaded more OpenCL libraries than can be traced. Calls "
        "to the last ones count as the program's own time.",
    }
    noted = (text.format(v) for key, text in texts.items() for c in captures for v in c.values(key))
    return [*notes, *dict.fromkeys(noted)]
