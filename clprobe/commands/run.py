"""Measuring a network under several strategies."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from clprobe.bench.choose import open_device, overlooked_boards
from clprobe.bench.engines.launch import run_plan
from clprobe.bench.engines.stacks import StackSampler
from clprobe.bench.job import Job, Model
from clprobe.bench.sizing import scale
from clprobe.bench.workloads import choose_habits, find_source
from clprobe.errors import Interrupted, UsageError
from clprobe.experiment.network import compare_strategies
from clprobe.formats.capture.cores import parse_cores
from clprobe.options.declare import flags_given
from clprobe.options.run import MOST_FRAMES, RunOptions
from clprobe.plan.schedule import Schedule
from clprobe.result import Result, Skipped, Workload
from clprobe.strategies import strategy
from clprobe.strategies.strategy import Strategy
from clprobe.target import measuring
from clprobe.target.local import Local
from clprobe.target.measuring import Progress
from clprobe.workload.builtin import default_size

_ROUNDS = 12
_STACK_SECONDS = 4
_NEAR_ENOUGH = 0.2  # of the wanted frame time; a larger miss changes the load noticeably


def measure(
    options: RunOptions,
    progress: Progress = measuring.silent,
    warn: Callable[[str], None] = lambda warning: None,
) -> Result:
    """`warn` gets what the user should know before waiting. The result's notes have it too."""
    measuring.check_soc(options.soc, options.kdmips)
    listed = [] if options.strategy is None else measuring.names(options.strategy)
    strategies = [strategy.parse(name) for name in listed]
    cpus = () if options.cpus is None else parse_cores(options.cpus)
    source = find_source(options.workload)

    progress("Looking for the device", None)
    with open_device(options.device, options.serial, options.engine) as choice:
        target, engine, device = choice
        if cpus and 0 < target.facts.cores <= cpus[-1]:
            last = target.facts.cores - 1
            raise UsageError(f"--cpus names core {cpus[-1]}, but the cores there are 0-{last}.")
        command = ["clprobe", "run", *flags_given(options, apart_from=("engine", "output"))]
        warnings = overlooked_boards(choice, options.device, command)
        for warning in warnings:
            warn(warning)
        habits = choose_habits(source, device, engine, options.memory, options.precision)
        rounds = options.rounds or default_rounds(options, source.name, device.type)
        schedule = Schedule(rounds, options.frames, options.fps, cpus, options.timeout)
        job = Job(choice, source, habits, schedule, progress)
        return _measure(job, options, strategies or strategy.defaults(device), warnings)


def default_rounds(options: RunOptions, workload: str, device_type: str) -> int:
    """A CPU's small detector has noisy frames, but so short that more rounds cost little."""
    is_small = workload == "detector" and device_type != "gpu"
    is_changed = options.size or options.frame_ms or options.fps
    return 2 * _ROUNDS if is_small and not is_changed else _ROUNDS


def _measure(job: Job, options: RunOptions, wanted: Sequence[Strategy], notes: list[str]) -> Result:
    strategies, skipped = _available(job, wanted)
    size, size_notes = _choose_size(job, options)
    job.progress("Computing the reference outputs", None)
    model = job.model(size)
    draft = _draft(job, options, model, [*notes, *size_notes], skipped)

    native_stacks = options.stacks and job.choice.engine == "native"
    result = compare_strategies(job, model, strategies, draft, native_stacks)
    result = replace(result, notes=[*result.notes, *_missed_frame_time(job, options, result)])
    return (
        _add_python_stacks(job, model, result) if options.stacks and not native_stacks else result
    )


def _available(job: Job, wanted: Sequence[Strategy]) -> tuple[list[Strategy], list[Skipped]]:
    _, engine, device = job.choice
    reasons = [(each, strategy.why_unavailable(each, device, engine)) for each in wanted]
    strategies = [each for each, reason in reasons if not reason]
    skipped = [Skipped(each.name, reason) for each, reason in reasons if reason]
    if not strategies:
        lacks = "; ".join(f"{each.name}: {each.reason}" for each in skipped)
        raise UsageError(f"No strategy can run here ({lacks}). Choose others with --strategy.")
    return strategies, skipped


def _choose_size(job: Job, options: RunOptions) -> tuple[int, list[str]]:
    if options.size is not None:
        return options.size, []
    size = default_size(job.source.name, job.choice.device.type)
    if (wanted := options.frame_ms or job.source.shape.frame_ms) is None:
        return size, []
    size, took = scale(job, wanted, first_size=size // 2)
    return size, [f"Scaled for {wanted:.4g} ms a frame; a trial took {took:.4g} ms."]


def _draft(
    job: Job, options: RunOptions, model: Model, notes: list[str], skipped: list[Skipped]
) -> Result:
    target, engine, device = job.choice
    conditions, of_conditions = measuring.conditions(
        target.facts, engine, options.soc, options.kdmips
    )
    flags = flags_given(options, apart_from=("strategy", "rounds", "stacks", "output"))
    of_source = " ".join([*job.source.notes, *job.habits.notes])
    workload = Workload(
        name=job.source.name,
        size=model.size,
        memory=job.habits.memory,
        precision=job.habits.precision,
        fps=options.fps,
        upload_bytes=len(model.examples[0].input),
        readback_bytes=len(model.examples[0].expected),
        framework=job.source.framework,
        tolerance=model.tolerance,
    )
    return Result(
        command="run",
        complete=True,
        summary="",
        device=device,
        workload=workload,
        conditions=replace(conditions, pinned_cpus=list(job.schedule.cpus), flags=flags),
        cases=[],
        findings=[],
        notes=list(filter(None, [of_source, *notes, *of_conditions])),
        skipped=skipped,
    )


def _missed_frame_time(job: Job, options: RunOptions, result: Result) -> list[str]:
    """Held against the source's time if there is one, since that is what a reader will assume."""
    of_source = job.source.shape.frame_ms
    took = result.cases[0].frame_ms.p50
    for wanted, whose in (options.frame_ms, "of --frame-ms"), (of_source, "of its source"):
        if wanted and abs(took / wanted - 1) > _NEAR_ENOUGH:
            return [
                f"The median frame time, {took:.3g} ms, misses the {wanted:.3g} ms {whose}. At "
                "that frame time, the load and the CPU of a spinning wait would be different."
            ]
    return []


def _add_python_stacks(job: Job, model: Model, result: Result) -> Result:
    """In a pass of its own, because py-spy stops the process for each sample."""
    target, baseline = job.choice.target, result.cases[0]
    assert isinstance(target, Local)  # pyopencl runs nowhere else
    job.progress("Sampling stacks", None)
    frames = min(math.ceil(_STACK_SECONDS * 1000 / baseline.period_ms), MOST_FRAMES)
    schedule = replace(job.schedule, rounds=1, frames=frames, passes=False)
    plan = job.plan(model, [strategy.parse(baseline.name)], schedule)
    sampler = StackSampler(target.folder)
    outcome = run_plan(
        target, "pyopencl", plan, lambda turn, pid: sampler.start(pid) if turn else None
    )
    stacks, notes = sampler.stop()
    if outcome.interrupted:
        raise Interrupted(result)
    # py-spy also samples the engine's two guard threads, which only sleep.
    if stacks := {stack: count for stack, count in stacks.items() if "_run_frame" in stack}:
        notes.append(f"The stacks are of {baseline.name}, from a pass of their own.")
    return replace(result, stacks=stacks, notes=[*result.notes, *notes])
