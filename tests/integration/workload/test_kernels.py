import re
import shutil
import subprocess
import sys

import pytest

from clprobe.workload.builtin import NETWORKS
from clprobe.workload.network import Builder, Dims
from clprobe.workload.operations.convolution import Convolution, Depthwise
from clprobe.workload.operations.movement import Concat, Resize, Slice
from clprobe.workload.operations.pointwise import Add, Sigmoid, Softmax
from clprobe.workload.operations.pooling import GlobalAverage, MaxPool
from clprobe.workload.standin import standin
from tests.integration.workload.runner import assert_matches_reference, verifier
from tests.support import ROOT, require
from tests.unit.workload.shapes import make_shape

pytestmark = pytest.mark.untimed

MEMORIES = ["buffer", "image"]


def every_kernel():
    """Each kernel at full strength, on odd extents and partial blocks. Small enough to simulate."""
    net = Builder(Dims(3, 9, 7))
    x = net.add(Convolution(8, stride=2), net.input)
    y = net.add(Softmax(), net.add(Depthwise(), x))
    y = net.add(Resize(), net.add(MaxPool(window=5, stride=2), y), dims=x.dims)
    x = net.add(Concat(), net.add(Slice(first_block=1), x), net.add(Add(), x, y))
    x = net.add(Add(), x, net.add(GlobalAverage(), x))
    net.add(Sigmoid(), net.add(Convolution(5, window=1, clip=False), x))
    return net.finish("every kernel")


def ragged_standin():
    """Tensors that grow and shrink, between host buffers that match neither end."""
    return standin(make_shape(11, works=(1, 0, 0, 30), upload_bytes=148, readback_bytes=9004), 8)


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("name", NETWORKS)
def test_builtin_networks_match_the_reference(verify_on_pocl, name, memory):
    for size in 8, 67:
        verify_on_pocl(NETWORKS[name](size), memory)


@pytest.mark.parametrize("memory", MEMORIES)
def test_every_kernel_matches_the_reference(verify_on_pocl, memory):
    verify_on_pocl(every_kernel(), memory)
    verify_on_pocl(ragged_standin(), memory)


def test_fp16_matches_the_reference(intel):
    builtins = [build(67) for build in NETWORKS.values()]
    with verifier("Intel") as verify:
        for network in every_kernel(), standin(make_shape(2000), 16), *builtins:
            for memory in MEMORIES:
                verify(network, memory, "fp16")


def test_oclgrind_finds_no_fault(tmp_path):
    require(shutil.which("oclgrind"), "Oclgrind is not installed")
    log = tmp_path / "oclgrind.log"
    checks = ["--data-races", "--uniform-writes", "--check-api", "--log", log]
    done = subprocess.run(
        ["oclgrind", *checks, sys.executable, "-m", "tests.integration.workload.test_kernels"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    # pyopencl itself asks every device for an NVIDIA attribute.
    assert set(re.findall(r"Function: (\w+)", done.stderr)) <= {"clGetDeviceInfo"}, done.stderr
    assert log.read_text() == ""


if __name__ == "__main__":  # under Oclgrind
    for memory in MEMORIES:
        for network in every_kernel(), ragged_standin():
            assert_matches_reference("Oclgrind", network, memory)
