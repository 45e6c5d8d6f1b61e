"""The OpenCL objects of a plan, all made before anything is measured."""

import itertools
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

from clprobe.bench.engines.python.host import Host
from clprobe.plan.plan import Plan, Queue
from clprobe.workload.program import Allocation

_PROPERTIES = (
    "name vendor driver_version version extensions type max_compute_units max_work_group_size "
    "max_mem_alloc_size image2d_max_width image2d_max_height image_support global_mem_size "
    "execution_capabilities"
)
_CL_QUEUE_THROTTLE_KHR, _CL_QUEUE_THROTTLE_LOW_KHR = 0x1097, 1 << 2


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    context: cl.Context  # on some drivers nothing else keeps it alive
    queues: dict[Queue, cl.CommandQueue]
    memory: list[Any]  # buffers and images
    kernels: list[cl.Kernel]


def describe_devices(host: Host) -> None:
    for p, platform in enumerate(cl.get_platforms()):
        with suppress(cl.Error):  # a platform may have no device
            for d, device in enumerate(platform.get_devices()):
                host.note(f"device/{p}:{d}/platform", platform.name)
                for name in _PROPERTIES.split():
                    value = getattr(device, name)
                    host.note(f"device/{p}:{d}/{name}", value if type(value) is str else int(value))


def prepare(plan: Plan, host: Host) -> Prepared:
    device = cl.get_platforms()[plan.platform].get_devices()[plan.device]
    context = cl.Context([device])
    program = cl.Program(context, plan.source)
    try:
        program.build(plan.options)
    except cl.Error as error:
        host.note("build-log", str(error).partition("\n")[2])
        raise
    memory = [_allocate(context, allocation) for allocation in plan.allocations]

    kernels = []
    for launch in plan.launches:
        kernel = cl.Kernel(program, launch.function)
        arguments = [
            *(memory[each] for each in launch.allocations),
            *map(np.int32, launch.integers),
        ]
        for index, argument in enumerate(arguments):
            kernel.set_arg(index, argument)
        kernels.append(kernel)
        host.heartbeat += 1

    queues = {}
    for number, routine in enumerate(plan.routines):
        host.note("preparing", number)
        host.send_capture()
        for step in itertools.chain(*routine.submit, *routine.collect):
            if step.queue not in queues:
                queues[step.queue] = _queue(context, step.queue)
    return Prepared(plan, context, queues, memory, kernels)


def _allocate(context: cl.Context, wanted: Allocation) -> Any:
    flags: Any = cl.mem_flags.READ_WRITE
    if wanted.image:
        channel = cl.channel_type.HALF_FLOAT if wanted.half else cl.channel_type.FLOAT
        format = cl.ImageFormat(cl.channel_order.RGBA, channel)
        return cl.create_image(context, flags, format, shape=wanted.image)
    flags |= cl.mem_flags.COPY_HOST_PTR if wanted.data else 0
    flags |= cl.mem_flags.ALLOC_HOST_PTR if wanted.mappable else 0
    return cl.Buffer(context, flags, wanted.size, wanted.data or None)


def _queue(context: cl.Context, kind: Queue) -> cl.CommandQueue:
    properties: dict[Queue, Any] = {
        Queue.THROTTLED: [_CL_QUEUE_THROTTLE_KHR, _CL_QUEUE_THROTTLE_LOW_KHR],
        Queue.PROFILING: cl.command_queue_properties.PROFILING_ENABLE,
    }
    return cl.CommandQueue(context, properties=properties.get(kind, 0))
