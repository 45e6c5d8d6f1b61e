"""Running Android binaries under Android's own linker and C library. These tests are opt-in.

Set CLPROBE_TEST_BIONIC to folders, joined by colons, that each hold bin/linker[64] and
lib[64]/{libc,libdl}.so with what those need, as /system does. Each ABI runs under every folder that
has it.
"""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests import driver
from tests.integration.native.preloading import PROGRAMS

SYSTEMS = [Path(each) for each in os.environ.get("CLPROBE_TEST_BIONIC", "").split(":") if each]
# The ELF machine number, the emulator and the suffix of Android's file names.
ABIS = {
    "android-arm64": (183, "qemu-aarch64", "64"),
    "android-armv7": (40, "qemu-arm", ""),
    "android-x86_64": (62, "qemu-x86_64", "64"),
}


def _has(system, abi):
    machine, _, bits = ABIS[abi]
    linker = system / f"bin/linker{bits}"
    return linker.exists() and linker.read_bytes()[18] == machine


PAIRS = [
    pytest.param((s, abi), id=f"{s.name}-{abi}") for s in SYSTEMS for abi in ABIS if _has(s, abi)
]
OPT_IN = pytest.mark.skipif(not PAIRS, reason="opt-in: set CLPROBE_TEST_BIONIC")


@dataclass
class Android:
    """A copy of one system, with the null driver as its OpenCL."""

    abi: str
    root: Path
    native: dict

    @classmethod
    def copied(cls, system, abi, root, native):
        shutil.copytree(system, root / "system")
        android = cls(abi, root, native)
        (root / f"system/bin/linker{ABIS[abi][2]}").chmod(0o755)
        android.build(driver.HERE / "null.c", android.libraries("system") / "libOpenCL.so")
        for name in "liblog.so", "libnativeloader.so":
            android.stand_in(android.libraries("system") / name)
        return android

    def libraries(self, partition):
        return self.root / partition / f"lib{ABIS[self.abi][2]}"

    @property
    def has_linked_namespaces(self):
        """From Android 8 on."""
        return b"__loader_dlopen" in (self.libraries("system") / "libdl.so").read_bytes()

    def build(self, source, output, *flags, libraries=()):
        """With symbols, as the NDK would."""
        output.parent.mkdir(parents=True, exist_ok=True)
        product = self.native["Product"](output.name, [source], flags, list(map(str, libraries)))
        return self.native["make"](self.abi, product, output.parent)

    def stand_in(self, output, libraries=()):
        return self.build(
            PROGRAMS / "app_system.c", output, f"-D{output.stem}", libraries=libraries
        )

    def command(self, program, *arguments, **environment):
        settings = {"LD_LIBRARY_PATH": self.libraries("system"), **environment}
        flags = [word for name, value in settings.items() for word in ("-E", f"{name}={value}")]
        return [ABIS[self.abi][1], "-L", self.root, *flags, program, *arguments]

    def run(self, *words, check=True, **environment):
        command = self.command(*words, **environment)
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert not (check and done.returncode), done.stderr
        return done
