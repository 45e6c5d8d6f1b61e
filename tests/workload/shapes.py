"""Shapes for the stand-in tests."""

from itertools import cycle, islice

from clprobe.workload.shape import Shape, ShapeOp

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
    return Shape(tuple(ShapeOp(f"op{i}", *pair) for i, pair in enumerate(pairs)), **sizes)
