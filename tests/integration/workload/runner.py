"""The least that runs a Program, so that the kernels are tested apart from the engines."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
import pyopencl as cl

from clprobe.result import Device
from clprobe.workload.lower import lower
from clprobe.workload.reference import evaluate, make_input, tolerance


def find_device(platform):
    platforms = (each for each in cl.get_platforms() if platform in each.name)
    return next((device for each in platforms for device in each.get_devices()), None)


def describe(device):
    return Device(
        device.name,
        memory_bytes=device.global_mem_size,
        max_allocation_bytes=device.max_mem_alloc_size,
        max_work_group_size=device.max_work_group_size,
        max_image_width=device.image2d_max_width,
        max_image_height=device.image2d_max_height,
        extensions=tuple(device.extensions.split()),
    )


@cache
def open_queue(device):
    context = cl.Context([device])  # kept, since Intel's queues do not keep theirs alive
    return context, cl.CommandQueue(context)


@cache
def build(context, source, options):
    program = cl.Program(context, source).build(options)
    return {kernel.function_name: kernel for kernel in program.all_kernels()}


def allocate(context, allocation):
    flags = cl.mem_flags.READ_WRITE
    if allocation.image:
        channel = cl.channel_type.HALF_FLOAT if allocation.half else cl.channel_type.FLOAT
        format = cl.ImageFormat(cl.channel_order.RGBA, channel)
        return cl.create_image(context, flags, format, shape=allocation.image)
    if allocation.data:
        return cl.Buffer(context, flags | cl.mem_flags.COPY_HOST_PTR, hostbuf=allocation.data)
    return cl.Buffer(context, flags, allocation.size)


def run(device, program, input):
    context, queue = open_queue(device)
    kernels = build(context, program.source, program.options)
    memory = [allocate(context, allocation) for allocation in program.allocations]
    cl.enqueue_copy(queue, memory[program.input], input)
    for launch in program.launches:
        kernel = kernels[launch.function]
        kernel.set_args(*(memory[i] for i in launch.allocations), *np.int32(launch.integers))
        cl.enqueue_nd_range_kernel(queue, kernel, launch.global_size, launch.local_size)
    output = np.empty(program.allocations[program.output].size // 4, np.float32)
    cl.enqueue_copy(queue, output, memory[program.output])
    return output


def assert_matches_reference(platform, network, memory, precision="fp32"):
    device = find_device(platform)
    input = make_input(network, seed=1)
    expected = evaluate(network, input)
    output = run(device, lower(network, describe(device), memory, precision), input)
    np.testing.assert_allclose(output, expected, rtol=0, atol=tolerance(expected, precision))


@contextmanager
def verifier(platform, **environment):
    """Yields `assert_matches_reference` in a new process, which loads its drivers afresh."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        with patch.dict(os.environ, environment):
            worker.submit(int).result()  # starts it
        yield lambda *case: worker.submit(assert_matches_reference, platform, *case).result()
