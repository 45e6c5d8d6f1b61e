"""Turning a step into a function. All is looked up beforehand, since Python's cost is measured."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clprobe.bench.engines.python import waits
from clprobe.bench.engines.python.device import Prepared
from clprobe.bench.engines.python.host import Host
from clprobe.formats import records
from clprobe.formats.capture import write
from clprobe.plan.plan import Example, Op, Step


@dataclass
class Slot:
    """One frame in flight."""

    example: Example
    copy: NDArray[np.float32]  # where a read lands
    submitted: int = 0
    mapped: Any = None  # the output instead, while it is mapped
    event: Any = None  # of the last mark, read or map
    # Freeing the event of a read or write waits for it, so they are kept until that is free.
    held: deque[cl.Event] = field(default_factory=deque)

    def unmap(self, queue: cl.CommandQueue | None = None) -> None:
        if self.mapped is not None:
            self.mapped.base.release(queue)
            self.mapped = None


def bind(
    step: Step, slot: Slot, device: Prepared, history: waits.History, host: Host
) -> Callable[[], object]:
    queue, memory = device.queues[step.queue], device.memory[step.allocation]
    launches = [
        (queue, device.kernels[index], each.global_size, each.local_size)
        if (each := device.plan.launches[index]).local_size[0]
        else (queue, device.kernels[index], each.global_size, None)
        for index in step.launches
    ]
    enqueue, blocking = cl.enqueue_nd_range_kernel, step.blocking

    def upload() -> None:
        event = cl.enqueue_copy(queue, memory, slot.example.input, is_blocking=blocking)
        slot.held.append(event)

    def launch() -> None:
        for arguments in launches:
            enqueue(*arguments)

    def profile() -> None:
        runs = []
        for arguments in launches:
            before, start = time.thread_time_ns(), time.thread_time_ns()
            runs.append((enqueue(*arguments), time.thread_time_ns() - start - (start - before)))
        queue.finish()
        for index, (event, cpu) in zip(step.launches, runs, strict=True):
            times = {name: getattr(event.profile, name) for name in ("queued", "start", "end")}
            host.records += write.fixed(
                records.Kind.TIMING, records.TIMING, launch=index, cpu=cpu, **times
            )

    def mark() -> None:
        slot.event = cl.enqueue_marker(queue)

    def read() -> None:
        slot.event = cl.enqueue_copy(queue, slot.copy, memory, is_blocking=blocking)
        slot.held.append(slot.event)

    def map_output() -> None:
        slot.mapped, slot.event = cl.enqueue_map_buffer(
            queue, memory, cl.map_flags.READ, 0, slot.copy.shape, slot.copy.dtype,
            is_blocking=blocking,
        )  # fmt: skip

    actions: dict[Op, Callable[[], object]] = {
        Op.WRITE: upload,
        Op.LAUNCH: launch,
        Op.PROFILE: profile,
        Op.FLUSH: queue.flush,
        Op.FINISH: queue.finish,
        Op.MARK: mark,
        Op.BARRIER: lambda: cl.enqueue_barrier(queue, [slot.event]),
        Op.READ: read,
        Op.MAP: map_output,
        Op.UNMAP: partial(slot.unmap, queue),
        Op.CALLBACK: lambda: waits.callback(slot.event),
        Op.POLL: lambda: waits.poll(slot.event),
        Op.PREDICT: lambda: waits.predict(slot.event, history),
        Op.WAIT: lambda: slot.event.wait(),
    }
    return actions[step.op]
