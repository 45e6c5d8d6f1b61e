"""Checks that the kernels build and give the reference outputs, under every strategy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from clprobe.bench.engines.launch import Outcome, routine_under_way
from clprobe.bench.job import Model
from clprobe.doctor import callbacks
from clprobe.doctor.device_under_test import (
    REPORT_IT,
    DeviceUnderTest,
    Failure,
    Skip,
    Test,
    what_stopped,
)
from clprobe.plan.plan import Plan, Turn
from clprobe.plan.schedule import Schedule
from clprobe.strategies import strategy
from clprobe.words import capitalised, listed
from clprobe.workload.habits import Habits
from clprobe.workload.network import Builder, Dims, Network
from clprobe.workload.operations.convolution import Convolution, Depthwise
from clprobe.workload.operations.movement import Concat, Resize, Slice
from clprobe.workload.operations.pointwise import Add, Sigmoid, Softmax
from clprobe.workload.operations.pooling import GlobalAverage, MaxPool

_SIZE = 64  # the device is busy for long enough that a wait which ends early shows
# The agent checks the last frame of each turn. These lengths bring each input, each slot and
# both odd and even reads to that place.
_TURN_FRAMES = (1, 2, 3, 3)
_LIKE_EVENT = strategy.SLEEPING_WAITS  # they too read the output without blocking
_OPTIONS = {strategy.kind(option): option for option in (*strategy.SWITCHES, "flush=4")}


def assortment(size: int) -> Network:
    """Every kernel that the workloads use, in as few launches as can be."""
    net = Builder(Dims(3, size, size))
    x = net.add(Convolution(16, stride=2), net.input)
    x = net.add(Add(), x, net.add(Depthwise(), x))
    half = net.add(MaxPool(stride=2), net.add(Slice(first_block=2), x))
    mean = net.add(Softmax(), net.add(GlobalAverage(), half))
    x = net.add(Concat(), x, net.add(Resize(), half, dims=x.dims._replace(channels=8)))
    x = net.add(Concat(), x, net.add(Resize(), mean, dims=x.dims._replace(channels=8)))
    net.add(Sigmoid(), net.add(Convolution(4, window=1, clip=False, gain=2.5), x))
    return net.finish("assortment")


@dataclass(frozen=True)
class Trial:
    """What came of the frames of one or more strategies."""

    error: float  # the largest difference from the reference
    tolerance: float
    stopped: str = ""  # why the frames did not finish
    built: bool = True

    @property
    def is_wrong(self) -> bool:
        return self.error > self.tolerance

    @property
    def evidence(self) -> str:
        if self.stopped:
            return self.stopped
        if math.isinf(self.error):
            return "Some of the output never arrived, or is not a number."
        if self.is_wrong:
            return f"The output is off by {self.error:.2g}, where {self.tolerance:.2g} is allowed."
        return f"The output is within {self.error:.1g} of the reference."


def small_model(tested: DeviceUnderTest) -> Model:
    return tested.model(assortment, _SIZE)


def checked_plan(
    tested: DeviceUnderTest, model: Model, names: Sequence[str], repeats: int = 1
) -> Plan:
    """One strategy after another, so that a failure leaves whole trials before it."""
    plan = tested.plan(model, names, Schedule(rounds=0, frames=1, passes=False))
    turns = [
        Turn(number, round, 1 + plan.routines[number].lag, frames)
        for number in range(len(names))
        for round, frames in enumerate(_TURN_FRAMES * repeats)
    ]
    return replace(plan, turns=(*plan.turns, *turns))


def trial_of(outcome: Outcome, model: Model, places: Sequence[int] = (0,)) -> Trial:
    errors = [row["error"] for row in outcome.capture.blocks if row["variant"] in places]
    stopped = what_stopped(outcome) if outcome.problem else ""
    built = not stopped or outcome.turn is not None
    return Trial(float(max(errors, default=0)), model.tolerance, stopped, built)


def _try_model(tested: DeviceUnderTest, model: Model) -> Trial:
    outcome = tested.run(checked_plan(tested, model, ["finish"]), compiles=True)
    return trial_of(outcome, model)


def plain_trial(tested: DeviceUnderTest) -> Trial:
    return _try_model(tested, tested.once(small_model))


def needs_frames(tested: DeviceUnderTest) -> None:
    """For checks that need frames to run, whether or not their output is right."""
    tested.needs("kernels")
    if tested.once(plain_trial).stopped:
        tested.needs("buffers")


def _kernels(tested: DeviceUnderTest) -> str:
    if not (trial := tested.once(plain_trial)).built:
        raise Failure(trial.stopped, f"`run` cannot work here, though `trace` may. {REPORT_IT}")
    launches = tested.once(small_model).program.launches
    return f"All {len({each.function for each in launches})} of them build."


def _buffers(tested: DeviceUnderTest) -> str:
    tested.needs("kernels")
    trial = tested.once(plain_trial)
    if trial.stopped or trial.is_wrong:
        raise Failure(
            trial.evidence,
            f"The plainest frames fail, so nothing can vouch for an output here. {REPORT_IT}",
        )
    return trial.evidence


def _other_kind(habits: Habits, instead: str, tested: DeviceUnderTest) -> str:
    needs_frames(tested)
    if habits.memory == "image" and not tested.device.max_image_width:
        raise Skip("The device has no images.")
    if habits.precision == "fp16" and "cl_khr_fp16" not in tested.device.extensions:
        raise Skip("The device lacks cl_khr_fp16.")
    trial = _try_model(tested, tested.model(assortment, _SIZE, habits))
    return judged(tested, trial, f"Give `run` {instead}. {REPORT_IT}", rests_on=["buffers"])


def judged(tested: DeviceUnderTest, trial: Trial, next_step: str, rests_on: Sequence[str]) -> str:
    """A wrong output is not this check's fault if one that it rests on was wrong already."""
    causes = [name for name in rests_on if tested.has("failed", name)]
    if trial.is_wrong and causes and not trial.stopped:
        raise Skip(f"It runs, but its output cannot be judged while {causes[0]} fails.")
    if trial.stopped or trial.is_wrong:
        raise Failure(trial.evidence, next_step)
    return trial.evidence


