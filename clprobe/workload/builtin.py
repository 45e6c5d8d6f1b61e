"""The built-in networks. Each takes a square colour picture of `size` pixels a side."""

from collections.abc import Callable

from clprobe.workload.network import Builder, Dims, Network, Tensor
from clprobe.workload.operations.convolution import Convolution, Depthwise
from clprobe.workload.operations.movement import Concat, Resize, Slice
from clprobe.workload.operations.pointwise import Add, Sigmoid
from clprobe.workload.operations.pooling import GlobalAverage, MaxPool

_OBJECT_CLASSES = 21
_PIXEL_CLASSES = 10
_ANCHORS = 3


def detector(size: int) -> Network:
    """A one-stage detector: 54 convolutions, 16 rasters, 9 poolings, 2 resizes and a sigmoid."""
    net = Builder(Dims(3, size, size))
    x = net.add(Convolution(16, stride=2), net.input)
    scales = []
    for channels, depth in (32, 2), (48, 4), (64, 4), (96, 4):
        x = _split_stage(net, x, channels, depth)
        scales.append(x)
    _, fine, middle, coarse = scales

    coarse = _pooling_pyramid(net, coarse)
    middle = _fuse(net, _enlarge(net, coarse, middle), middle)
    fine = _fuse(net, _enlarge(net, middle, fine), fine)
    middle = _fuse(net, net.add(MaxPool(stride=2), fine), middle)
    coarse = _fuse(net, net.add(MaxPool(stride=2), middle), coarse)

    boxes = _head(net, coarse, _ANCHORS * 4, depth=2)
    scores = _head(net, coarse, _ANCHORS * _OBJECT_CLASSES, depth=3)
    net.add(Sigmoid(), net.add(Concat(), boxes, scores))
    return net.finish("detector")


def mobilenet(size: int) -> Network:
    """A classifier of inverted residual blocks, whose output is 1000 floats at any size."""
    net = Builder(Dims(3, size, size))
    x = net.add(Convolution(16, stride=2), net.input)
    for channels, repeats in (16, 2), (24, 3), (48, 3), (80, 2):
        x = _inverted_block(net, x, channels, stride=2)
        for _ in range(repeats - 1):
            x = net.add(Add(), x, _inverted_block(net, x, channels, stride=1))
    x = net.add(GlobalAverage(), net.add(Convolution(256, window=1), x))
    net.add(_projection(1000), x)
    return net.finish("mobilenet")


def segmenter(size: int) -> Network:
    """An encoder and decoder that scores every pixel for every class, so readback matters."""
    net = Builder(Dims(3, size, size))
    x = net.input
    skips = []
    for channels in 8, 16, 32, 48:
        x = net.add(Convolution(channels, stride=2), x)
        x = net.add(Convolution(channels), x)
        skips.append(x)
    for skip in reversed(skips[:-1]):
        x = net.add(Concat(), _enlarge(net, x, skip), skip)
        x = net.add(Convolution(skip.dims.channels), x)
    net.add(
        Resize(), net.add(_projection(_PIXEL_CLASSES), x), dims=Dims(_PIXEL_CLASSES, size, size)
    )
    return net.finish("segmenter")


NETWORKS: dict[str, Callable[[int], Network]] = {
    "detector": detector,
    "mobilenet": mobilenet,
    "segmenter": segmenter,
}

# Small, so that the default run answers soon: a frame's host CPU hardly depends on the size. Only
# the segmenter's must not shrink, since its purpose is a large output.
_CPU_SIZES = {"detector": 72, "mobilenet": 160, "segmenter": 432}
# Not measured: about a billion multiply-adds, of which a phone's GPU should do some 30 billion a
# second with kernels as plain as these.
_GPU_SIZES = {"detector": 576, "mobilenet": 640, "segmenter": 640}


def default_size(name: str, device_type: str) -> int:
    """On a GPU, frames then take some tens of milliseconds. A stand-in gets the detector's."""
    sizes = _GPU_SIZES if device_type == "gpu" else _CPU_SIZES
    return sizes.get(name, sizes["detector"])


def _projection(channels: int) -> Convolution:
    return Convolution(channels, window=1, clip=False)


def _split_stage(net: Builder, x: Tensor, channels: int, depth: int) -> Tensor:
    """Halve the map. Half of its channels then take a longer way, and rejoin the rest."""
    x = net.add(Convolution(channels, stride=2), x)
    branch = net.add(MaxPool(), net.add(Slice(first_block=x.dims.blocks // 2), x))
    for _ in range(depth):
        branch = net.add(Convolution(branch.dims.channels), branch)
    return net.add(_projection(channels), net.add(Concat(), x, branch))


def _pooling_pyramid(net: Builder, x: Tensor) -> Tensor:
    pooled = stack = net.add(_projection(x.dims.channels // 2), x)
    for _ in range(3):
        pooled = net.add(MaxPool(window=5), pooled)
        stack = net.add(Concat(), stack, pooled)
    return net.add(_projection(x.dims.channels), stack)


def _enlarge(net: Builder, x: Tensor, like: Tensor) -> Tensor:
    return net.add(Resize(), net.add(_projection(like.dims.channels), x), dims=like.dims)


def _fuse(net: Builder, x: Tensor, lateral: Tensor) -> Tensor:
    channels = lateral.dims.channels
    x = net.add(Concat(), x, lateral)
    for _ in range(2):
        x = net.add(Convolution(channels), net.add(_projection(channels // 2), x))
    return net.add(_projection(channels), x)


def _head(net: Builder, x: Tensor, outputs: int, depth: int) -> Tensor:
    for _ in range(depth):
        x = net.add(Convolution(48), x)
    # The gain spreads the logits over the sigmoid's range, where different pictures stand apart.
    return net.add(Convolution(outputs, window=1, clip=False, gain=2.5), x)


def _inverted_block(net: Builder, x: Tensor, channels: int, stride: int) -> Tensor:
    x = net.add(Convolution(4 * x.dims.channels, window=1), x)
    return net.add(_projection(channels), net.add(Depthwise(stride=stride, clip=False), x))
