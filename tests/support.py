import os

import pytest


def require(condition, reason):
    """Skip for a user who lacks a system part; fail in CI, which must have them all."""
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
