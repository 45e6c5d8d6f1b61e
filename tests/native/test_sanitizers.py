"""The agent and the tracer under AddressSanitizer, UBSan and ThreadSanitizer."""

import os
import struct
import subprocess
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clprobe
from clprobe.engine.protocol import listen
from clprobe.plan.encode import encode
from clprobe.target.local import Local
from clprobe.target.target import start_piped
from tests import driver

pytestmark = pytest.mark.usefixtures("c_folder")  # skips without a compiler

ADDRESS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
THREAD = ["-fsanitize=thread"]
# PoCL and LLVM keep their memory to the end, and our own handler would hide a sanitizer's report.
OPTIONS = {"ASAN_OPTIONS": "detect_leaks=0:allow_user_segv_handler=0:use_sigaltstack=0"}


def compile_part(native, part, output, flags):
    command = ["cc", *native["FLAGS"], "-g", *flags, *native["sources"](part), "-o", output]
    subprocess.run(command, check=True)
    return str(output)


@pytest.fixture(scope="module")
def agent(native, c_folder):
    return compile_part(native, "agent", c_folder / "checked-agent", ADDRESS)


@pytest.mark.parametrize("qualcomm", [0, 1])
def test_the_agent_is_clean_through_every_kind_of_step(agent, known, monkeypatch, qualcomm):
    known(extensions=qualcomm)
    monkeypatch.setattr(Local, "install", lambda self, binary: agent)
    monkeypatch.setattr(Local, "wheel_environment", lambda self: {})  # ASan must load first
    monkeypatch.setenv("ASAN_OPTIONS", OPTIONS["ASAN_OPTIONS"])
    names = "blocking+pipeline,finish+map,callback+replay,poll+flush=9,predict+map+pipeline"
    result = clprobe.run(engine="native", size=8, strategy=names, rounds=2, frames=2, cpus="0")
    assert [case.output_verified for case in result.cases] == [True] * 5


def ending(agent, folder, data):
    """Without a library, a plan that is accepted ends in an OpenCL error."""
    (folder / "plan").write_bytes(data)
    transcript = listen(start_piped([agent, "run", folder / "plan"], {**os.environ, **OPTIONS}))
    assert not transcript.other_output
    return transcript.ending


def with_crc(body):
    return body + struct.pack("<I", zlib.crc32(body))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_a_cut_or_corrupt_plan_is_refused(agent, echo_plan, c_folder, data):
    whole = encode(echo_plan)
    at = data.draw(st.integers(0, len(whole) - 1))
    flipped = bytearray(whole)
    flipped[at] ^= data.draw(st.integers(1, 255))
    assert ending(agent, c_folder, whole[:at]) == "plan"
    assert ending(agent, c_folder, flipped) == "plan"

    # Behind a correct checksum, the reader's own checks must hold.
    body, word = whole[:-4], min(at // 4 * 4, len(whole) - 8)
    assert ending(agent, c_folder, with_crc(body[:word])) == "plan"
    number = data.draw(st.sampled_from([0, 1, 99, 2**30, 2**31, 2**32 - 1]))
    forged = body[:word] + struct.pack("<I", number) + body[word + 4 :]
    assert ending(agent, c_folder, with_crc(forged)) in ("plan", "opencl")


def test_the_whole_plan_is_accepted(agent, echo_plan, c_folder):
    assert ending(agent, c_folder, encode(echo_plan)) == "opencl"


def run_traced(native, folder, flags, runtime, command):
    tracer = compile_part(native, "tracer", folder / "tracer.so", [*flags, *driver.SHARED])
    library = subprocess.check_output(["cc", f"-print-file-name={runtime}"], text=True).strip()
    settings = [f"LD_PRELOAD={library}:{tracer}", f"CLPROBE_CAPTURE={folder}"]
    # Sanitizers cannot lay out their memory under the widest address randomisation.
    line = ["setarch", "-R", "env", *settings, "CLPROBE_WAIT=original,callback,poll,predict"]
    for arguments in command:
        done = subprocess.run(
            [*line, *arguments], env={**os.environ, **OPTIONS}, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
    return sum(each.calls for each in clprobe.load(folder).events if each.kind == "kernel")


def test_the_tracer_is_clean_under_address_and_undefined(native, known, client, launcher, tmp_path):
    known(extensions=1)
    commands = [
        [client, "frames=30", "threads=2", "fork=1", "wait=map"],
        [client, "frames=30", "wait=poll", "handover=1"],
        [client, "frames=30", "wait=finish", "replay=qcom"],
        [client, "frames=30", "wait=event", "replay=khr"],
        [*launcher, "320", "1", "9000"],
    ]
    assert run_traced(native, tmp_path, ADDRESS, "libasan.so", commands) == 920 + 320 * 9000


def test_the_tracer_is_clean_under_thread(native, tmp_path):
    # On the null driver, since the sanitizer cannot see into PoCL's own locking.
    parts = [driver.build(name, tmp_path, *THREAD) for name in ("launcher", "libnull.so")]
    assert (
        run_traced(native, tmp_path, THREAD, "libtsan.so", [[*parts, "320", "30", "5"]]) == 48_000
    )
