"""A capture that is cut or damaged is read as far as it goes, or refused clearly."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clprobe import load
from clprobe.errors import UsageError
from clprobe.storage import results

WHOLE = (Path(__file__).parents[1] / "formats" / "version-1.clcap").read_bytes()
QUICK = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("cut") / "cut.clcap"


def kernels(result):
    return sum(event.calls for event in result.events if event.kind == "kernel")


@QUICK
@given(st.integers(0, len(WHOLE.rstrip(b"\0")) - 1))
def test_cut_at_any_byte(path, length):
    path.write_bytes(WHOLE[:length])
    if length < 16:
        with pytest.raises(UsageError, match="cut before its first record"):
            load(path)
        return
    result = load(path)
    assert not result.complete
    assert kernels(result) in (0, 200)
    results.save(result, path.with_suffix(".json"))
    assert load(path.with_suffix(".json")) == result


@QUICK
@given(st.integers(0, len(WHOLE.rstrip(b"\0")) - 1), st.integers(1, 255))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_byte_damaged(path, at, bits):
    damaged = bytearray(WHOLE)
    damaged[at] ^= bits
    path.write_bytes(damaged)
    try:
        assert load(path).summary
    except UsageError as refusal:
        assert "again" in str(refusal)
