"""A network that can be run and verified, in the shape of someone else's model.

It is a chain, in which each tensor is as large as its operator's share of the work asks.
Nothing random survives thousands of layers, least of all in fp16, so every operator does its full
arithmetic but hands on its source's values, and only a few blend a little of their result in.
"""

import math
from collections import Counter
from collections.abc import Sequence

from clprobe.errors import UsageError
from clprobe.storage.text import printable
from clprobe.workload.kinds import nearest_operation
from clprobe.workload.network import LANES, Builder, Dims, Network, Operation, ceil_div
from clprobe.workload.operations.pointwise import Add
from clprobe.workload.shape import MAX_OPERATORS, Shape

_CHANNELS = 16
_STEPS_PER_PIXEL = 200  # of size², as in the detector, so that its default sizes suit
_MAX_ASPECT = 16  # the tallest tensor, in sizes: it has to fit an image
_BLEND = 1 / 128
_MAX_BLENDING = 32  # operators; each rounds anew, and the errors must stay within tolerance
_DEFAULT_OUTPUT_FLOATS = 1000
_NAMED_TYPES = 5
_NAME_LENGTH = 40


def standin(shape: Shape, size: int) -> Network:
    """The same operators in the same order, with work that grows as `size` squared.

    They get names of their own: under the source's, their times would pass for the source's.
    """
    _check(shape)
    every = ceil_div(len(shape.ops), _MAX_BLENDING)
    operations = [
        nearest_operation(op.type, _CHANNELS, blend=0 if index % every else _BLEND)
        for index, op in enumerate(shape.ops)
    ]
    input_floats = _floats(shape.upload_bytes, default=3 * size * size)
    net = Builder(_square(input_floats))
    targets = _share_out(shape, operations, size)
    x = skip = net.input
    for operation, dims in zip(operations, targets, strict=True):
        sources = (x, skip) if isinstance(operation, Add) else (x,)
        x, skip = net.add(operation, *sources, dims=dims), x
    output_floats = _floats(shape.readback_bytes, _DEFAULT_OUTPUT_FLOATS)
    return net.finish("stand-in", input_floats, output_floats)


def assumptions(shape: Shape) -> list[str]:
    """What `standin` has to assume, beyond what the shape's own `assumptions` say."""
    _check(shape)
    notes = []
    if replaced := _replacements(shape):
        notes.append(f"Operators run as the nearest kind that clprobe has: {replaced}.")
    if not any(_works(shape)):
        notes.append("The operators' shares of the work are unknown, so all get the same.")
    for transfer, size, default in (
        ("upload", shape.upload_bytes, "a square colour picture in floats"),
        ("readback", shape.readback_bytes, f"{_DEFAULT_OUTPUT_FLOATS} floats"),
    ):
        if size is None:
            notes.append(f"The size of the {transfer} is unknown, so it is {default}.")
        elif (rounded := 4 * _floats(size, default=1)) != size:
            notes.append(f"The {transfer} is rounded up from {size} to {rounded} bytes.")
    return notes


def _check(shape: Shape) -> None:
    if not shape.ops:
        raise UsageError("The workload has no operators. Use a log or a trace that lists some.")
    if len(shape.ops) > MAX_OPERATORS:
        raise UsageError(
            f"The workload has {len(shape.ops):,} operators, and a stand-in can have at most "
            f"{MAX_OPERATORS:,}. Use a log or a trace of one frame of one model."
        )


def _floats(size: int | None, default: int) -> int:
    return default if size is None else max(1, ceil_div(size, 4))


def _square(floats: int) -> Dims:
    """A tensor that holds an input, and that fits an image however small the size is."""
    pixels = ceil_div(floats, _CHANNELS)
    height = math.isqrt(pixels * _CHANNELS // LANES)
    return Dims(_CHANNELS, height, ceil_div(pixels, height))


def _works(shape: Shape) -> list[float]:
    return [op.work if 0 < op.work < math.inf else 0 for op in shape.ops]


def _share_out(shape: Shape, operations: Sequence[Operation], size: int) -> list[Dims]:
    """Each operator's target, with as many pixels as its share of the work pays for."""
    works = _works(shape)
    largest = max(works)
    works = [work / largest if largest else 1 for work in works]
    pixel = Dims(_CHANNELS, 1, 1)
    costs = [operation.steps(pixel) * pixel.blocks for operation in operations]
    shares = [work / cost for work, cost in zip(works, costs, strict=True)]
    scale = size**2 * min(_STEPS_PER_PIXEL / sum(works), _MAX_ASPECT / max(shares))
    return [_rectangle(max(1, round(share * scale)), size) for share in shares]


def _rectangle(pixels: int, max_width: int) -> Dims:
    height = ceil_div(pixels, max_width)
    return Dims(_CHANNELS, height, round(pixels / height))


def _replacements(shape: Shape) -> str:
    counts = Counter(op.type for op in shape.ops)
    replaced = [
        f"{printable(type[:_NAME_LENGTH]) or 'unnamed'} as {kind}"
        for type, _ in counts.most_common()
        if (kind := nearest_operation(type, _CHANNELS, blend=0).type) != type
    ]
    if (others := len(replaced) - _NAMED_TYPES) > 0:
        replaced[_NAMED_TYPES:] = [f"and {others} more"]
    return ", ".join(replaced)
