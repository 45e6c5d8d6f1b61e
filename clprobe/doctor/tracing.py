"""Checks of the preloaded library. The program that it traces is clprobe's own agent."""

import os
import shlex
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from statistics import median

from clprobe.analysis.of_files import analyse_files
from clprobe.analysis.of_run import analyse_run
from clprobe.bench.choose import Choice
from clprobe.bench.engines.launch import Outcome, list_devices
from clprobe.doctor.character import large_model
from clprobe.doctor.device_under_test import (
    REPORT_IT,
    DeviceUnderTest,
    Failure,
    Skip,
    Test,
    what_stopped,
)
from clprobe.doctor.outputs import (
    Trial,
    checked_plan,
    judged,
    needs_frames,
    plain_trial,
    small_model,
    trial_of,
)
from clprobe.errors import ClprobeError
from clprobe.formats.records import Phase
from clprobe.plan.plan import Op, Plan, Step
from clprobe.plan.schedule import Schedule
from clprobe.record.supervisor import library_settings
from clprobe.result import Case, Cure, Device, Result
from clprobe.strategies.strategy import ORIGINAL, SLEEPING_WAITS
from clprobe.target.binaries import TRACER
from clprobe.target.board import Board
from clprobe.target.local import Local
from clprobe.words import listed, milliseconds, uncapitalised

# Each cure as --strategy spells it, and a strategy of the agent's that gives it something to do.
_CURES = {
    **{wait: (wait, "blocking") for wait in SLEEPING_WAITS},
    "replay": ("replay", "blocking"),
    "flush": ("flush=8", "blocking+flush=2"),
    "args": ("args", "blocking"),
    "throttle": ("throttle", "blocking"),
}
_CURE_REPEATS = 2  # a cure may watch some frames before it acts
_COMPARED_FRAMES = 30
# On a fast GPU all the frames could be over between two of the tracer's samples.
_LEAST_PERIOD_US = 8000
_COMPARED_PHASES = ("upload", "enqueue", "wait", "readback")
_SHARE, _LEAST_MS = 0.1, 0.15  # the accuracy that docs/measuring.md promises
_NO_TRACING = f"`trace`, `versus` and the cures cannot work here. `run` can. {REPORT_IT}"


@dataclass(frozen=True)
class _Traced:
    plan: Plan
    outcome: Outcome  # what the agent says
    result: Result | None  # what the tracer says, if it left a capture


def _trace(tested: DeviceUnderTest, plan: Plan, strategy: str, compiles: bool = False) -> _Traced:
    target = tested.choice.target
    paced = (replace(each, period_us=_LEAST_PERIOD_US) for each in plan.routines)
    plan = replace(plan, routines=tuple(paced))
    with tempfile.TemporaryDirectory(prefix="clprobe-") as scratch:
        folder = f"{target.folder}/traced" if isinstance(target, Board) else scratch
        settings = library_settings([strategy], device_times=False, stacks=False, seed=0)
        settings |= {"CLPROBE_CAPTURE": folder, **_preloading(target)}
        if isinstance(target, Board):
            target.shell(f"rm -rf {shlex.quote(folder)}; mkdir {shlex.quote(folder)}")
        outcome = tested.run(plan, settings, compiles)
        if isinstance(target, Board):
            for name in target.shell(f"ls {shlex.quote(folder)}").split():
                target.fetch(f"{folder}/{name}", Path(scratch, Path(name).name))
        paths = sorted(Path(scratch).glob("*.clcap"))
        draft = replace(tested.draft(), command="trace", complete=True)
        return _Traced(plan, outcome, analyse_files(draft, paths) if paths else None)


def _preloading(target: Local | Board) -> Mapping[str, str]:
    tracer = PurePosixPath(target.install(TRACER))
    if isinstance(target, Local):
        others = {**os.environ, **target.wheel_environment()}.get("LD_PRELOAD")
        return {"LD_PRELOAD": ":".join(filter(None, [str(tracer), others]))}
    if " " in target.folder:  # LD_PRELOAD splits at spaces
        return {"LD_PRELOAD": tracer.name, "LD_LIBRARY_PATH": str(tracer.parent)}
    return {"LD_PRELOAD": str(tracer)}


def _watched_frames(tested: DeviceUnderTest) -> _Traced:
    schedule = Schedule(rounds=1, frames=_COMPARED_FRAMES, passes=False)
    plan = tested.plan(tested.once(large_model), ["finish"], schedule)
    return _trace(tested, plan, ORIGINAL, compiles=True)


def _preload(tested: DeviceUnderTest) -> str:
    needs_frames(tested)
    traced = tested.once(_watched_frames)
    if traced.outcome.problem:
        raise Failure(what_stopped(traced.outcome), _NO_TRACING)
    if not traced.result:
        said = " ".join(traced.outcome.said)
        raise Failure(f"The tracer left no capture. {said}".strip(), _NO_TRACING)
    launched = len(tested.once(large_model).program.launches)
    seen = traced.result.cases[0].kernels_per_frame if traced.result.cases else 0
    evidence = f"The tracer finds frames of {seen} launches, and the agent makes {launched}."
    if seen != launched:
        raise Failure(evidence, _NO_TRACING)
    return evidence


