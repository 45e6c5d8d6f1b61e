import runpy
from pathlib import Path

import pytest

from clprobe.plan.plan import Example
from clprobe.plan.schedule import Schedule, make_plan
from clprobe.result import Device
from clprobe.strategies.strategy import parse
from clprobe.workload.program import Allocation, Launch, Program
from tests.integration.native.bionic import PAIRS, Android
from tests.support import ROOT


@pytest.fixture(scope="session")
def native():
    """The names in native/build.py."""
    return runpy.run_path(str(ROOT / "native" / "build.py"))


@pytest.fixture(params=PAIRS)
def android(request, native, tmp_path):
    return Android.copied(*request.param, tmp_path / "root", native)


@pytest.fixture(scope="session")
def echo_plan():
    """Its output is its input, so it verifies even where kernels do nothing."""
    launch = Launch("nothing", "", "nothing", (0,), (7,), (64, 1), (64, 1))
    program = Program("", "", (Allocation(16),), (launch,) * 3, input=0, output=0)
    examples = [Example(bytes([n]) * 16, bytes([n]) * 16) for n in (1, 2, 3)]
    strategies = [parse(name) for name in ("blocking", "callback", "poll+flush=2", "predict")]
    device = Device("null", type="gpu", index="0:0")
    return make_plan(program, examples, device, strategies, Schedule(2, 3, fps=500, cpus=(0,)))


@pytest.fixture(scope="session")
def scenes(compiled):
    return compiled(Path(__file__).parent / "programs" / "scenes.c")


@pytest.fixture(scope="session")
def random_program(compiled):
    return compiled(Path(__file__).parent / "programs" / "random_program.c")
