"""From a network to kernel launches."""

import numpy as np

from clprobe.result import Device
from clprobe.workload.limits import check_features, check_sizes
from clprobe.workload.network import LANES, Dims, Network, Tensor, ceil_div
from clprobe.workload.operations.layout import plane
from clprobe.workload.program import Allocation, Launch, Memory, Precision, Program
from clprobe.workload.sources import read_kernels

# One size for every launch, since PoCL compiles anew for each. Adreno and Mali lower their limit
# for kernels that use many registers, so it is a small one.
_WORK_GROUP = 64
_FLOAT_BYTES = 4
# All networks are built from the same source, so that a driver's cache of one serves the others.
_FILES = ("tensor", "layout", "convolution", "movement", "pointwise", "pooling")


def lower(network: Network, device: Device, memory: Memory, precision: Precision) -> Program:
    """One launch for each operator, between the two layout conversions.

    No allocation is used twice, so a launch that fails to run always shows in the output.
    """
    check_features(device, memory, precision)
    real = np.dtype(np.float16 if precision == "fp16" else np.float32)
    group = min(_WORK_GROUP, device.max_work_group_size or _WORK_GROUP)

    # The tensors come first, so that a tensor's index is also its allocation's.
    tensors = [network.input, *(operator.target for operator in network.operators)]
    allocations = [_storage(tensor.dims, memory, real.itemsize) for tensor in tensors]

    def allocate(size: int, data: bytes = b"") -> int:
        allocations.append(Allocation(size, data))
        return len(allocations) - 1

    input = allocate(network.input_floats * _FLOAT_BYTES)
    output = allocate(network.output_floats * _FLOAT_BYTES)

    launches = [_from_planar(network, input, group)]
    for operator in network.operators:
        operation, target = operator.operation, operator.target
        reads = [source.index for source in operator.sources]
        if (weights := operation.weights(operator)) is not None:
            data = weights.astype(real).tobytes()
            reads.append(allocate(len(data), data))
        launches.append(
            Launch(
                operator.name,
                operator.type,
                operation.kernel,
                (*reads, target.index),
                (*_extents(*operator.sources, target), *operation.parameters(operator)),
                *_ranges(target.dims.pixels, target.dims.blocks, group),
            )
        )
    launches.append(_to_planar(network, output, group))

    check_sizes(device, network.name, allocations)
    options = _options(memory, precision)
    source = "\n".join(map(read_kernels, _FILES))
    return Program(source, options, tuple(allocations), tuple(launches), input, output)


def _storage(dims: Dims, memory: Memory, real_bytes: int) -> Allocation:
    size = dims.blocks * dims.pixels * LANES * real_bytes
    if memory == "buffer":
        return Allocation(size)
    image = (dims.blocks * dims.width, dims.height)
    return Allocation(size, image=image, half=real_bytes < _FLOAT_BYTES)


def _from_planar(network: Network, buffer: int, group: int) -> Launch:
    tensor, count = network.input, network.input_floats
    integers = (*_extents(tensor), tensor.dims.channels, plane(count, tensor.dims), count)
    ranges = _ranges(tensor.dims.pixels, tensor.dims.blocks, group)
    return Launch("input", "Layout", "from_planar", (buffer, tensor.index), integers, *ranges)


def _to_planar(network: Network, buffer: int, group: int) -> Launch:
    tensor, count = network.output, network.output_floats
    pixels = plane(count, tensor.dims)
    integers = (*_extents(tensor), pixels, count)
    ranges = _ranges(pixels, tensor.dims.blocks, group)
    return Launch("output", "Layout", "to_planar", (tensor.index, buffer), integers, *ranges)


def _extents(*tensors: Tensor) -> list[int]:
    return [extent for tensor in tensors for extent in (tensor.dims.width, tensor.dims.height)]


def _ranges(pixels: int, blocks: int, group: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Global and local size. A work-group stays within one block, so it shares its weights."""
    return (ceil_div(pixels, group) * group, blocks), (group, 1)


def _options(memory: Memory, precision: Precision) -> str:
    options = ["-cl-std=CL1.2"]
    if memory == "image":
        options.append("-DIMAGES")
    if precision == "fp16":
        options.append("-DFP16")
    return " ".join(options)
