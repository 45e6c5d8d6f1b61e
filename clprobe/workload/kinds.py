"""Which of our operations is most like an operator or a kernel that is known only by name."""

import re

from clprobe.workload.network import Operation
from clprobe.workload.operations.convolution import Convolution, Depthwise
from clprobe.workload.operations.movement import Resize, Slice
from clprobe.workload.operations.pointwise import Add, Sigmoid, Softmax
from clprobe.workload.operations.pooling import MaxPool


def nearest_operation(name: str, channels: int, blend: float) -> Operation:
    """An operation that keeps `channels` and changes its source by no more than `blend`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", " ", name).lower()

    def mentions(pattern: str) -> bool:
        return re.search(pattern, words) is not None

    # The order matters: fused kernels are named for their main part and their activation.
    if mentions(r"depth ?wise|\bdw|dw\b"):
        return Depthwise(clip=False, blend=blend)
    if mentions(r"conv(?!er[st])|winograd"):
        return Convolution(channels, window=1 if mentions("1x1") else 3, clip=False, blend=blend)
    if mentions(r"gem[mv]|mat ?mul|inner ?product|fully|dense|\blinear|\bfc\b|attention|lstm"):
        return Convolution(channels, window=1, clip=False, blend=blend)
    if mentions(r"soft ?max|layer ?norm|\blrn"):
        return Softmax(blend)
    if mentions(r"pool|reduc|arg ?m(ax|in)"):
        return MaxPool()
    if mentions(r"interp|resize|sample|bilinear|nearest"):
        return Resize()
    if mentions(r"binary|eltwise|element ?wise|\b(add|sub|mul|div|sum)\b"):
        return Add(blend)
    if mentions(
        r"raster|concat|copy|slice|split|reshape|transpose|permute|flatten|squeeze|gather|crop"
        r"|\bpad|\bcast|convert|layout|im2col|to (image|buffer)|nc4hw4|nchw|nhwc"
    ):
        return Slice()
    return Sigmoid(blend)
