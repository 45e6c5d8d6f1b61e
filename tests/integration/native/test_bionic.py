"""Opt-in: the Android binaries under Android's own linker and C library.

Set CLPROBE_TEST_BIONIC to folders, joined by colons, that each hold bin/linker[64] and
lib[64]/{libc,libdl}.so, as /system does. Each ABI runs under every folder that has it.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from clprobe import load
from clprobe.bench.engines.protocol import listen
from clprobe.formats.capture.devices import described_devices
from clprobe.formats.capture.read import read
from clprobe.plan.encode import encode
from clprobe.target.binaries import AGENT, TRACER, binary_path
from clprobe.target.target import start_piped
from tests import driver
from tests.integration.native.preloading import PROGRAMS

SYSTEMS = [Path(each) for each in os.environ.get("CLPROBE_TEST_BIONIC", "").split(":") if each]
# The ELF machine number, the emulator and the suffix of Android's file names.
ABIS = {
    "android-arm64": (183, "qemu-aarch64", "64"),
    "android-armv7": (40, "qemu-arm", ""),
    "android-x86_64": (62, None, "64"),
}


def has(system, abi):
    machine, _, bits = ABIS[abi]
    linker = system / f"bin/linker{bits}"
    return linker.exists() and linker.read_bytes()[18] == machine


PAIRS = [
    pytest.param((s, abi), id=f"{s.name}-{abi}") for s in SYSTEMS for abi in ABIS if has(s, abi)
]
pytestmark = pytest.mark.skipif(not PAIRS, reason="opt-in: set CLPROBE_TEST_BIONIC")


@pytest.fixture(params=PAIRS)
def android(request, native, tmp_path):
    """Returns the ABI, and a function that makes a command line to run under that system."""
    system, abi = request.param
    _, emulator, bits = ABIS[abi]
    root = tmp_path / "root"
    shutil.copytree(system, root / "system")
    (root / f"system/bin/linker{bits}").chmod(0o755)
    native["compile_for"](abi, [driver.HERE / "null.c"], root / f"system/lib{bits}/libOpenCL.so")

    def command(program, *arguments, **environment):
        settings = [f"{name}={value}" for name, value in environment.items()]
        settings.append(f"LD_LIBRARY_PATH={root}/system/lib{bits}")
        flags = [word for setting in settings for word in ("-E", setting)]
        return [emulator or "qemu-x86_64", "-L", root, *flags, program, *arguments]

    return abi, command


def test_the_agent_lists_the_device_and_carries_out_a_plan(android, echo_plan, tmp_path):
    abi, command = android

    def capture_of(*arguments):
        transcript = listen(start_piped(command(binary_path(AGENT, abi), *arguments)))
        assert transcript.ending == "end", (transcript.detail, transcript.other_output)
        return read(bytes(transcript.capture))

    found = capture_of("devices", "libmissing.so", "libOpenCL.so")
    assert [device.name for device in described_devices(found)] == ["Null device"]
    assert found.under("library/")["libmissing.so"].endswith('library "libmissing.so" not found')

    (tmp_path / "plan").write_bytes(encode(echo_plan))
    ran = capture_of("run", tmp_path / "plan", "libOpenCL.so")
    strategies = ran.blocks[ran.blocks["variant"] < 4]
    assert len(ran.blocks) == len(echo_plan.turns)
    assert not strategies["error"].any()
    assert len(set(strategies["crc"])) > 1
    assert ran.spans["cpu"].sum() > 0


@pytest.mark.parametrize("waits", ["original", "original,callback,poll,predict"])
def test_the_tracer_catches_a_program_that_uses_dlopen(android, native, tmp_path, waits):
    abi, command = android
    native["compile_for"](abi, [driver.HERE / "launcher.c"], program := tmp_path / "launcher")
    settings = {"LD_PRELOAD": binary_path(TRACER, abi), "CLPROBE_CAPTURE": tmp_path}
    environment = {**os.environ, "CLPROBE_STRATEGY": waits}  # qemu's -E would split it
    line = command(program, "libOpenCL.so", "2", "20000", "5", **settings)
    subprocess.run(line, check=True, env=environment, timeout=60)

    result = load(tmp_path)
    assert result.complete
    assert result.device.name == "Null device"
    assert [case.name for case in result.cases] == waits.split(",")
    assert sum(each.calls for each in result.events if each.kind == "kernel") == 2 * 20_000 * 5


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("layout", ["flat", "app"])
def test_a_replaced_wait_reaches_the_driver_and_kernels_have_names(
    android, native, tmp_path, layout, linked
):
    abi, command = android
    [vendor] = tmp_path.glob("root/system/*/libOpenCL.so")
    (folder := tmp_path / "app").mkdir()
    (source := tmp_path / "app.c").write_text(
        "#define LINKED\n" * linked + f'#include "{PROGRAMS / "app.c"}"\n'
    )
    native["compile_for"](abi, [source], app := folder / "libapp.so", [vendor] * linked)
    native["compile_for"](abi, [PROGRAMS / "app_host.c"], host := tmp_path / "host")

    where = layout if layout == "flat" else f"{folder}:{vendor.parent}"
    settings = {"LD_PRELOAD": binary_path(TRACER, abi), "CLPROBE_CAPTURE": tmp_path}
    line = command(host, where, app, "libOpenCL.so", CLPROBE_STRATEGY="callback", **settings)
    assert int(subprocess.check_output(line, timeout=60)) >= 20
    kernels = {each.name: each.calls for each in load(tmp_path).events if each.kind == "kernel"}
    assert kernels == {"nothing": 20 * 5}
