"""Shapes and a device for the workload tests."""

from itertools import cycle, islice

from clprobe.result import Device
from clprobe.workload.shape import Shape, ShapeOp

PHONE = Device(
    "Phone GPU",
    memory_bytes=2**31,
    max_allocation_bytes=2**29,
    max_work_group_size=1024,
    max_image_width=16384,
    max_image_height=16384,
    extensions=("cl_khr_fp16",),
)
MNN_TYPES = (
    "Convolution",
    "ConvolutionDepthwise",
    "Raster",
    "Pooling",
    "Interp",
    "UnaryOp",
    "BinaryOp",
    "Softmax",
)


def make_shape(count, types=MNN_TYPES, works=(1, 5, 2), **sizes):
    pairs = islice(zip(cycle(types), cycle(works)), count)
    return Shape(tuple(ShapeOp(*pair) for pair in pairs), **sizes)
