import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from clprobe.target.local import Local
from tests import driver
from tests.support import require

pytest_plugins = ["tests.sharing_cores"]

# The tests start Python hundreds of times, so it should compile clprobe once, and NumPy should
# start no threads that spin beside a measurement.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

# Property tests are seeded, and may be held up for any time.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test may reach the user's own boards, or write into the checkout."""
    monkeypatch.setenv("ADB", "no-such-adb")
    for name in "ANDROID_SERIAL", "ADB_SERVER_SOCKET", "PYOPENCL_CTX", "CLPROBE_OPENCL_LIBRARY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def c_folder(tmp_path_factory):
    """One for all workers, so that each program is compiled once."""
    require(shutil.which("cc"), "needs a C compiler")
    own = tmp_path_factory.getbasetemp()
    shared = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "c"
    shared.mkdir(exist_ok=True)
    return shared


@pytest.fixture(scope="session")
def system_pocl():
    require(driver.SYSTEM_POCL.exists(), "needs Debian's pocl-opencl-icd")
    require(driver.HEADERS.exists(), "needs Debian's ocl-icd-opencl-dev")


@pytest.fixture
def intel(monkeypatch):
    """Selects Intel's CPU runtime: a second real driver, and one with fp16."""
    library = os.environ.get("CLPROBE_TEST_INTEL")
    require(library, "needs CLPROBE_TEST_INTEL: the path of intel-opencl-rt's libintelocl.so")
    monkeypatch.setenv("OCL_ICD_VENDORS", library)


@pytest.fixture(scope="session")
def mesa():
    """Call it with "llvmpipe" or "radeonsi". Returns the `under` for `tests.support.clprobe`."""
    require(os.environ.get("CLPROBE_TEST_MESA"), "needs CLPROBE_TEST_MESA: see .ci/unpack-mesa")
    script = str(Path(__file__).parents[1] / ".ci/with-mesa")
    tried = subprocess.run([script, "llvmpipe", "true"], capture_output=True, text=True)
    require(tried.returncode == 0, f"needs a mount namespace, which takes root: {tried.stderr}")
    return lambda name: [script, name]


@pytest.fixture
def pocl_knobs(request, monkeypatch):
    """Which PoCL the known-cost driver stands on. Only Debian's has command buffers."""
    if not request.node.get_closest_marker("packaged_pocl"):
        request.getfixturevalue("system_pocl")
        yield {}
        return
    require(driver.PACKAGED_POCL, "needs the PoCL that comes with clprobe on Linux x86-64")
    with closing(Local()) as local:
        for name, value in local.wheel_environment().items():
            monkeypatch.setenv(name, value)
        yield {"pocl": driver.PACKAGED_POCL}


@pytest.fixture
def known(c_folder, pocl_knobs, monkeypatch, tmp_path):
    """Call it with knobs to select the known-cost driver. Returns the path of its ledger."""

    def select(**knobs):
        knobs |= pocl_knobs
        ledger = tmp_path / "ledger"
        for knob in driver.KNOBS:
            monkeypatch.delenv(f"KNOWN_{knob.upper()}", raising=False)
        for name, value in driver.known_cost_environment(c_folder, ledger=ledger, **knobs).items():
            monkeypatch.setenv(name, value)
        return ledger

    return select


@pytest.fixture(scope="session")
def client(c_folder):
    require(driver.HEADERS.exists() or driver.PACKAGED_POCL, "needs an OpenCL loader to link to")
    return str(driver.build("client", c_folder))


@pytest.fixture(scope="session")
def compiled(c_folder, system_pocl):
    """Call it with the path of a C file, and any flags. Returns the program's path as text."""
    return lambda source, *flags: str(driver.build(Path(source), c_folder, *flags))


@pytest.fixture(scope="session")
def launcher(c_folder):
    """The start of a command line: add threads, frames and kernels."""
    return [str(driver.build(name, c_folder)) for name in ("launcher", "libnull.so")]