def _try_groups(tested: DeviceUnderTest, groups: Mapping[str, Sequence[str]]) -> dict[str, Trial]:
    """Runs groups of strategies in one process, and again without any group that ended it."""
    model, left, trials = tested.once(small_model), dict(groups), {}
    while left:
        names = [name for group in left.values() for name in group]
        plan = checked_plan(tested, model, names)
        outcome = tested.run(plan)
        suspect = routine_under_way(plan, outcome) if outcome.problem else None
        ended = list(left)  # it finished, or it stopped outside every strategy
        if suspect and suspect.purpose == "strategy":
            ended = [key for key in left if suspect.name in left[key]]
        for key in ended:
            trials[key] = trial_of(outcome, model, [names.index(name) for name in left.pop(key)])
    return trials


def _wait_trials(tested: DeviceUnderTest) -> dict[str, Trial]:
    return _try_groups(tested, {wait: [wait] for wait in strategy.WAITS})


def _wait(wait: str, tested: DeviceUnderTest) -> str:
    needs_frames(tested)
    trials = tested.once(_wait_trials)
    unsafe = listed([wait, *_LIKE_EVENT] if wait == "event" else [wait])
    avoid = f"Leave {unsafe} out of --strategy and CLPROBE_STRATEGY on this driver. {REPORT_IT}"
    if wait == "callback" and not trials[wait].stopped:
        callbacks.require_in_time(tested, avoid)
    rests_on = ["buffers", *(["event"] if wait in _LIKE_EVENT else [])]
    return judged(tested, trials[wait], avoid, rests_on)


def _why_unavailable(tested: DeviceUnderTest, option: str) -> str | None:
    parsed = strategy.parse(f"finish+{_OPTIONS[option]}")
    return strategy.why_unavailable(parsed, tested.device, "native")


def _option_trials(tested: DeviceUnderTest) -> dict[str, Trial]:
    waits = [wait for wait in strategy.WAITS if tested.has("passed", wait)] or ["finish"]
    groups = {
        option: [f"{wait}+{spelt}" for wait in waits]
        for option, spelt in _OPTIONS.items()
        if not _why_unavailable(tested, option)
    }
    return _try_groups(tested, groups)


def _option(option: str, tested: DeviceUnderTest) -> str:
    if reason := _why_unavailable(tested, option):
        raise Skip(f"{capitalised(reason)}.")
    needs_frames(tested)
    return judged(
        tested,
        tested.once(_option_trials)[option],
        f"Do not use {option} on this driver, through clprobe or in a framework. {REPORT_IT}",
        rests_on=["buffers"],
    )


TESTS: dict[str, Test] = {
    "kernels": _kernels,
    "buffers": _buffers,
    "images": partial(_other_kind, Habits(memory="image"), "--memory buffer"),
    "fp16": partial(_other_kind, Habits(precision="fp16"), "--precision fp32"),
    **{wait: partial(_wait, wait) for wait in strategy.WAITS},
    **{option: partial(_option, option) for option in _OPTIONS},
}
