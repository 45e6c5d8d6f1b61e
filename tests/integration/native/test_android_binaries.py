"""What Android's linker will ask of the shipped binaries."""

import re
import shutil
import subprocess

import pytest

from clprobe.target.binaries import AGENT, TRACER, binary_path
from tests.support import ROOT, require

DECLARED = "".join(path.read_text() for path in ROOT.glob("android/*.h"))
MACHINES = {"android-arm64": "AArch64", "android-armv7": "ARM", "android-x86_64": "X86-64"}


@pytest.mark.parametrize("abi", MACHINES)
@pytest.mark.parametrize("name", [AGENT, TRACER])
def test_interpreter_imports_and_alignment(abi, name):
    require(shutil.which("readelf"), "needs binutils")
    options = ["--wide", "--file-header", "--segments", "--dynamic", "--dyn-syms"]
    facts = subprocess.check_output(["readelf", *options, binary_path(name, abi)], text=True)

    assert re.search(rf"Machine:.*{MACHINES[abi]}$", facts, re.MULTILINE)
    assert re.search(r"Type:\s+DYN", facts)
    linker = "/system/bin/linker" + ("" if abi.endswith("v7") else "64")
    assert re.findall(r"interpreter: (.*)]", facts) == ([linker] if name == AGENT else [])
    assert set(re.findall(r"Shared library: \[(.*)]", facts)) == {"libc.so", "libdl.so"}
    assert set(re.findall(r"LOAD .* (0x\w+)$", facts, re.MULTILINE)) == {"0x4000"}
    assert not re.search(r"TEXTREL|^\s*TLS", facts, re.MULTILINE)

    imports = re.findall(r" UND (\w+)", facts)
    assert len(imports) > 10
    assert [each for each in imports if not re.search(rf"\b{each}\(", DECLARED)] == []
