"""The steps that make up one frame under a strategy."""

from collections.abc import Mapping
from dataclasses import dataclass

from clprobe.formats.records import Phase
from clprobe.plan.plan import FLUSHING, Op, Queue, Step, Steps
from clprobe.result import Device
from clprobe.strategies.strategy import Strategy
from clprobe.workload.program import Then

# What each wait does between asking for the output and having it.
# None means that the read itself blocks.
_WAITING: dict[str, tuple[Op, ...] | None] = {
    "blocking": None,
    "finish": None,
    "event": (Op.WAIT,),
    "callback": (Op.FLUSH, Op.CALLBACK, Op.WAIT),
    "poll": (Op.FLUSH, Op.POLL, Op.WAIT),
    "predict": (Op.FLUSH, Op.PREDICT, Op.WAIT),
}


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

    if (sleep := _WAITING[strategy.wait]) is not None:
        submit.append(Step(fetch, Phase.READBACK, queue, route.output))
        submit += [flush] if strategy.pipeline or Op.FLUSH in sleep else []
        return tuple(submit), tuple(Step(op, Phase.WAIT, queue) for op in sleep if op != Op.FLUSH)

    collect = []
    if strategy.pipeline:
        # On the kernels' own queue, a blocking read would wait for the next frame as well.
        submit += [Step(Op.MARK, Phase.ENQUEUE, queue), flush]
        queue = Queue.TRANSFER
        collect.append(Step(Op.BARRIER, Phase.ENQUEUE, queue))
    return tuple(submit), (*collect, *_blocking_fetch(strategy, fetch, queue, route.output))


def _blocking_fetch(strategy: Strategy, fetch: Op, queue: Queue, output: int) -> list[Step]:
    if strategy.wait == "blocking":
        return [Step(fetch, Phase.WAIT, queue, output, blocking=True)]
    finish = Step(Op.FINISH, Phase.WAIT, queue)
    return [finish, Step(fetch, Phase.READBACK, queue, output, blocking=True)]


def _kernel_steps(strategy: Strategy, route: Route, queue: Queue, device: Device) -> list[Step]:
    op = Op.REPLAY if strategy.replay else Op.LAUNCH
    longest = device.max_recorded_kernels if strategy.replay else 0
    # These two options take the place of the workload's own flushes, as they do in a trace.
    keeps_flushes = not (strategy.flush or strategy.replay)
    steps, run = [], []
    for count, launch in enumerate(route.launches, 1):
        run.append(launch)
        then, after = route.then.get(launch), []
        if (then == "flush" and keeps_flushes) or (strategy.flush and count % strategy.flush == 0):
            after.append(Step(Op.FLUSH, FLUSHING, queue))
        if then in ("wait", "read"):
            after += _mid_frame_wait(strategy, then == "read", queue, route.output)
        if after or len(run) == longest or count == len(route.launches):
            steps += [Step(op, Phase.ENQUEUE, queue, launches=tuple(run)), *after]
            run = []
    return steps


def _mid_frame_wait(strategy: Strategy, reads: bool, queue: Queue, output: int) -> list[Step]:
    """It waits in the strategy's way, like the wait at the frame's end."""
    if (sleep := _WAITING[strategy.wait]) is None:
        finish = Step(Op.FINISH, Phase.WAIT, queue)
        return _blocking_fetch(strategy, Op.READ, queue, output) if reads else [finish]
    read, mark = Step(Op.READ, Phase.READBACK, queue, output), Step(Op.MARK, Phase.WAIT, queue)
    return [
        read if reads else mark,
        *(Step(op, FLUSHING if op == Op.FLUSH else Phase.WAIT, queue) for op in sleep),
    ]
