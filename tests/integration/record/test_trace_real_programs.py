"""Frameworks that nobody here wrote, each loading OpenCL in its own way."""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clprobe import trace
from clprobe.strategies.cures import WAITS
from tests.driver import totals
from tests.integration.native.preloading import EVERY_CURE
from tests.support import require

PROGRAMS = Path(__file__).parent / "programs"
TRIAL_LAUNCHES = 18


def outputs(text):
    """OpenCV prints its compiler's logs in between."""
    return re.findall(r"^[\d.]+$", text, re.MULTILINE)


def kernels_traced(result):
    return sum(event.calls for event in result.events if event.kind == "kernel")


def kernels_run(ledger):
    """Without those of the test that replay makes of the driver."""
    spent = totals(ledger)
    return spent.live_launches + spent.replayed_launches - TRIAL_LAUNCHES * bool(spent.replays)


@pytest.mark.parametrize(
    ("name", "module"), [("opencv", "cv2"), ("tinygrad", "tinygrad"), ("pyopencl", "pyopencl")]
)
def test_same_output_and_the_driver_s_own_count_of_kernels(known, monkeypatch, capfd, name, module):
    require(importlib.util.find_spec(module), f"needs {module}: pip install '.[test]'")
    monkeypatch.setenv("OPENCV_OPENCL_DEVICE", ":CPU:")
    monkeypatch.setenv("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES", "1")
    monkeypatch.setenv("DEV", "CL")
    ledger = known(throttle=1)
    command = [sys.executable, PROGRAMS / f"with_{name}.py"]
    untraced = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert len(set(outputs(untraced))) == 12

    for strategy in "original", "poll+flush=3", "predict+args", "replay", EVERY_CURE:
        result = trace(command, strategy=strategy)
        assert (result.exit_code, outputs(capfd.readouterr().out)) == (0, outputs(untraced))
        assert kernels_traced(result) == kernels_run(ledger) > 0
        assert result.cases[0].frames + result.start_up.frames in (11, 12)


def test_clpeak(known, capfd):
    require(shutil.which("clpeak"), "needs Debian's clpeak")
    ledger = known()
    command = ["clpeak", "--kernel-latency"]

    def without_timings(text):
        return re.sub(r"[\d.]+ us", "", text)

    untraced = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    for wait in WAITS:
        result = trace(command, strategy=wait)
        assert without_timings(capfd.readouterr().out) == without_timings(untraced)
        assert kernels_traced(result) == kernels_run(ledger) > 0
