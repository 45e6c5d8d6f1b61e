from collections import Counter

import pytest

from clprobe.workload.builtin import NETWORKS, default_size
from clprobe.workload.network import Builder, Dims
from clprobe.workload.operations.movement import Concat
from clprobe.workload.operations.pointwise import Softmax


@pytest.mark.parametrize("size", [8, 37, 640])
def test_detector_has_the_same_82_operators_at_any_size(size):
    types = Counter(operator.type for operator in NETWORKS["detector"](size).operators)
    assert types == {"Convolution": 54, "Raster": 16, "Pooling": 9, "Interp": 2, "UnaryOp": 1}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_operator_feeds_the_output(name):
    network = NETWORKS[name](8)
    read = {source for operator in network.operators for source in operator.sources}
    assert {operator.target for operator in network.operators} - read == {network.output}
    assert network.name == name


@pytest.mark.parametrize("name", NETWORKS)
def test_every_size_builds(name):
    for size in range(8, 73):
        assert NETWORKS[name](size).input_floats == 3 * size * size


@pytest.mark.parametrize("device_type", ["cpu", "gpu"])
def test_outputs_are_small_for_mobilenet_and_large_for_segmenter(device_type):
    mobilenet, segmenter = (
        NETWORKS[name](default_size(name, device_type)) for name in ("mobilenet", "segmenter")
    )
    assert mobilenet.output_floats == 1000
    assert 4 * segmenter.output_floats > 4e6


def test_only_a_gpu_gets_the_larger_default():
    sizes = [default_size("detector", type) for type in ("cpu", "accelerator", "unknown")]
    assert min(sizes) == max(sizes) < default_size("detector", "gpu")
    assert default_size("stand-in", "cpu") == sizes[0]


@pytest.mark.parametrize(("operation", "sources"), [(Concat(), 2), (Softmax(), 1)])
def test_a_partial_block_is_refused_where_the_kernel_would_get_it_wrong(operation, sources):
    net = Builder(Dims(3, 8, 8))
    with pytest.raises(ValueError, match="whole blocks"):
        net.add(operation, *[net.input] * sources)
