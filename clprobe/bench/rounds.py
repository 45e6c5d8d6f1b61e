"""Running the rounds, and going on without a strategy that fails or has an after-effect."""

from collections.abc import Sequence
from dataclasses import replace

from clprobe.analysis.of_run import analyse_run, first_after_effect
from clprobe.bench.engines.launch import Outcome, describe_turn, routine_under_way, run_plan
from clprobe.bench.job import Job, Model
from clprobe.errors import IncompleteError, Interrupted
from clprobe.formats.capture.read import Capture, read
from clprobe.plan.plan import Plan
from clprobe.result import AfterEffect, Result, Skipped
from clprobe.strategies.strategy import Strategy, sharing_the_blame
from clprobe.target.libraries import library_fetcher
from clprobe.words import capitalised

_SPARE_FRAMES = 8  # in a control: for the calls that the failed run made outside its frames
_LOOKS = (1, 3, 9)


class _AfterEffectError(Exception):
    """Ends the engine's process, whose later turns would all be in doubt."""

    def __init__(self, effect: AfterEffect) -> None:
        self.effect = effect


def run_rounds(
    job: Job, model: Model, strategies: Sequence[Strategy], draft: Result, stacks: bool
) -> tuple[Result, list[Strategy]]:
    """Returns the result, and the strategies that were set apart because of an after-effect.

    That, or a failure, ends the engine's process, so the other strategies begin again in a new one.
    """
    target, result, apart = job.choice.target, draft, []
    job.progress("Building the kernels", None)
    while True:
        rests = len(set(strategies)) > 1
        plan = job.plan(model, strategies, replace(job.schedule, rests=rests))
        try:
            outcome = _run(job, plan, stacks)
        except _AfterEffectError as found:
            suspects = sharing_the_blame(found.effect.strategy, [each.name for each in strategies])
            strategies, leaving = _set_apart(strategies, suspects)
            apart += leaving
            result = draft = replace(draft, after_effects=[*draft.after_effects, found.effect])
            job.progress(f"Starting again, since {found.effect.strategy} has an after-effect", None)
            continue
        with library_fetcher(target) as fetch:
            latest = analyse_run(draft, plan, outcome.capture, target.facts.sensors, fetch)
        result = latest if latest.cases else result
        if not (skipped := _culprit(job, model, plan, outcome)):
            break
        strategies = [each for each in strategies if each.name != skipped.name]
        draft = replace(draft, skipped=[*draft.skipped, skipped])
        job.progress(f"Starting again without {skipped.name}", None)

    if not result.cases:
        outcome.whole()
    if outcome.interrupted or outcome.problem:
        kept = f"Stopped after {len(result.cases[0].rounds)} of {job.schedule.rounds} rounds."
        result = replace(result, complete=False, notes=[*result.notes, kept])
        raise IncompleteError(outcome.problem, result) if outcome.problem else Interrupted(result)
    return result, apart


def _set_apart(
    strategies: Sequence[Strategy], suspects: Sequence[str]
) -> tuple[list[Strategy], list[Strategy]]:
    """Those that stay, and those that leave. The baseline stays, and alone if it is a suspect."""
    baseline, *others = strategies
    leaving = [each for each in others if each.name in suspects or baseline.name in suspects]
    return [baseline, *(each for each in others if each not in leaving)], leaving


def _run(job: Job, plan: Plan, stacks: bool) -> Outcome:
    def on_turn(index: int, pid: int) -> None:
        if plan.turns[index].lead_in:  # the redraw then falls in a frame that is not measured
            job.progress(capitalised(describe_turn(plan, index)), index / len(plan.turns))

    def check(capture: Capture) -> None:
        if effect := first_after_effect(plan, capture):
            raise _AfterEffectError(effect)

    def on_capture(index: int, so_far: bytearray) -> None:
        if index in looks:
            check(read(bytes(so_far)))

    # Looking takes CPU beside the engine, so it is done after a few rounds only, and at the end.
    firsts = {turn.round: index for index, turn in reversed([*enumerate(plan.turns)])}
    looks = {firsts.get(round) for round in _LOOKS if round < job.schedule.rounds}
    settings = {"CLPROBE_STACKS": "1"} if stacks else {}
    outcome = run_plan(job.choice.target, job.choice.engine, plan, on_turn, settings, on_capture)
    if not outcome.problem and not outcome.interrupted:
        check(outcome.capture)
    return outcome


def _culprit(job: Job, model: Model, plan: Plan, outcome: Outcome) -> Skipped | None:
    """The strategy in which the driver failed, unless it fails without that strategy too.

    A driver that runs out of memory or wears out in some other way fails in whichever turn is
    under way. So a control runs as many plain frames, and has to survive them.
    """
    suspect = routine_under_way(plan, outcome)
    if outcome.fault is None or suspect is None:
        return None
    others = {each.name for each in plan.routines if each.purpose == "strategy"} - {suspect.name}
    if suspect.purpose not in ("strategy", "copy") or not others:
        return None

    begun = plan.turns[: len(outcome.capture.blocks) + 1]
    frames = sum(turn.lead_in + turn.frames for turn in begun) + _SPARE_FRAMES
    job.progress(f"The driver failed. Is {suspect.name} to blame?", None)
    control = job.trial(model, frames)
    return None if control.problem or control.interrupted else Skipped(suspect.name, outcome.fault)
