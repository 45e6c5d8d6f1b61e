"""The tutorial's commands, as they are written, on the PoCL that `pip install` brings."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import clprobe
from tests.support import require
from tests.unit.docs.pages import ROOT, shell_commands

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()


@pytest.fixture
def environment(tmp_path):
    """That of a clone with its virtual environment active, on a machine with no OpenCL driver."""
    require((sys.platform, platform.machine()) == ("linux", "x86_64"), "needs the PoCL wheel")
    require(shutil.which("gcc"), "needs gcc, for PoCL to link kernels")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "no-drivers").mkdir()
    return {
        **os.environ,
        "OCL_ICD_VENDORS": str(tmp_path / "no-drivers"),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }


@pytest.mark.alone
def test_it_leads_from_a_log_to_a_passing_budget(environment):
    without_a_phone, _ = TUTORIAL.split("## On a phone")
    printed = ""
    for line in shell_commands(without_a_phone):
        done = subprocess.run(
            line, shell=True, env=environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == line.endswith("# exits with 1"), f"{line}\n{done.stderr}"
        printed += done.stdout

    assert "The table does not show the GPU's work" in printed
    before = clprobe.load("results/before.json")
    assert before.cases[0].kernels_per_frame == 82
    assert (before.findings[0].id, before.findings[0].cause) == ("spinning-wait", "clGetEventInfo")
    # Not the recommendation: that weighs latency, which on PoCL is the speed of the core just then.
    cure = clprobe.load("results/cure.json").cases[1]
    assert (cure.name, cure.vs_baseline.verdict) == ("sleeping", "lower")
    assert cure.vs_baseline.cpu_ratio < 0.3
    polling, sleeping = re.findall(r"checksum (\w+)", printed)
    assert polling == sleeping
    assert "Passed" in printed
    assert "before and after" in Path("results/change.html").read_text()


def test_the_example_runs_on_a_processor_that_pocl_does_not_know(environment, tmp_path):
    source = Path(__file__).with_name("unknown_processor.c")
    disguise = tmp_path / "disguise.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-fno-builtin", source, "-o", disguise], check=True)
    done = subprocess.run(
        [sys.executable, "examples/detect.py", "--frames", "2"],
        env={**environment, "LD_PRELOAD": str(disguise), "XDG_CACHE_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "Trying again" in done.stderr
    assert done.stdout.startswith("2 frames")


def test_the_fault_that_it_quotes_is_the_example_s():
    quoted = re.search(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)[1]
    source = (ROOT / "examples" / "detect.py").read_text()
    assert " ".join(quoted.split()) in " ".join(source.split())