def _agreement(tested: DeviceUnderTest) -> str:
    tested.needs("preload")
    traced = tested.once(_watched_frames)
    assert traced.result
    draft = tested.draft("", tested.once(large_model))
    own = analyse_run(draft, traced.plan, traced.outcome.capture, {})
    return agreement(own.cases[0], traced.result.cases[0])


def agreement(agent: Case, tracer: Case) -> str:
    """The tracer's own work is inside the calls that the agent times, so it is allowed for."""
    frames = min(agent.frames, tracer.frames)
    by_agent, by_tracer = (_parts(case, frames) for case in (agent, tracer))
    apart = []
    for part, ours in by_agent.items():
        allowed, theirs = max(_SHARE * ours, _LEAST_MS), by_tracer[part]
        if not -allowed <= ours - theirs <= allowed + tracer.cpu_ms.probe:
            apart.append(f"{part} {milliseconds(ours)} against {milliseconds(theirs)}")
    if apart:
        raise Failure(
            f"The agent and the tracer differ in CPU a frame: {listed(apart)}.",
            f"Close other programs and check again. If it stays, distrust that part. {REPORT_IT}",
        )
    totals = [milliseconds(sum(each.values())) for each in (by_agent, by_tracer)]
    return f"CPU a frame: {totals[0]} by the agent, {totals[1]} by the tracer. Each part agrees."


def _parts(case: Case, frames: int) -> dict[str, float]:
    """The two leave out different first frames, so the caller's phases are of the last ones."""
    series = case.series.cpu_ms
    phases = {phase: median(series.get(phase, [0.0])[-frames:]) for phase in _COMPARED_PHASES}
    caller = sum(each.cpu_ms for each in case.threads if each.role in ("caller", "probe"))
    return {**phases, "other threads": case.process_cpu_ms - caller}


def _cure(cure: str, tested: DeviceUnderTest) -> str:
    tested.needs("preload")
    if cure in tested.checks and tested.has("failed", cure):
        raise Skip(f"Not tried, since {cure} fails in the agent.")
    if cure in ("replay", "throttle"):
        tested.needs(cure)
    trial, counts = _try_cure(tested, cure)
    avoid = f"Do not use {cure} in `trace --strategy` or CLPROBE_STRATEGY here. {REPORT_IT}"
    rests_on = ["buffers", "blocking", *(["event"] if cure in SLEEPING_WAITS else [])]
    judged(tested, trial, avoid, rests_on)
    if not counts:
        raise Failure("It never had a chance to act.", avoid)
    if not counts.acted:
        raise Failure(f"It declined {counts.declined} times, because {counts.reason}.", avoid)
    return f"It acted {counts.applied} times, and the output stayed right."


def vouch_for(cure: str, target: Local | Board, device: Device) -> tuple[bool | None, str]:
    """The check of one cure, without the others. Whether it passed, if known, and a clause."""
    unknown = f"`doctor` cannot check {cure} here"
    try:
        found = (each for each in list_devices(target, "native") if each.name == device.name)
        if not (same := next((each for each in found if each.driver == device.driver), None)):
            return None, f"{unknown}, since it does not find the program's device"
        tested = DeviceUnderTest(Choice(target, "native", same))
        if (plain := plain_trial(tested)).stopped or plain.is_wrong:
            return None, f"{unknown}, since its network fails even without a cure"
        trial, counts = _try_cure(tested, cure)
    except ClprobeError as error:
        return None, f"{unknown}: {uncapitalised(str(error)).rstrip('.')}"
    if trial.stopped or trial.is_wrong:
        evidence = uncapitalised(trial.evidence).rstrip(".")
        return False, f"{cure} fails `doctor`'s check on this device: {evidence}"
    if not counts or not counts.acted:
        return None, f"{unknown}, since it did not act on `doctor`'s network"
    return True, f"{cure} passed `doctor`'s check on this device"


def _try_cure(tested: DeviceUnderTest, cure: str) -> tuple[Trial, Cure | None]:
    spelt, habit = _CURES[cure]
    model = tested.once(small_model)
    plan = checked_plan(tested, model, [habit], _CURE_REPEATS)
    traced = _trace(tested, _setting_arguments(plan) if cure == "args" else plan, spelt)
    cases = traced.result.cases if traced.result else []
    return trial_of(traced.outcome, model), cases[0].cures.get(cure) if cases else None


def _setting_arguments(plan: Plan) -> Plan:
    """The agent sets them once. Here it sets them again for every frame, as frameworks do."""
    again = Step(Op.ARGUMENTS, Phase.ENQUEUE, launches=tuple(range(len(plan.launches))))
    routines = (
        replace(routine, submit=tuple((again, *steps) for steps in routine.submit))
        for routine in plan.routines
    )
    return replace(plan, routines=tuple(routines))


TESTS: dict[str, Test] = {
    "preload": _preload,
    "agreement": _agreement,
    **{f"{cure} cure": partial(_cure, cure) for cure in _CURES},
}
