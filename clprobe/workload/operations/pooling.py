"""Pooling over square windows, and over the whole of each channel."""

from dataclasses import dataclass

import numpy as np

from clprobe.workload.network import Array, Dims, NetworkOp, Operation
from clprobe.workload.operations.tensor import ITEM_STEPS, fit, strided, windows


@dataclass(frozen=True)
class MaxPool(Operation):
    type = "Pooling"
    kernel = "max_pool"

    window: int = 3  # odd
    stride: int = 1

    def dims(self, *sources: Dims) -> Dims:
        return strided(sources[0], self.stride)

    def steps(self, *sources: Dims) -> float:
        return ITEM_STEPS + self.window**2

    def reference(self, operator: NetworkOp, *sources: Array) -> Array:
        target = operator.target.dims
        taps = windows(sources[0], target, self.window, self.stride, padding=-np.inf)
        return fit(taps.max(axis=(1, 2)), target)

    def parameters(self, operator: NetworkOp) -> tuple[int, ...]:
        return self.window, self.stride


@dataclass(frozen=True)
class GlobalAverage(Operation):
    type = "Pooling"
    kernel = "global_average"

    def dims(self, *sources: Dims) -> Dims:
        return Dims(sources[0].channels, 1, 1)

    def steps(self, *sources: Dims) -> float:
        return ITEM_STEPS + sources[0].pixels

    def reference(self, operator: NetworkOp, *sources: Array) -> Array:
        return fit(sources[0].mean(axis=(1, 2), keepdims=True), operator.target.dims)
