"""Opt-in, like test_bionic.py: the stack sampler and the ioctl hook under Android's C library."""

import subprocess

import pytest

from clprobe import load
from clprobe.target.binaries import TRACER, binary_path
from tests.integration.inside import HERE, PLANTED_STACK, calls_by_request, share_of
from tests.integration.native.test_bionic import android, pytestmark  # noqa: F401


def test_ioctls_and_callers(android, native, tmp_path):  # noqa: F811
    abi, command = android
    native["compile_for"](abi, [HERE / "pipe_reader.c"], reader := tmp_path / "libreader.so")

    # As the NDK would: with symbols, and on 32-bit Arm as Thumb code.
    thumb = ["-mthumb"] * (abi == "android-armv7")
    planted = native["Product"]("planted", [HERE / "planted.c"], thumb, linker_flags=[])
    program = native["make"](abi, planted, tmp_path)

    preload = f"{binary_path(TRACER, abi)}:{reader}"
    settings = {"LD_PRELOAD": preload, "CLPROBE_CAPTURE": tmp_path, "CLPROBE_STACKS": 1}
    subprocess.run(command(program, "libOpenCL.so", "120", **settings), check=True, timeout=60)

    result = load(tmp_path)
    case = result.cases[0]
    assert calls_by_request(case) == pytest.approx({"0x0949": 1, "0x7701": 1, "0x541b": 1}, 0.02)
    assert (case.libraries[0].name, case.threads[0].library) == ("planted", "planted")
    assert share_of(result.stacks, "planted", *PLANTED_STACK) > 0.5
