"""What is installed where: laptops that lack wheels, and Termux."""

import re
import subprocess
import sys

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT

SCRIPT = ROOT / "android" / "termux-setup.sh"
NEED_WHEELS = {"pyopencl", "py-spy", "pycxxfilt", "pocl-binary-distribution"}


def dependencies(platform, machine):
    listed = re.search(r"(?s)\ndependencies = \[(.*?)\n\]", (ROOT / "pyproject.toml").read_text())
    where = {"sys_platform": platform, "platform_machine": machine}
    wanted = map(Requirement, re.findall(r'^ +"(.*)",$', listed[1], re.MULTILINE))
    return {each.name for each in wanted if not each.marker or each.marker.evaluate(where)}


@pytest.mark.parametrize(
    ("platform", "machine"),
    [("win32", "ARM64"), ("linux", "riscv64"), ("linux", "armv7l"), ("freebsd14", "amd64")],
)
def test_nothing_that_lacks_a_wheel_is_asked_for(platform, machine):
    assert not dependencies(platform, machine) & NEED_WHEELS


@pytest.mark.parametrize(
    ("platform", "machine"),
    [("win32", "AMD64"), ("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64")],
)
def test_pyopencl_comes_along_where_it_has_a_wheel(platform, machine):
    assert "pyopencl" in dependencies(platform, machine)


def test_run_needs_none_of_those_packages(known):
    known()
    script = (
        "import sys; sys.modules.update(pyopencl=None, pycxxfilt=None); import clprobe; "
        "print(clprobe.run(size=8, strategy='finish', rounds=1, frames=1).conditions.engine)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "native\n"


def set_up_termux(folder, architecture, machine):
    """Runs the script among commands that only say how they were called."""
    answers = {"dpkg": f"echo {architecture}", "uname": f"echo {machine}"}
    for name in "dpkg", "uname", "pkg", "pip", "clprobe":
        (folder / name).write_text(f"#!/bin/sh\n{answers.get(name, f'echo {name} $*')}\n")
        (folder / name).chmod(0o700)
    path = {"PATH": f"{folder}:/usr/bin:/bin"}
    return subprocess.run(["sh", SCRIPT], env=path, capture_output=True, text=True)


@pytest.mark.parametrize("system", [("arm", "aarch64"), ("arm", "armv8l"), ("i686", "i686")])
def test_32_bit_termux_is_told_why_before_anything_is_installed(tmp_path, system):
    done = set_up_termux(tmp_path, *system)
    assert (done.returncode, done.stdout) == (1, "")
    assert "32-bit Termux, which has no SciPy" in done.stderr


def test_64_bit_termux_gets_every_dependency(tmp_path):
    done = set_up_termux(tmp_path, "aarch64", "aarch64")
    assert done.returncode == 0
    installed = {word.removeprefix("python-") for word in done.stdout.split()}
    assert dependencies("android", "aarch64") <= installed
