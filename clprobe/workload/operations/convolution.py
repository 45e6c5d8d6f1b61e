"""Dense and depthwise convolutions, and their seeded weights."""

from dataclasses import dataclass

import numpy as np

from clprobe.workload.network import LANES, Array, Dims, NetworkOp, Operation
from clprobe.workload.operations.tensor import ITEM_STEPS, fit, strided, windows

_BIAS = 0.05  # small, so that the input and not the biases decides the output
_CLIP_GAIN = 1.2  # makes up for what clipping takes away


@dataclass(frozen=True, kw_only=True)
class _Filter(Operation):
    window: int = 3  # odd
    stride: int = 1
    # To ±1. It costs what ReLU does, but with untrained weights each ReLU adds an offset that all
    # inputs share, until their outputs look alike.
    clip: bool = True
    gain: float = 1.0
    blend: float = 1.0  # the weights run from the identity at 0 to wholly random at 1

    def parameters(self, operator: NetworkOp) -> tuple[int, ...]:
        return self.window, self.stride, int(self.clip)

    def _draw(self, operator: NetworkOp, identity: Array) -> tuple[Array, Array]:
        """Filters (target channel, source channel, row, column) and biases.

        They keep the size of the activations, so that any depth stays within fp16's range.
        """
        random = np.random.default_rng(operator.target.index)
        filters = random.standard_normal((*identity.shape, self.window, self.window), np.float32)
        biases = random.standard_normal(len(identity), np.float32) * _BIAS

        norms = np.sqrt((filters**2 * self._coverage(operator)).sum(axis=(1, 2, 3), keepdims=True))
        filters *= self.blend * self.gain * (_CLIP_GAIN if self.clip else 1) / norms
        filters[..., self.window // 2, self.window // 2] += (1 - self.blend) * identity
        return _as_halves(filters), _as_halves(biases * self.blend)

    def _coverage(self, operator: NetworkOp) -> Array:
        """How often each tap misses the padding. A small map needs larger weights, or it fades."""
        source = operator.sources[0].dims
        offsets = np.arange(self.window)[:, None] - self.window // 2
        shares = []
        for extent in source.height, source.width:
            taps = offsets + np.arange(0, extent, self.stride)
            shares.append(((taps >= 0) & (taps < extent)).mean(axis=1))
        return np.asarray(np.outer(*shares), np.float32)

    def _finish(self, operator: NetworkOp, sums: Array, biases: Array) -> Array:
        sums += biases[:, None, None]
        return fit(sums.clip(-1, 1) if self.clip else sums, operator.target.dims)


@dataclass(frozen=True)
class Convolution(_Filter):
    type = "Convolution"
    kernel = "convolution"

    channels: int

    def dims(self, *sources: Dims) -> Dims:
        return strided(sources[0], self.stride)._replace(channels=self.channels)

    def steps(self, *sources: Dims) -> float:
        return ITEM_STEPS + self.window**2 * sources[0].blocks

    def reference(self, operator: NetworkOp, *sources: Array) -> Array:
        filters, biases = self._filters(operator)
        taps = windows(sources[0], operator.target.dims, self.window, self.stride, padding=0)
        return self._finish(operator, np.tensordot(filters, taps, axes=3), biases)

    def parameters(self, operator: NetworkOp) -> tuple[int, ...]:
        return *super().parameters(operator), operator.sources[0].dims.blocks

    def weights(self, operator: NetworkOp) -> Array:
        filters, biases = self._filters(operator)
        return _pack(_whole_blocks(filters, axis=1), biases)

    def _filters(self, operator: NetworkOp) -> tuple[Array, Array]:
        source = operator.sources[0].dims
        return self._draw(operator, np.eye(self.channels, source.channels, dtype=np.float32))


@dataclass(frozen=True)
class Depthwise(_Filter):
    type = "ConvolutionDepthwise"
    kernel = "depthwise"

    def dims(self, *sources: Dims) -> Dims:
        return strided(sources[0], self.stride)

    def steps(self, *sources: Dims) -> float:
        return ITEM_STEPS + self.window**2

    def reference(self, operator: NetworkOp, *sources: Array) -> Array:
        filters, biases = self._filters(operator)
        taps = windows(sources[0], operator.target.dims, self.window, self.stride, padding=0)
        return self._finish(operator, np.einsum("cij,cijyx->cyx", filters[:, 0], taps), biases)

    def weights(self, operator: NetworkOp) -> Array:
        return _pack(*self._filters(operator))

    def _filters(self, operator: NetworkOp) -> tuple[Array, Array]:
        return self._draw(operator, np.ones((operator.target.dims.channels, 1), np.float32))


def _as_halves(values: Array) -> Array:
    """Round to values that fp16 holds exactly, so that both precisions run the same network."""
    return values.astype(np.float16).astype(np.float32)


def _whole_blocks(values: Array, axis: int) -> Array:
    shape = list(values.shape)
    shape[axis] = -shape[axis] % LANES
    return np.concatenate([values, np.zeros(shape, np.float32)], axis)


def _pack(filters: Array, biases: Array) -> Array:
    """For each block of the target: its bias, then its weights by row, column and source."""
    taps = filters.transpose(0, 2, 3, 1).reshape(len(filters), -1)
    runs = _whole_blocks(np.column_stack([biases, taps]), axis=0)
    return runs.reshape(-1, LANES, runs.shape[1]).transpose(0, 2, 1).ravel()
