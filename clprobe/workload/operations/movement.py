"""Operations that move values without changing them."""

from dataclasses import dataclass

import numpy as np

from clprobe.workload.network import LANES, Array, Dims, NetworkOp, Operation
from clprobe.workload.operations.tensor import ITEM_STEPS, fit


class _Movement(Operation):
    def steps(self, *sources: Dims) -> float:
        return ITEM_STEPS + 1


@dataclass(frozen=True)
class Slice(_Movement):
    """A copy of the channels from one block on."""

    type = "Raster"
    kernel = "slice"

    first_block: int = 0

    def dims(self, *sources: Dims) -> Dims:
        return sources[0]._replace(channels=sources[0].channels - self.first_block * LANES)

    def reference(self, operator: NetworkOp, *sources: Array) -> Array:
        return fit(sources[0][self.first_block * LANES :], operator.target.dims)

    def parameters(self, operator: NetworkOp) -> tuple[int, ...]:
        return (self.first_block,)


@dataclass(frozen=True)
class Concat(_Movement):
    """The channels of one tensor, then those of another."""

    type = "Raster"
    kernel = "concat"

    def dims(self, *sources: Dims) -> Dims:
        front, back = sources
        if front.channels % LANES or front[1:] != back[1:]:
            raise ValueError(f"{front} must fill whole blocks and have the extent of {back}")
        return front._replace(channels=front.channels + back.channels)

    def reference(self, operator: NetworkOp, *sources: Array) -> Array:
        return np.concatenate(sources)

    def parameters(self, operator: NetworkOp) -> tuple[int, ...]:
        return (operator.sources[0].dims.blocks,)


@dataclass(frozen=True)
class Resize(_Movement):
    """Nearest neighbour, to the size that the target is given."""

    type = "Interp"
    kernel = "resize"

    def reference(self, operator: NetworkOp, *sources: Array) -> Array:
        values, target = sources[0], operator.target.dims
        for axis in (1, 2):
            values = values.take(np.arange(target[axis]) * values.shape[axis] // target[axis], axis)
        return values
