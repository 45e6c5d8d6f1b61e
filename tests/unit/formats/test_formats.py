"""Files that releases wrote. They must open, whole, for good: never regenerate or edit them."""

import json

import msgspec
import pytest
from typer.testing import CliRunner

import clprobe
from clprobe.cli.command_line import build_app
from clprobe.result import VERSION
from tests.support import FIXTURES


def assert_holds(loaded, written):
    """Later versions may add keys, but lose none."""
    if isinstance(written, dict):
        for key, value in written.items():
            assert_holds(loaded[key], value)
    elif isinstance(written, list):
        for pair in zip(loaded, written, strict=True):
            assert_holds(*pair)
    else:
        assert loaded == written


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize("command", ["run", "trace", "watch"])
def test_a_result_opens_whole_and_renders(version, command):
    path = FIXTURES / f"version-{version}-{command}.json"
    assert_holds(msgspec.to_builtins(clprobe.load(path)), json.loads(path.read_text()))
    for format in "text", "html", "markdown", "csv", "perfetto":
        done = CliRunner().invoke(build_app(), ["report", str(path), "--format", format])
        assert done.exit_code == 0, done.exception
        assert len(done.stdout) > 200


def test_a_capture_of_version_1_opens_whole():
    result = clprobe.load(FIXTURES / "version-1.clcap")
    case = result.cases[0]
    assert result.complete
    assert (case.frames + result.start_up.frames, case.kernels_per_frame) == (40, 5)
    assert [(loop.kernels, loop.runs) for loop in result.loops] == [(5, case.frames)]
    assert len(result.operators) == 5
    assert all(each.enqueue_cpu_ms > 0 for each in result.operators)
    assert sum(event.calls for event in result.events if event.kind == "kernel") == 200


def test_a_capture_of_version_2_opens_whole():
    """Two strategies with device times, on the known-cost driver."""
    result = clprobe.load(FIXTURES / "version-2.clcap")
    assert result.complete
    assert [(case.name, case.frames) for case in result.cases] == [
        ("original", 14),
        ("callback", 11),
    ]
    assert result.cases[1].cures["callback"].applied == 12
    assert [(each.name, each.device_ms) for each in result.operators] == [("detect", 0.3)] * 12
    assert "libOpenCL.so.1" in result.workload.libraries


def test_the_public_names():
    assert clprobe.__all__ == [
        "Case",
        "ClprobeError",
        "Finding",
        "Result",
        "load",
        "run",
        "trace",
        "versus",
    ]
