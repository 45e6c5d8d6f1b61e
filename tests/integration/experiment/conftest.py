from pathlib import Path

import pytest


@pytest.fixture
def camera(compiled):
    return compiled(Path(__file__).parent / "programs" / "camera.c")
