"""Opt-in (see bionic.py): the native engine's agent, and the tracer in a program."""

import os
import subprocess

import pytest

from clprobe import load
from clprobe.bench.engines.protocol import listen
from clprobe.formats.capture.devices import described_devices
from clprobe.formats.capture.read import read
from clprobe.plan.encode import encode
from clprobe.target.binaries import AGENT, TRACER, binary_path
from clprobe.target.target import start_piped
from tests import driver
from tests.integration.inside import HERE as INSIDE
from tests.integration.inside import PLANTED_STACK, calls_by_request, share_of
from tests.integration.native.bionic import OPT_IN
from tests.integration.native.preloading import PROGRAMS

pytestmark = OPT_IN


def launches(folder):
    return {each.name: each.calls for each in load(folder).events if each.kind == "kernel"}


def test_the_agent_lists_the_device_and_carries_out_a_plan(android, echo_plan, tmp_path):
    def capture_of(*arguments):
        command = android.command(binary_path(AGENT, android.abi), *arguments)
        transcript = listen(start_piped(command))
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
def test_the_tracer_catches_a_program_that_uses_dlopen(android, tmp_path, waits):
    program = android.build(driver.HERE / "launcher.c", tmp_path / "launcher")
    settings = {"LD_PRELOAD": binary_path(TRACER, android.abi), "CLPROBE_CAPTURE": tmp_path}
    environment = {**os.environ, "CLPROBE_STRATEGY": waits}  # qemu's -E would split it
    line = android.command(program, "libOpenCL.so", "2", "20000", "5", **settings)
    subprocess.run(line, check=True, env=environment, timeout=60)

    result = load(tmp_path)
    assert result.complete
    assert result.device.name == "Null device"
    assert [case.name for case in result.cases] == waits.split(",")
    assert sum(each.calls for each in result.events if each.kind == "kernel") == 2 * 20_000 * 5


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("layout", ["flat", "app"])
def test_a_replaced_wait_reaches_the_driver_and_kernels_have_names(
    android, tmp_path, layout, linked
):
    vendor = android.libraries("system") / "libOpenCL.so"
    app, flags = tmp_path / "app" / "libapp.so", ["-DLINKED"] * linked
    android.build(PROGRAMS / "app.c", app, *flags, libraries=[vendor] * linked)
    host = android.build(PROGRAMS / "app_host.c", tmp_path / "host")

    steps = [f"vendor={vendor.parent}", f"app={app.parent}"] * (layout == "app")
    steps += [f"load={app}", "run=libOpenCL.so"]
    settings = {"LD_PRELOAD": binary_path(TRACER, android.abi), "CLPROBE_CAPTURE": tmp_path}
    assert int(android.run(host, *steps, CLPROBE_STRATEGY="callback", **settings).stdout) >= 20
    assert launches(tmp_path) == {"nothing": 20 * 5}


VENDOR_SECTION = """
dir.vendor = {root}/vendor/bin
[vendor]
namespace.default.isolated = true
namespace.default.search.paths = {libraries}
namespace.default.permitted.paths = {root}/vendor
"""


def test_a_vendor_s_program_starts_once_our_folder_is_on_its_path(android, tmp_path):
    if not android.has_linked_namespaces:
        pytest.skip("needs Android 8 or later")
    (etc := android.root / "system" / "etc").mkdir(exist_ok=True)
    section = VENDOR_SECTION.format(root=android.root, libraries=android.libraries("system"))
    (etc / "ld.config.txt").write_text(section)
    program = android.build(driver.HERE / "launcher.c", android.root / "vendor/bin/service")
    ours = [binary_path(name, android.abi) for name in (TRACER, "libclprobe-exec.so")]
    settings = {"LD_PRELOAD": ":".join(map(str, ours)), "CLPROBE_CAPTURE": tmp_path}
    command = program, "libOpenCL.so", "1", "20", "5"

    refused = android.run(*command, check=False, LD_LIBRARY_PATH="", **settings)
    assert "is not accessible for the namespace" in refused.stderr
    android.run(*command, LD_LIBRARY_PATH=ours[0].parent, **settings)
    assert launches(tmp_path) == {"nothing": 20 * 5}


def test_ioctls_and_callers(android, tmp_path):
    reader = android.build(INSIDE / "pipe_reader.c", tmp_path / "libreader.so")
    thumb = ["-mthumb"] * (android.abi == "android-armv7")  # as the NDK would
    program = android.build(INSIDE / "planted.c", tmp_path / "planted", *thumb)
    preload = f"{binary_path(TRACER, android.abi)}:{reader}"
    settings = {"LD_PRELOAD": preload, "CLPROBE_CAPTURE": tmp_path, "CLPROBE_STACKS": 1}
    android.run(program, "libOpenCL.so", "120", **settings)

    result = load(tmp_path)
    case = result.cases[0]
    assert calls_by_request(case) == pytest.approx({"0x0949": 1, "0x7701": 1, "0x541b": 1}, 0.02)
    assert (case.libraries[0].name, case.threads[0].library) == ("planted", "planted")
    assert share_of(result.stacks, "planted", *PLANTED_STACK) > 0.5
