from contextlib import closing

import pytest

from clprobe.target.local import Local
from tests.integration.workload.runner import find_device, verifier
from tests.support import require

POCL = "Portable Computing Language"


@pytest.fixture(scope="session")
def verify_on_pocl():
    require(find_device(POCL), "PoCL is not installed")
    with closing(Local()) as local, verifier(POCL, **local.wheel_environment()) as verify:
        yield verify
