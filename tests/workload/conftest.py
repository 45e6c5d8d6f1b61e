import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import pytest

from clprobe.target.local import Local
from tests.support import require
from tests.workload.runner import assert_matches_reference, find_device

POCL = "Portable Computing Language"


@pytest.fixture(scope="session")
def verify_on_pocl():
    """Call it with a network and a kind of memory. The wheel needs a process started for it."""
    require(find_device(POCL), "PoCL is not installed")
    spawn = multiprocessing.get_context("spawn")
    with closing(Local()) as local, ProcessPoolExecutor(1, spawn) as worker:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in local.wheel_environment().items():
                patch.setenv(name, value)
            worker.submit(int).result()  # starts it
        yield lambda *case: worker.submit(assert_matches_reference, POCL, *case).result()
