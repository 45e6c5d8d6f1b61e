import pytest

from tests.support import require
from tests.workload.runner import find_device


@pytest.fixture(scope="session")
def pocl():
    device = find_device("Portable Computing Language")
    require(device, "PoCL is not installed")
    return device
