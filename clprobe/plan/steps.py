"""The steps that make up one frame under a strategy."""

from collections.abc import Mapping
from dataclasses import dataclass

from clprobe.formats.records import Phase
from clprobe.plan.plan import FLUSHING, Op, Queue, Step, Steps
from clprobe.result import Device
from clprobe.strategies.strategy import Strategy
from clprobe.workload.program import Then

_SLEEPS = {"callback": Op.CALLBACK, "poll": Op.POLL, "predict": Op.PREDICT}


@dataclass(frozen=True)
class Route:
    """One way through the network, as indices into the plan."""

    input: int
    launches: tuple[int, ...]
    output: int
    then: Mapping[int, Then]  # what the workload itself does after some of the launches
    blocking_upload: bool


def frame_steps(strategy: Strategy, route: Route, device: Device) -> tuple[Steps, Steps]:
    """The steps that submit a frame, and those that collect it."""
    queue = Queue.THROTTLED if strategy.throttle else Queue.MAIN
    fetch = Op.MAP if strategy.map else Op.READ
    flush = Step(Op.FLUSH, FLUSHING, queue)

    # The last output stays mapped until its buffer is needed again, as a consumer would keep it.
    submit = [Step(Op.UNMAP, Phase.READBACK, queue)] if strategy.map else []
    # In a pipeline, a blocking upload would wait for the frame before.
    blocking = route.blocking_upload and not strategy.pipeline
    submit.append(Step(Op.WRITE, Phase.UPLOAD, queue, route.input, blocking))
    submit += _kernel_steps(strategy, route, queue, device)

    if not strategy.pipeline:
        return tuple(submit), tuple(_await_output(strategy.wait, fetch, queue, route.output))
    if strategy.wait == "event":
        submit += [Step(fetch, Phase.READBACK, queue, route.output), flush]
        return tuple(submit), (Step(Op.WAIT, Phase.WAIT, queue),)

    # On the kernels' own queue, a read that comes now would wait for the next frame as well.
    submit += [Step(Op.MARK, Phase.ENQUEUE, queue), flush]
    collect = [
        *_sleep(strategy.wait, queue),
        Step(Op.BARRIER, Phase.ENQUEUE, Queue.TRANSFER),
        *_fetch(strategy.wait, fetch, Queue.TRANSFER, route.output),
    ]
    return tuple(submit), tuple(collect)


def _await_output(wait: str, fetch: Op, queue: Queue, output: int) -> list[Step]:
    """On some drivers a read blocks even when asked not to, so a sleep comes before it.

    The library's cures of the same names do likewise: see native/tracer/cures/sleep.h.
    """
    before = _sleep_until_idle(wait, queue) if wait in _SLEEPS else []
    return [*before, *_fetch(wait, fetch, queue, output)]


def _fetch(wait: str, fetch: Op, queue: Queue, output: int) -> list[Step]:
    if wait == "blocking":
        return [Step(fetch, Phase.WAIT, queue, output, blocking=True)]
    if wait == "finish":
        finish = Step(Op.FINISH, Phase.WAIT, queue)
        return [finish, Step(fetch, Phase.READBACK, queue, output, blocking=True)]
    # The copy itself may take the device a while, so that is slept through as well.
    through_copy = [Step(Op.FLUSH, FLUSHING, queue), *_sleep(wait, queue)] * (wait in _SLEEPS)
    ask = Step(fetch, Phase.READBACK, queue, output)
    return [ask, *through_copy, Step(Op.WAIT, Phase.WAIT, queue)]


def _sleep_until_idle(wait: str, queue: Queue) -> list[Step]:
    marker = [Step(Op.MARK, Phase.ENQUEUE, queue), Step(Op.FLUSH, FLUSHING, queue)]
    return [*marker, *_sleep(wait, queue)]


def _sleep(wait: str, queue: Queue) -> list[Step]:
    """Until the slot's event has finished, if this is one of the waits that sleep."""
    return [Step(_SLEEPS[wait], Phase.WAIT, queue)] if wait in _SLEEPS else []


def _kernel_steps(strategy: Strategy, route: Route, queue: Queue, device: Device) -> list[Step]:
    op = Op.REPLAY if strategy.replay else Op.LAUNCH
    longest = device.max_recorded_kernels if strategy.replay else 0
    # These two options take the place of the workload's own flushes, as they do in a trace.
    keeps_flushes = not (strategy.flush or strategy.replay)
    steps, stretch = [], []
    for count, launch in enumerate(route.launches, 1):
        stretch.append(launch)
        then, after = route.then.get(launch), []
        if (then == "flush" and keeps_flushes) or (strategy.flush and count % strategy.flush == 0):
            after.append(Step(Op.FLUSH, FLUSHING, queue))
        if then in ("wait", "read"):
            after += _mid_frame_wait(strategy.wait, then == "read", queue, route.output)
        if after or len(stretch) == longest or count == len(route.launches):
            steps += [Step(op, Phase.ENQUEUE, queue, launches=tuple(stretch)), *after]
            stretch = []
    return steps


def _mid_frame_wait(wait: str, reads: bool, queue: Queue, output: int) -> list[Step]:
    """It waits in the strategy's way, like the wait at the frame's end."""
    if reads:
        return _await_output(wait, Op.READ, queue, output)
    if wait in _SLEEPS:
        return [*_sleep_until_idle(wait, queue), Step(Op.WAIT, Phase.WAIT, queue)]
    if wait == "event":
        return [Step(Op.MARK, Phase.ENQUEUE, queue), Step(Op.WAIT, Phase.WAIT, queue)]
    return [Step(Op.FINISH, Phase.WAIT, queue)]
