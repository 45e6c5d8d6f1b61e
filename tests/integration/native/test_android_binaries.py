"""What Android's linker will ask of the shipped binaries."""

import re
import shutil
import subprocess

import pytest

from clprobe.target.binaries import AGENT, CURE, TRACER, binary_path
from tests.support import ROOT, require

DECLARED = "".join(path.read_text() for path in ROOT.glob("android/*.h"))
MACHINES = {"android-arm64": "AArch64", "android-armv7": "ARM", "android-x86_64": "X86-64"}


def described(name, abi):
    require(shutil.which("readelf"), "needs binutils")
    options = ["--wide", "--file-header", "--segments", "--dynamic", "--dyn-syms", "--notes"]
    return subprocess.check_output(["readelf", *options, binary_path(name, abi)], text=True)


@pytest.mark.parametrize("abi", MACHINES)
@pytest.mark.parametrize("name", [AGENT, TRACER, CURE, "libclprobe-attach.so"])
def test_interpreter_imports_and_alignment(abi, name):
    facts = described(name, abi)
    assert bool(re.search(r"FLAGS_1.*GLOBAL", facts)) == (name in (TRACER, CURE))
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


@pytest.mark.parametrize("abi", [*MACHINES, "linux-arm64", "linux-x86_64"])
def test_the_cure_library_is_hardened_and_keeps_to_itself(abi):
    facts = described(CURE, abi)
    for sign in "Build ID", "GNU_RELRO", "BIND_NOW", "NODELETE", "UND __stack_chk_fail":
        assert sign in facts

    exports = set(re.findall(r"DEFAULT +\d+ (\w+)", facts))
    others = {name for name in exports if not re.match(r"cl[A-Z]|clprobe_", name)}
    own_loader = "android_dlopen_ext" if abi in MACHINES else "dlmopen"
    assert others == {"dlsym", "dlerror", "dlopen", own_loader}
    assert "clEnqueueNDRangeKernel" in exports
    assert [name for name in exports if name.endswith(("KHR", "QCOM"))] == []
    assert not re.search(r"UND (f?open|openat|creat|socket|fork|sigaction|signal|ioctl)\b", facts)


def test_the_cure_library_is_small():
    assert binary_path(CURE, "android-arm64").stat().st_size < 150 << 10
