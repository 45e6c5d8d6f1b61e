from pathlib import Path

import pytest

from tests import driver


@pytest.fixture
def habits(compiled):
    return compiled(Path(__file__).parent / "habits.c")


@pytest.fixture
def gpu(known):
    return lambda **knobs: known(**{"name": "Simulated GPU", "kernel_us": 400, **knobs})


@pytest.fixture
def costly_ioctls(c_folder, monkeypatch):
    """Each of the driver's ioctls takes 0.2 ms of system time."""
    monkeypatch.setenv("LD_PRELOAD", str(driver.build("libkgsl.so", c_folder)))
