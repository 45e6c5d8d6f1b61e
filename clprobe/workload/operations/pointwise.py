"""Operations that look at one pixel."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from clprobe.workload.network import LANES, Array, Dims, NetworkOp, Operation
from clprobe.workload.operations.tensor import ITEM_STEPS, fit

_EXP_STEPS = 3


@dataclass(frozen=True)
class _Pointwise(Operation):
    blend: float = 1.0  # the share of the result that replaces the first source

    @abstractmethod
    def _apply(self, *sources: Array) -> Array: ...

    def reference(self, operator: NetworkOp, *sources: Array) -> Array:
        first, *others = (fit(source, operator.target.dims) for source in sources)
        return first + (self._apply(first, *others) - first) * np.float32(self.blend)

    def parameters(self, operator: NetworkOp) -> tuple[int, ...]:
        return (int(np.float32(self.blend).view(np.int32)),)  # a launch carries only integers


class Sigmoid(_Pointwise):
    type = "UnaryOp"
    kernel = "sigmoid"

    def steps(self, *sources: Dims) -> float:
        return ITEM_STEPS + 1 + _EXP_STEPS

    def _apply(self, *sources: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(-sources[0])), np.float32)


class Add(_Pointwise):
    type = "BinaryOp"
    kernel = "add"

    def steps(self, *sources: Dims) -> float:
        return ITEM_STEPS + 2

    def _apply(self, *sources: Array) -> Array:
        return sources[0] + sources[1]


class Softmax(_Pointwise):
    """Across channels."""

    type = "Softmax"
    kernel = "softmax"

    def dims(self, *sources: Dims) -> Dims:
        if sources[0].channels % LANES:
            raise ValueError(f"{sources[0]} must fill whole blocks")
        return sources[0]

    def steps(self, *sources: Dims) -> float:
        return ITEM_STEPS + (sources[0].blocks + 1) * _EXP_STEPS

    def parameters(self, operator: NetworkOp) -> tuple[int, ...]:
        return *super().parameters(operator), operator.target.dims.blocks

    def _apply(self, *sources: Array) -> Array:
        powers: Array = np.exp(sources[0])
        powers /= powers.sum(axis=0)
        return powers
