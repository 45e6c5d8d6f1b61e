"""The conversions at a network's ends, between the host's planar floats and tensors."""

import numpy as np

from clprobe.workload.network import Array, Dims, ceil_div


def plane(floats: int, tensor: Dims) -> int:
    """How many of a host buffer's floats belong to each of the tensor's channels."""
    return ceil_div(floats, tensor.channels)


def from_planar(planar: Array, tensor: Dims) -> Array:
    planes = _repeat(planar.ravel(), tensor.channels * plane(planar.size, tensor))
    return _repeat(planes.reshape(tensor.channels, -1), tensor.pixels).reshape(tensor)


def to_planar(values: Array, floats: int) -> Array:
    planes = values.reshape(len(values), -1)
    return _repeat(planes, plane(floats, Dims(*values.shape))).ravel()[:floats]


def _repeat(values: Array, length: int) -> Array:
    """Crop or repeat the last axis."""
    if values.shape[-1] < length:
        values = np.tile(values, ceil_div(length, values.shape[-1]))
    return values[..., :length]
