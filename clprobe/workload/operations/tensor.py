"""What the operations share: how a source is laid under a target."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clprobe.workload.network import Array, Dims, ceil_div

ITEM_STEPS = 1  # what any work item spends on finding its place and storing its result


def strided(source: Dims, stride: int) -> Dims:
    return Dims(source.channels, ceil_div(source.height, stride), ceil_div(source.width, stride))


def fit(values: Array, target: Dims) -> Array:
    """Crop or repeat to the target's height and width, as the kernels' WRAP does."""
    values = values[:, : target.height, : target.width]
    for axis in (2, 1):
        if values.shape[axis] < target[axis]:
            values = values.take(np.arange(target[axis]) % values.shape[axis], axis)
    return values


def windows(source: Array, target: Dims, window: int, stride: int, padding: float) -> Array:
    """A view of the windows that the target needs: channel, window row and column, y, x."""
    margin = window // 2
    source = source[:, : target.height * stride + margin, : target.width * stride + margin]
    channels, height, width = source.shape
    padded = np.full((channels, height + 2 * margin, width + 2 * margin), padding, np.float32)
    padded[:, margin : margin + height, margin : margin + width] = source
    taps: Array = sliding_window_view(padded, (channels, height, width))[0]
    return taps[..., ::stride, ::stride].transpose(2, 0, 1, 3, 4)
