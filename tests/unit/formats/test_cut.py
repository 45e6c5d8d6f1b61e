"""A capture that is cut or damaged is read as far as it goes, or refused clearly."""

from random import Random

import pytest

from clprobe import load
from clprobe.errors import UsageError
from clprobe.formats import results
from clprobe.formats.records import VERSION
from tests.support import FIXTURES

TRIALS = 25


@pytest.fixture(params=range(1, VERSION + 1))
def whole(request):
    return FIXTURES / f"version-{request.param}.clcap"


def places(data):
    """Some of the header's bytes, and some of the records'."""
    return [0, 7, 15, *Random(0).sample(range(16, len(data.rstrip(b"\0"))), TRIALS)]


def kernels(result):
    return sum(event.calls for event in result.events if event.kind == "kernel")


def test_cut_at_any_byte(whole, tmp_path):
    data, path, launched = whole.read_bytes(), tmp_path / "cut.clcap", kernels(load(whole))
    for length in places(data):
        path.write_bytes(data[:length])
        if length < 16:
            with pytest.raises(UsageError, match="cut before its first record"):
                load(path)
            continue
        result = load(path)
        assert not result.complete, length
        assert kernels(result) <= launched
        results.save(result, path.with_suffix(".json"))
        assert load(path.with_suffix(".json")) == result, length


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_byte_damaged(whole, tmp_path):
    data, path, random = whole.read_bytes(), tmp_path / "damaged.clcap", Random(0)
    for at in places(data):
        damaged = bytearray(data)
        damaged[at] ^= random.randint(1, 255)
        path.write_bytes(damaged)
        try:
            assert load(path).summary, at
        except UsageError as refusal:
            assert "again" in str(refusal), at
