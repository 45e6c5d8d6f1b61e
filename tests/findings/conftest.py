from pathlib import Path

import pytest


@pytest.fixture
def habits(compiled):
    return compiled(Path(__file__).parent / "habits.c")


@pytest.fixture
def gpu(known):
    return lambda **knobs: known(**{"name": "Simulated GPU", "kernel_us": 400, **knobs})
