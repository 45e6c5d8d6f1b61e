"""Strategies: their names, what they need, and the steps that they stand for."""

import re
from dataclasses import dataclass

from clprobe.capture.records import Phase
from clprobe.errors import UsageError
from clprobe.plan.plan import Op, Queue, Step, Steps
from clprobe.result import Device

# What each wait does between asking for the output and having it. None: the read itself blocks.
WAITS: dict[str, tuple[Op, ...] | None] = {
    "blocking": None,
    "finish": None,
    "event": (Op.WAIT,),
    "callback": (Op.FLUSH, Op.CALLBACK, Op.WAIT),
    "poll": (Op.FLUSH, Op.POLL, Op.WAIT),
    "predict": (Op.FLUSH, Op.PREDICT, Op.WAIT),
}
SWITCHES = ("map", "pipeline", "replay", "throttle")
DEFAULTS = (*WAITS, "callback+map", "callback+replay")


@dataclass(frozen=True)
class Strategy:
    name: str
    wait: str
    flush: int = 0
    map: bool = False
    pipeline: bool = False
    replay: bool = False
    throttle: bool = False


@dataclass(frozen=True)
class Route:
    """One way through the network, as indices into the plan."""

    input: int
    launches: tuple[int, ...]
    output: int


def parse(text: str) -> Strategy:
    wait, *options = parts = [part.strip() for part in text.lower().split("+")]
    if wait not in WAITS:
        raise UsageError(
            f"Strategy {text!r} must start with a wait: {', '.join(WAITS)}. "
            "Options follow it, as in callback+map."
        )
    flush = 0
    for option in options:
        if match := re.fullmatch(r"flush=([1-9][0-9]{0,8})", option):
            flush = int(match[1])
        elif option not in SWITCHES:
            raise UsageError(
                f"Strategy {text!r} has the unknown option {option!r}. "
                f"The options are {', '.join(SWITCHES)} and flush=N, with N from 1 up."
            )
    if len({option.partition("=")[0] for option in options}) < len(options):
        raise UsageError(f"Strategy {text!r} has an option twice. Give each once.")
    return Strategy("+".join(parts), wait, flush, **{name: name in options for name in SWITCHES})


def why_unavailable(strategy: Strategy, device: Device, engine: str) -> str | None:
    if strategy.throttle and "cl_khr_throttle_hints" not in device.extensions:
        return "the device lacks cl_khr_throttle_hints"
    recorders = {"cl_qcom_recordable_queues", "cl_khr_command_buffer"}
    if strategy.replay and not recorders & set(device.extensions):
        return "the device has neither cl_qcom_recordable_queues nor cl_khr_command_buffer"
    if strategy.replay and engine != "native":
        return "replay needs --engine native"
    return None


def frame_steps(strategy: Strategy, route: Route, device: Device) -> tuple[Steps, Steps]:
    """The steps that submit a frame, and those that collect it."""
    queue = Queue.THROTTLED if strategy.throttle else Queue.MAIN
    fetch = Op.MAP if strategy.map else Op.READ
    flush = Step(Op.FLUSH, Phase.ENQUEUE, queue)

    # The last output stays mapped until its buffer is needed again, as a consumer would keep it.
    submit = [Step(Op.UNMAP, Phase.READBACK, queue)] if strategy.map else []
    submit.append(Step(Op.WRITE, Phase.UPLOAD, queue, route.input))
    submit += _kernel_steps(strategy, route.launches, queue, device)

    if (sleep := WAITS[strategy.wait]) is not None:
        submit.append(Step(fetch, Phase.READBACK, queue, route.output))
        submit += [flush] if strategy.pipeline or Op.FLUSH in sleep else []
        return tuple(submit), tuple(Step(op, Phase.WAIT, queue) for op in sleep if op != Op.FLUSH)

    collect = []
    if strategy.pipeline:
        # On the kernels' own queue, a blocking read would wait for the next frame as well.
        submit += [Step(Op.MARK, Phase.ENQUEUE, queue), flush]
        queue = Queue.TRANSFER
        collect.append(Step(Op.BARRIER, Phase.ENQUEUE, queue))
    if strategy.wait == "finish":
        collect.append(Step(Op.FINISH, Phase.WAIT, queue))
    phase = Phase.READBACK if strategy.wait == "finish" else Phase.WAIT
    collect.append(Step(fetch, phase, queue, route.output, blocking=True))
    return tuple(submit), tuple(collect)


def _kernel_steps(
    strategy: Strategy, launches: tuple[int, ...], queue: Queue, device: Device
) -> list[Step]:
    op = Op.REPLAY if strategy.replay else Op.LAUNCH
    longest = (strategy.replay and device.max_recorded_kernels) or len(launches)
    steps = []
    for group in _batched(launches, strategy.flush or len(launches)):
        steps += [Step(op, Phase.ENQUEUE, queue, launches=run) for run in _batched(group, longest)]
        if len(group) == strategy.flush:
            steps.append(Step(Op.FLUSH, Phase.ENQUEUE, queue))
    return steps


def _batched(items: tuple[int, ...], size: int) -> list[tuple[int, ...]]:
    return [items[first : first + size] for first in range(0, len(items), size)]
