"""Frameworks that nobody here wrote, each loading OpenCL in its own way."""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clprobe import trace
from tests.driver import read_ledger, totals
from tests.integration.native.preloading import EVERY_CURE, preloaded
from tests.support import require

PROGRAMS = Path(__file__).parent / "programs"
MODULES = {"opencv": "cv2", "pyopencl": "pyopencl", "tinygrad": "tinygrad"}


@pytest.fixture
def command(request, monkeypatch, compiled):
    """A framework's program. Its one argument is the number of frames."""
    name = request.param
    if name == "clblast":
        require(Path("/usr/include/clblast_c.h").exists(), "needs Debian's libclblast-dev")
        return [compiled(PROGRAMS / "with_clblast.c", "-Wl,--no-as-needed", "-lclblast")]
    require(importlib.util.find_spec(MODULES[name]), f"needs {name}: pip install '.[test]'")
    monkeypatch.setenv("OPENCV_OPENCL_DEVICE", ":CPU:")
    monkeypatch.setenv("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES", "1")
    monkeypatch.setenv("DEV", "CL")
    return [sys.executable, PROGRAMS / f"with_{name}.py"]


def outputs(text):
    """OpenCV prints its compiler's logs in between."""
    return re.findall(r"^output .+$", text, re.MULTILINE)


def untraced(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def kernels_traced(result):
    return sum(event.calls for event in result.events if event.kind == "kernel")


@pytest.mark.parametrize("command", ["tinygrad"], indirect=True)
def test_a_program_that_replay_cannot_take_is_unchanged(known, capfd, command):
    ledger = known(throttle=1)
    expected, launches = outputs(untraced(*command, "12")), totals(ledger).live_launches
    result = trace([*command, "12"], strategy=EVERY_CURE)
    assert outputs(capfd.readouterr().out) == expected
    assert len(set(expected)) == 12
    assert kernels_traced(result) == launches


@pytest.mark.parametrize("command", ["opencv", "pyopencl", "clblast"], indirect=True)
def test_steady_launches_are_replayed_and_give_the_same_bits(known, capfd, command):
    command, ledger = [*command, "200"], known()
    expected, launches = outputs(untraced(*command)), totals(ledger).live_launches
    assert len(set(expected)) == 200

    for extension in "khr", "qcom":
        known(recording=extension)
        assert outputs(preloaded("replay", *command).stdout) == expected
        sent = [letter for letter, _ in read_ledger(ledger) if letter in "Kk"]
        steady = sent[-launches * 3 // 4 :]
        assert steady.count("k") >= 0.9 * len(steady)

    known(throttle=1)
    result = trace(command, strategy="original,poll+flush=3,predict+args,callback+replay")
    assert (result.exit_code, outputs(capfd.readouterr().out)) == (0, expected)
    assert kernels_traced(result) == launches


def test_clpeak(known, capfd):
    require(shutil.which("clpeak"), "needs Debian's clpeak")
    ledger = known()
    command = ["clpeak", "--kernel-latency"]

    def without_timings(text):
        return re.sub(r"[\d.]+ us", "", text)

    expected = without_timings(untraced(*command))
    result = trace(command, strategy="original,callback,poll,predict")
    assert without_timings(capfd.readouterr().out) == expected
    assert kernels_traced(result) == totals(ledger).live_launches > 0
