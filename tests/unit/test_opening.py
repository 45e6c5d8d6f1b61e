"""What `report`, `compare` and `check` do with the files that they are given."""

import pytest

import clprobe
from clprobe.formats import results
from tests import support
from tests.support import FIXTURES

RESULT = FIXTURES / "version-1-trace.json"


def sparse(path, size, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


@pytest.mark.parametrize(
    "command", [["report"], ["check", "--max-load", "9"], ["compare", RESULT]], ids=lambda c: c[0]
)
def test_a_huge_file_is_refused(tmp_path, command):
    done = support.clprobe(*command, sparse(tmp_path / "huge.json", 3 * 2**30))
    assert done.returncode == 2
    assert "limit of 256 MiB" in " ".join(done.stderr.split())


def test_endless_input_and_huge_captures_are_refused(tmp_path):
    with pytest.raises(clprobe.ClprobeError, match="limit of 256 MiB"):
        clprobe.load("/dev/zero")
    with pytest.raises(clprobe.ClprobeError, match="limit of 256 MiB"):
        clprobe.load(sparse(tmp_path / "huge", results.MOST_BYTES + 1, b"CLPROBE\2"))
    for number in range(5):
        sparse(tmp_path / f"{number}.clcap", results.MOST_BYTES)
    with pytest.raises(clprobe.ClprobeError, match="limit of 1,024 MiB together"):
        clprobe.load(tmp_path)


def test_a_capture_is_saved_as_a_result(tmp_path):
    capture = FIXTURES / "version-2.clcap"
    assert support.clprobe("report", capture, "-o", "saved.json").returncode == 0
    saved, direct = results.load(tmp_path / "saved.json"), clprobe.load(capture)
    assert (saved.cases, saved.summary) == (direct.cases, direct.summary)
