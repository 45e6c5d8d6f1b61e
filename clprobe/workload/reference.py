"""What a network should compute, by NumPy, and how near a device has to come."""

import numpy as np

from clprobe.workload.network import Array, Network, ceil_div
from clprobe.workload.operations.layout import from_planar, to_planar
from clprobe.workload.program import Precision

_BANDS = 16
_FIRST_LEVELS = (1, -1, 1 / 3, -1 / 3)
_NOISE = 0.1
_RELATIVE_ERROR = {"fp32": 2e-4, "fp16": 2e-2}


def make_input(network: Network, seed: int) -> Array:
    """The input buffer's contents, flat: bands at random levels, under some noise.

    Noise alone would not do. Pooling evens it out, all inputs then give much the same output, and
    a stale read passes for a fresh one. The first band's level goes by turns and not by chance,
    so that four consecutive seeds stay apart even where the output is a single float.
    """
    random = np.random.default_rng(seed)
    levels = random.uniform(-1, 1, _BANDS).astype(np.float32)
    levels[0] = _FIRST_LEVELS[seed % len(_FIRST_LEVELS)]
    count = network.input_floats
    values = np.repeat(levels, ceil_div(count, _BANDS))[:count]
    values += (2 * random.random(count, np.float32) - 1) * _NOISE
    return values


def evaluate(network: Network, input: Array) -> Array:
    """The output buffer's contents, flat."""
    last_reader = {source: op for op in network.operators for source in op.sources}
    live = {network.input: from_planar(input, network.input.dims)}
    for op in network.operators:
        live[op.target] = op.operation.reference(op, *(live[source] for source in op.sources))
        live = {tensor: live[tensor] for tensor in live if last_reader.get(tensor) is not op}
    return to_planar(live[network.output], network.output_floats)


def tolerance(expected: Array, precision: Precision) -> float:
    """The largest absolute error that rounding can explain."""
    return _RELATIVE_ERROR[precision] * float(np.abs(expected).max())
