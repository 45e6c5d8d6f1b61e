"""Networks as data: operators in the order they run, joined by tensors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

LANES = 4  # channels in a block


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


class Dims(NamedTuple):
    channels: int
    height: int
    width: int

    @property
    def blocks(self) -> int:
        return ceil_div(self.channels, LANES)

    @property
    def pixels(self) -> int:
        return self.height * self.width

    @property
    def floats(self) -> int:
        return self.channels * self.pixels


@dataclass(frozen=True)
class Tensor:
    index: int  # 0 is the network's input, and n the target of its nth operator
    dims: Dims


class Operation(ABC):
    """What an operator does. A new one is a subclass in `operations/` and a kernel to match."""

    type: ClassVar[str]  # in MNN's words
    kernel: ClassVar[str]

    def dims(self, *sources: Dims) -> Dims:
        """The size of the result."""
        return sources[0]

    @abstractmethod
    def steps(self, *sources: Dims) -> float:
        """Roughly what a work item costs, in units of one 4×4 matrix product."""

    @abstractmethod
    def reference(self, operator: "NetworkOp", *sources: Array) -> Array:
        """The target's values, by NumPy."""

    def parameters(self, operator: "NetworkOp") -> tuple[int, ...]:
        """The kernel's arguments after the tensors' extents."""
        return ()

    def weights(self, operator: "NetworkOp") -> Array | None:
        """The contents of the kernel's weight buffer, if it has one."""
        return None


@dataclass(frozen=True)
class NetworkOp:
    name: str
    operation: Operation
    sources: tuple[Tensor, ...]
    target: Tensor

    @property
    def type(self) -> str:
        return self.operation.type

    @property
    def work(self) -> float:
        steps = self.operation.steps(*(source.dims for source in self.sources))
        return steps * self.target.dims.blocks * self.target.dims.pixels


@dataclass(frozen=True)
class Network:
    """Weights are not stored: each operator draws its own, seeded by its position."""

    name: str
    input: Tensor
    operators: tuple[NetworkOp, ...]
    # The host's buffers. Only a stand-in's differ in size from the first and last tensors.
    input_floats: int
    output_floats: int

    @property
    def output(self) -> Tensor:
        return self.operators[-1].target


class Builder:
    """Collects a network's operators, working out each tensor's size."""

    def __init__(self, input: Dims) -> None:
        self.input = Tensor(0, input)
        self._operators: list[NetworkOp] = []

    def add(self, operation: Operation, *sources: Tensor, dims: Dims | None = None) -> Tensor:
        """Append an operator. With `dims`, its result is cropped or repeated to that size."""
        index = len(self._operators) + 1
        target = Tensor(index, dims or operation.dims(*(source.dims for source in sources)))
        name = f"{operation.kernel}_{index}"
        self._operators.append(NetworkOp(name, operation, sources, target))
        return target

    def finish(self, name: str, input_floats: int = 0, output_floats: int = 0) -> Network:
        return Network(
            name,
            self.input,
            tuple(self._operators),
            input_floats or self.input.dims.floats,
            output_floats or self._operators[-1].target.dims.floats,
        )
