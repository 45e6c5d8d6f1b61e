"""The result of tracing a program, from the captures of its processes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from clprobe.analysis.cases import MS, compare_cases, make_case
from clprobe.analysis.findings import Evidence, find
from clprobe.analysis.process import SteadyState, steady_state, thread_roles, totals
from clprobe.analysis.timeline import make_timeline
from clprobe.analysis.usage import set_kernels_apart
from clprobe.analysis.verdict import milliseconds, summarise
from clprobe.capture.devices import described_devices
from clprobe.capture.read import Capture
from clprobe.capture.records import Flag
from clprobe.result import PHASES, Event, Finding, Operator, Result, Role, Skipped, StartUp

_NO_CALLS = Finding(
    "no-opencl-calls",
    "It probably fell back to the CPU: check that it asks for the OpenCL backend (in MNN, forward "
    "type 3) and that `clprobe devices` finds a device. A program that is statically linked, "
    "setuid or clears its environment cannot be traced; use `clprobe watch` for those.",
)
_NO_KERNELS = Finding(
    "no-kernels",
    "The program called OpenCL but launched no kernel, so it probably fell back to the CPU. Its "
    "log may say why; many frameworks accept only a device of type GPU.",
)


def analyse_trace(draft: Result, captures: Sequence[Capture]) -> Result:
    if not captures:
        return replace(draft, summary="The program made no OpenCL call.", findings=[_NO_CALLS])
    lost = any(each.error or not len(each.samples) for each in captures)
    # _exit and exec leave no end note either, so its absence counts only after a failure.
    unended = draft.exit_code != 0 and not all(each.values("end") for each in captures)
    draft = replace(
        draft,
        complete=draft.complete and not lost and not unended,
        notes=[*draft.notes, *_losses(captures)],
    )
    captures = sorted(captures, key=lambda each: -int(each.spans["kernels"].sum()))
    if not (captures := [each for each in captures if len(each.samples)]):
        return replace(draft, summary="Recording stopped before anything was measured.")

    described = [d for each in captures for d in described_devices(each, draft.device.serial)]
    device = described[0] if described else draft.device
    roles = [thread_roles(capture, device) for capture in captures]
    origin = min(int(capture.samples["time"][0]) for capture in captures)
    all_roles: dict[int, Role] = {
        tid: known[tid]
        for each, known in zip(captures, roles, strict=True)
        for tid in each.thread_cpu
    }
    draft = replace(
        draft,
        device=device,
        events=[event for capture in captures for event in _events(capture, origin)],
        timeline=make_timeline(captures, all_roles, {}, origin),
    )
    states = [
        (each, steady_state(each, known)) for each, known in zip(captures, roles, strict=True)
    ]
    if steady := [(capture, state) for capture, state in states if state]:
        return _with_frames(draft, steady, origin)
    return _with_totals(draft, captures, roles, origin)


def _with_frames(draft: Result, steady: list[tuple[Capture, SteadyState]], origin: int) -> Result:
    capture, state = steady[0]
    usages = [each.usage for _, each in steady]
    with_device = set_kernels_apart(usages, draft.device)
    names = capture.values("variant")
    cases = [make_case(name, i, usages, draft.conditions, origin) for i, name in enumerate(names)]
    unmeasured = [Skipped(c.name, "no whole frame ran in its turns") for c in cases if not c.frames]
    cases = [replace(c, waits_per_frame=state.found[0].waits) for c in cases if c.frames]
    cases = compare_cases(cases, with_device)
    summary, recommended = summarise(cases, with_device)

    frames = np.concatenate([usage.frames for usage in usages])
    start_up = _start_up(capture, state)
    notes = [
        f"Start-up, compiling and tuning are left out: {start_up.wall_ms / 1000:.2f} s and "
        f"{start_up.cpu_ms / 1000:.2f} s of CPU, up to the end of warm-up frame {start_up.frames}."
    ]
    if (frames["flags"] & Flag.UNSPLIT).any():
        notes.append(
            "With user events or an out-of-order queue a blocking read cannot be divided safely, "
            "so its copy counts as wait. `--strategy callback` shows the two apart."
        )
    polls = bool(np.mean(frames["flags"] & Flag.POLLED > 0) > 0.5)
    return replace(
        draft,
        summary=summary,
        recommended=recommended,
        workload=replace(
            draft.workload,
            upload_bytes=int(np.median(frames["uploaded"])),
            readback_bytes=int(np.median(frames["downloaded"])),
        ),
        cases=cases,
        skipped=unmeasured,
        findings=find(Evidence(cases, draft.device, traced=True, polls=polls)),
        notes=[*draft.notes, *notes],
        operators=_operators(capture, state.found[0].signatures),
        start_up=start_up,
    )


def _with_totals(
    draft: Result, captures: list[Capture], roles: list[Mapping[int, Role]], origin: int
) -> Result:
    usages = [totals(capture, known) for capture, known in zip(captures, roles, strict=True)]
    set_kernels_apart(usages, draft.device)
    name = ",".join(captures[0].values("variant")) or "original"
    spans = np.concatenate([capture.spans for capture in captures])
    case = replace(
        make_case(name, 0, usages, draft.conditions, origin),
        wall_ms=dict(zip(PHASES, (spans["wall"].sum(axis=0) / MS).tolist(), strict=False)),
        split_estimated=bool((spans["flags"] & Flag.SPLIT).any()),
    )
    kernels = int(spans["kernels"].sum())
    summary = (
        f"No repeating frame was found, so these are totals: {kernels:,} kernels and "
        f"{milliseconds(case.cpu_ms.host_total)} of host CPU in {case.period_ms / 1000:.2f} s, "
        "from the first OpenCL call on. For figures a frame, run the model in a loop."
    )
    findings = [_NO_KERNELS] if draft.complete and not kernels else []
    return replace(draft, summary=summary, cases=[case], findings=findings)


def _losses(captures: Sequence[Capture]) -> list[str]:
    notes = [
        f"Recording stopped early ({os.strerror(error)}). Set TMPDIR to a folder with more room."
        for error in {capture.error for capture in captures} - {0}
    ]
    if any(capture.full for capture in captures):
        notes.append(
            "The capture reached its size limit. Later frames are only in the totals by call and "
            "by kernel, which are exact."
        )
    if any(capture.values("second-library") for capture in captures):
        notes.append(
            "The program loaded a second OpenCL library. Unless that forwards to the first, its "
            "calls count as the program's own time."
        )
    return notes


def _start_up(capture: Capture, state: SteadyState) -> StartUp:
    samples, end = capture.samples, state.usage.windows["start"][0]
    cpu = np.interp(end, samples["time"], samples["process_cpu"]) - samples["process_cpu"][0]
    frames = sum(each.warm_up for each in state.found)
    return StartUp(float((end - samples["time"][0]) / MS), float(cpu / MS), frames)


def _events(capture: Capture, origin: int) -> list[Event]:
    return [
        Event(
            "kernel" if is_kernel else "api", name, tid, calls,
            cpu / MS, wall / MS, least / MS, most / MS, (first_end - origin) / MS,
        )
        for name, (tid, is_kernel, _, calls, cpu, wall, least, most, first_end) in zip(
            capture.tally_names, capture.tallies.tolist(), strict=True
        )
        if calls > 0
    ]  # fmt: skip


def _operators(capture: Capture, signatures: list[int]) -> list[Operator]:
    """One frame's launches, each with the mean enqueue cost of kernels of its name."""
    keys, of_key = np.unique(capture.tallies["key"], return_inverse=True)
    cpu, calls = (np.bincount(of_key, capture.tallies[name]) for name in ("cpu", "calls"))
    costs = dict(zip(keys.tolist(), (cpu / np.maximum(calls, 1) / MS).tolist(), strict=True))
    names = dict(zip(capture.tallies["key"].tolist(), capture.tally_names, strict=True))
    return [
        Operator(names[key], names[key], work_items, costs[key])
        for signature in signatures
        if signature in capture.sequences
        for key, work_items in capture.sequences[signature].tolist()
        if key and key in names
    ]
