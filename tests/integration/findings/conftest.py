import pytest

from tests.integration.findings import planted


@pytest.fixture
def habits(compiled):
    return compiled(planted.SOURCE)


@pytest.fixture
def gpu(known):
    return lambda **knobs: known(**(planted.GPU | knobs))
