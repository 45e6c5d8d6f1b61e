import math

import numpy as np
import pytest

from clprobe.errors import UsageError
from clprobe.result import Device
from clprobe.workload.builtin import NETWORKS
from clprobe.workload.lower import lower
from clprobe.workload.standin import MAX_OPERATORS, assumptions, standin
from tests.unit.workload.shapes import make_shape


def works(network):
    return np.array([operator.work for operator in network.operators])


def test_mnn_types_are_kept_and_nothing_is_assumed():
    shape = make_shape(20, upload_bytes=400, readback_bytes=40)
    assert [op.type for op in standin(shape, 8).operators] == [op.type for op in shape.ops]
    assert assumptions(shape) == []


@pytest.mark.parametrize(
    ("name", "type"),
    [
        ("conv_2d_1x1", "Convolution"),
        ("conv2d_relu_add", "Convolution"),
        ("Deconvolution", "Convolution"),
        ("MatMul", "Convolution"),
        ("XgemmBatched", "Convolution"),
        ("depthwise_conv2d", "ConvolutionDepthwise"),
        ("pooling", "Pooling"),
        ("bilinear", "Interp"),
        ("Eltwise", "BinaryOp"),
        ("softmax_channel", "Softmax"),
        ("ConvertTensor", "Raster"),
        ("nchw_buffer_to_image", "Raster"),
        ("padding", "Raster"),
        ("ReLU6", "UnaryOp"),
        ("r_16_4_32", "UnaryOp"),
    ],
)
def test_other_names_become_the_nearest_kind_and_say_so(name, type):
    shape = make_shape(1, [name])
    assert standin(shape, 8).operators[0].type == type
    assert f"{name} as {type}" in assumptions(shape)[0]


def test_many_or_unprintable_names_leave_the_assumption_short_and_clean():
    note = assumptions(make_shape(50, [f"\x1b[2J{'k' * 500}{i}" for i in range(50)]))[0]
    assert note.endswith("and 45 more.")
    assert note.isprintable()
    assert len(note) < 400


def test_work_is_shared_as_in_the_source():
    wanted = np.random.default_rng(0).lognormal(size=82)
    got = works(standin(make_shape(82, works=wanted), 320))
    np.testing.assert_allclose(got / got.sum(), wanted / wanted.sum(), rtol=0.02)


@pytest.mark.parametrize("work", [0, -1, math.nan])
def test_unknown_work_is_shared_equally(work):
    shape = make_shape(10, works=[work])
    got = works(standin(shape, 320))
    np.testing.assert_allclose(got, got.mean(), rtol=0.02)
    assert "all get the same" in assumptions(shape)[0]


@pytest.mark.parametrize("count", [1, 82, 1000])
def test_total_work_grows_with_the_square_of_the_size(count):
    totals = [works(standin(make_shape(count), size)).sum() / size**2 for size in (200, 301, 800)]
    np.testing.assert_allclose(totals, totals[-1], rtol=0.05)


def test_total_work_is_about_the_detectors_so_that_its_default_size_suits():
    detector = works(NETWORKS["detector"](320)).sum()
    assert works(standin(make_shape(82), 320)).sum() == pytest.approx(detector, rel=0.1)


@pytest.mark.parametrize("size", [8, 333])
def test_known_transfers_keep_their_size_and_fit_an_image(size):
    shape = make_shape(1, ["Raster"], upload_bytes=1920 * 1080 * 12, readback_bytes=4004)
    device = Device("GPU", max_image_width=8192, max_image_height=8192)
    program = lower(standin(shape, size), device, "image", "fp32")
    assert program.allocations[program.input].size == shape.upload_bytes
    assert program.allocations[program.output].size == shape.readback_bytes


def test_unknown_and_rounded_transfers_are_reported():
    upload, readback = assumptions(make_shape(3, readback_bytes=10))
    assert "upload is unknown" in upload
    assert "from 10 to 12 bytes" in readback


@pytest.mark.parametrize(
    ("count", "message"), [(0, "no operators"), (MAX_OPERATORS + 1, "at most 4,096")]
)
def test_too_few_or_too_many_operators_are_refused(count, message):
    with pytest.raises(UsageError, match=message):
        standin(make_shape(count), 8)
