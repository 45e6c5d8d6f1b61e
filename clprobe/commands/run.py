"""Measuring a network under several strategies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from clprobe.analysis.of_run import analyse_run, frame_ms
from clprobe.capture.cores import parse_cores
from clprobe.commands import common
from clprobe.commands.choose import Choice, open_device
from clprobe.commands.common import Progress
from clprobe.commands.workloads import Source, find_source
from clprobe.engine.engines import describe_block, run_plan
from clprobe.engine.stacks import StackSampler
from clprobe.errors import ClprobeError, IncompleteError, Interrupted, UsageError
from clprobe.options.run import MOST_FRAMES, SIZES, RunOptions
from clprobe.plan import strategy
from clprobe.plan.plan import Example, Plan
from clprobe.plan.schedule import Schedule, make_plan
from clprobe.plan.strategy import Strategy
from clprobe.result import Result, Skipped, Workload
from clprobe.target.local import Local
from clprobe.workload import reference
from clprobe.workload.builtin import default_size
from clprobe.workload.lower import lower
from clprobe.workload.program import Memory, Precision

_EXAMPLES = 3  # more than the frames in flight, so that a stale output is never the right one
_SCALING_TRIES = 6
_CLOSE_ENOUGH = 0.05
_STACK_SECONDS = 4


@dataclass(frozen=True)
class _Job:
    options: RunOptions
    choice: Choice
    source: Source
    schedule: Schedule
    progress: Progress

    def plan(
        self, size: int, strategies: Sequence[Strategy], schedule: Schedule
    ) -> tuple[Plan, float]:
        """With the error that its outputs may have."""
        network, device = self.source.build(size), self.choice.device
        precision = cast(Precision, self.options.precision)
        program = lower(network, device, cast(Memory, self.options.memory), precision)
        inputs = [reference.make_input(network, seed) for seed in range(_EXAMPLES)]
        outputs = [reference.evaluate(network, each) for each in inputs]
        examples = [Example(a.tobytes(), b.tobytes()) for a, b in zip(inputs, outputs, strict=True)]
        tolerance = max(reference.tolerance(output, precision) for output in outputs)
        return make_plan(program, examples, device, strategies, schedule), tolerance


def measure(options: RunOptions, progress: Progress = common.silent) -> Result:
    common.check_soc(options.soc, options.kdmips)
    listed = strategy.DEFAULTS if options.strategy is None else common.names(options.strategy)
    strategies = [strategy.parse(name) for name in listed]
    cpus = () if options.cpus is None else parse_cores(options.cpus)
    schedule = Schedule(options.rounds, options.frames, options.fps, cpus, options.timeout)
    source = find_source(options.workload)

    progress("Looking for the device", None)
    with open_device(options.device, options.serial, options.engine) as choice:
        if cpus and 0 < choice.target.facts.cores <= cpus[-1]:
            last = choice.target.facts.cores - 1
            raise UsageError(f"--cpus names core {cpus[-1]}, but the cores there are 0-{last}.")
        return _measure(_Job(options, choice, source, schedule, progress), strategies)


def _measure(job: _Job, wanted: Sequence[Strategy]) -> Result:
    options, (target, engine, device) = job.options, job.choice
    reasons = [(each, strategy.why_unavailable(each, device, engine)) for each in wanted]
    strategies = [each for each, reason in reasons if not reason]
    skipped = [Skipped(each.name, reason) for each, reason in reasons if reason]
    if not strategies:
        lacks = "; ".join(f"{each.name}: {each.reason}" for each in skipped)
        raise UsageError(f"No strategy can run here ({lacks}). Choose others with --strategy.")

    size, size_notes = _choose_size(job)
    job.progress("Computing the reference outputs", None)
    plan, tolerance = job.plan(size, strategies, job.schedule)
    conditions, notes = common.conditions(target.facts, engine, options.soc, options.kdmips)
    sizes = len(plan.examples[0].input), len(plan.examples[0].expected)
    draft = Result(
        command="run",
        complete=True,
        summary="",
        device=device,
        workload=Workload(
            job.source.name, size, options.memory, options.precision, options.fps, *sizes
        ),
        conditions=replace(conditions, pinned_cpus=list(plan.cpus)),
        cases=[],
        findings=[],
        notes=[*job.source.notes, *size_notes, *notes],
        skipped=skipped,
    )

    def on_block(index: int, pid: int) -> None:
        if plan.blocks[index].lead_in:  # the redraw then falls in a frame that is not measured
            job.progress(describe_block(plan, index).capitalize(), index / len(plan.blocks))

    job.progress("Building the kernels", None)
    outcome = run_plan(target, engine, plan, on_block)
    result = analyse_run(draft, plan, outcome.capture, tolerance, target.facts.sensors)
    if not result.cases:
        outcome.whole()
    if outcome.interrupted or outcome.problem:
        kept = f"Stopped after {len(result.cases[0].rounds)} of {options.rounds} rounds."
        result = replace(result, complete=False, notes=[*result.notes, kept])
        raise IncompleteError(outcome.problem, result) if outcome.problem else Interrupted(result)
    return _add_stacks(job, result, size, strategies[0]) if options.stacks else result


def _choose_size(job: _Job) -> tuple[int, list[str]]:
    """Work grows about as the size squared, so a few short trials find a frame time."""
    if job.options.size is not None:
        return job.options.size, []
    size = default_size(job.source.name, job.choice.device.type)
    if (wanted := job.options.frame_ms or job.source.frame_ms) is None:
        return size, []

    tried: dict[int, float] = {}
    size //= 2
    while size not in tried and len(tried) < _SCALING_TRIES:
        job.progress(f"Scaling to {wanted:.3g} ms a frame: trying size {size}", None)
        trial = replace(job.schedule, rounds=1, frames=7, fps=None, passes=False)
        try:
            plan, _ = job.plan(size, [strategy.parse("finish")], trial)
        except ClprobeError:
            if not tried:
                raise
            break  # too large for the device
        tried[size] = frame_ms(run_plan(job.choice.target, job.choice.engine, plan).whole())
        if abs(tried[size] / wanted - 1) <= _CLOSE_ENOUGH:
            break
        size = _next_size(tried, wanted)
    size = min(tried, key=lambda each: abs(math.log(tried[each] / wanted)))
    missed = " No size came closer." if abs(tried[size] / wanted - 1) > 0.2 else ""
    return size, [f"Scaled for {wanted:.4g} ms a frame; a trial took {tried[size]:.4g} ms.{missed}"]


def _next_size(tried: dict[int, float], wanted: float) -> int:
    """On the line through the last two trials, which allows for a fixed cost a frame."""
    *_, (size_a, ms_a), (size_b, ms_b) = (0, 0.0), *tried.items()
    slope = (ms_b - ms_a) / (size_b**2 - size_a**2)
    slope = slope if slope > 0.2 * ms_b / size_b**2 else ms_b / size_b**2
    area = max(size_b**2 + (wanted - ms_b) / slope, size_b**2 / 64)
    return min(max(round(math.sqrt(area)), SIZES[0]), 4 * size_b, SIZES[1])


def _add_stacks(job: _Job, result: Result, size: int, baseline: Strategy) -> Result:
    """In a pass of its own, because sampling stops the process."""
    target = job.choice.target
    if not isinstance(target, Local) or job.choice.engine != "pyopencl":
        reason = "No stacks: py-spy reads only Python, so use --engine pyopencl on this machine."
        return replace(result, notes=[*result.notes, reason])

    job.progress("Sampling stacks", None)
    frames = min(math.ceil(_STACK_SECONDS * 1000 / result.cases[0].period_ms), MOST_FRAMES)
    plan, _ = job.plan(
        size, [baseline], replace(job.schedule, rounds=1, frames=frames, passes=False)
    )
    sampler = StackSampler(target.folder)
    outcome = run_plan(
        target, "pyopencl", plan, lambda block, pid: sampler.start(pid) if block else None
    )
    stacks, notes = sampler.stop()
    if outcome.interrupted:
        raise Interrupted(result)
    # py-spy also samples the engine's two guard threads, which only sleep.
    if stacks := {stack: count for stack, count in stacks.items() if "_run_frame" in stack}:
        notes.append(f"The stacks are of {baseline.name}, from a pass of their own.")
    return replace(result, stacks=stacks, notes=[*result.notes, *notes])
