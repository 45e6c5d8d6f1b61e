"""Making a plan: a program and strategies in, routines and the order of their turns out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from clprobe.formats.capture.runtimes import kernels_run_in
from clprobe.formats.records import Phase
from clprobe.plan.plan import SLOTS, Example, Op, Plan, Purpose, Queue, Routine, Step, Turn
from clprobe.plan.steps import Route, frame_steps
from clprobe.result import Device
from clprobe.strategies.order import balanced_orders
from clprobe.strategies.strategy import PLAIN, Strategy
from clprobe.workload.program import Allocation, Launch, Program
from clprobe.workload.sources import read_kernels

_WARM_UP_FRAMES = 3
_PASS_FRAMES = 3
_COPY_SAMPLES = 8  # at least, for the median
_REST_FRAMES, _REST_PERIOD_US = 3, 15_000  # long enough for a busy thread to get a core
_CALIBRATION: dict[Purpose, tuple[int, int]] = {"busy": (5_000, 0), "idle": (0, 12_000)}


@dataclass(frozen=True)
class Schedule:
    rounds: int
    frames: int
    fps: float | None = None
    cpus: tuple[int, ...] = ()
    timeout_seconds: int = 45
    passes: bool = True  # False runs the strategies and nothing else
    rests: bool = False  # plain frames between the first turns, which show their after-effects


def make_plan(
    program: Program,
    examples: Sequence[Example],
    device: Device,
    strategies: Sequence[Strategy],
    schedule: Schedule,
) -> Plan:
    """The plan's first routines are the strategies, in their order."""
    platform, _, index = device.index.partition(":")
    period_us = round(1e6 / schedule.fps) if schedule.fps else 0
    plan = Plan(
        platform=int(platform),
        device=int(index),
        timeout_seconds=schedule.timeout_seconds + period_us // 10**6,
        cpus=schedule.cpus,
        source=program.source,
        options=program.options,
        allocations=program.allocations,
        launches=program.launches,
        examples=tuple(examples),
        routines=(),
        turns=(),
        context_hints=program.context_hints,
    )
    plan, routes = _add_routes(plan, program, strategies)

    def routine(strategy: Strategy) -> Routine:
        slots = [routes[strategy.map, slot * strategy.pipeline] for slot in range(SLOTS)]
        submit, collect = zip(*(frame_steps(strategy, way, device) for way in slots), strict=True)
        return Routine(strategy.name, "strategy", submit, collect, strategy.pipeline, period_us)

    routines = [routine(strategy) for strategy in strategies]
    for number, strategy in enumerate(strategies):
        if strategy.wait == "blocking" and schedule.passes:
            routines[number] = replace(routines[number], copy_routine=len(routines))
            drained = routine(Strategy(strategy.name, "finish", map=strategy.map))
            routines.append(replace(drained, purpose="copy", period_us=0))
    warm_up = replace(routine(PLAIN), purpose="warm-up", period_us=0)
    first = Turn(len(routines), 0, _WARM_UP_FRAMES, 0)
    plan = replace(plan, routines=(*routines, warm_up), turns=(first,))

    if schedule.passes:
        plan = _add_profile_pass(plan, routes[False, 0])
    if schedule.passes and kernels_run_in(device) != "hardware":
        plan = _add_calibration(plan, device)
    rest = []
    if schedule.rests:
        rest = [Turn(len(plan.routines), 0, 0, _REST_FRAMES)]
        plain = replace(routine(PLAIN), purpose="rest", period_us=_REST_PERIOD_US)
        plan = replace(plan, routines=(*plan.routines, plain))
    return replace(plan, turns=(*plan.turns, *_rounds(routines, len(strategies), schedule, rest)))


def _add_routes(
    plan: Plan, program: Program, strategies: Sequence[Strategy]
) -> tuple[Plan, dict[tuple[bool, int], Route]]:
    """Mapping needs an output buffer of another kind, and a pipeline needs two of them."""
    *body, last = range(len(program.launches))
    then = {index: each.then for index, each in enumerate(program.launches) if each.then}
    first = Route(program.input, (*body, last), program.output, then, program.blocking_upload)
    routes = {(False, 0): first}
    wanted = {(each.map, slot * each.pipeline) for each in strategies for slot in range(SLOTS)}
    for mappable, slot in sorted(wanted - routes.keys()):
        output, launch = len(plan.allocations), plan.launches[last]
        arguments = tuple(output if each == program.output else each for each in launch.allocations)
        routes[mappable, slot] = replace(first, launches=(*body, len(plan.launches)), output=output)
        buffer = plan.allocations[program.output]
        buffer = replace(buffer, mappable=mappable or buffer.mappable)
        plan = replace(
            plan,
            allocations=(*plan.allocations, buffer),
            launches=(*plan.launches, replace(launch, allocations=arguments)),
        )
    return plan, routes


def _add_pass(plan: Plan, routine: Routine) -> Plan:
    turn = Turn(len(plan.routines), 0, 1, _PASS_FRAMES)
    return replace(plan, routines=(*plan.routines, routine), turns=(*plan.turns, turn))


def _add_profile_pass(plan: Plan, route: Route) -> Plan:
    steps = (
        Step(Op.WRITE, Phase.PROBE, Queue.PROFILING, route.input),
        Step(Op.PROFILE, Phase.PROBE, Queue.PROFILING, launches=route.launches),
    )
    return _add_pass(plan, Routine("operators", "profile", (steps,) * SLOTS))


def _add_calibration(plan: Plan, device: Device) -> Plan:
    """The same calls with and without arithmetic. Only the device's workers tell them apart."""
    sink, group = len(plan.allocations), min(64, device.max_work_group_size or 64)
    sizes = (16 * group * max(device.compute_units, 1), 1), (group, 1)
    plan = replace(
        plan,
        source=f"{plan.source}\n{read_kernels('calibrate')}",
        allocations=(*plan.allocations, Allocation(4)),
    )
    # Intel's compiler makes this ten times as fast as PoCL's, and its workers spin even when idle.
    speed = 10 if kernels_run_in(device) == "wait" else 1
    for purpose, (iterations, period_us) in _CALIBRATION.items():
        launch = Launch(purpose, "", "calibrate", (sink,), (speed * iterations,), *sizes)
        steps = (
            Step(Op.LAUNCH, Phase.PROBE, launches=(len(plan.launches),)),
            Step(Op.FINISH, Phase.PROBE),
        )
        plan = replace(plan, launches=(*plan.launches, launch))
        plan = _add_pass(plan, Routine(purpose, purpose, (steps,) * SLOTS, period_us=period_us))
    return plan


def _rounds(
    routines: Sequence[Routine], count: int, schedule: Schedule, rest: list[Turn]
) -> list[Turn]:
    """Any rest comes first, after each turn of the first round, and last."""
    copies = math.ceil(_COPY_SAMPLES / max(schedule.rounds, 1))
    turns = [*rest]
    for round, order in enumerate(balanced_orders(count, schedule.rounds)):
        for number in order:
            turns.append(Turn(number, round, 1 + routines[number].lag, schedule.frames))
            turns += rest if round == 0 else []
            if (copy := routines[number].copy_routine) is not None:
                turns += [Turn(copy, round, 0, 1)] * copies
    if schedule.rounds > 1:
        turns += [replace(each, round=schedule.rounds) for each in rest]
    return turns
