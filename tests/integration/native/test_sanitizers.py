"""The agent and the tracer under AddressSanitizer, UBSan and ThreadSanitizer."""

import os
import struct
import subprocess
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clprobe
from clprobe.bench.engines.protocol import listen
from clprobe.plan.encode import encode
from clprobe.target.local import Local
from clprobe.target.target import start_piped
from tests import driver
from tests.integration.native.preloading import EVERY_CURE, PROGRAMS, run

pytestmark = [pytest.mark.untimed, pytest.mark.usefixtures("c_folder")]  # skips without a compiler

ADDRESS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
CHECKED = ["-DCHECK_LOCKS", "-g1", "-O0"]
EVERY_WAIT = "original,callback,poll,predict"
THREAD = ["-fsanitize=thread"]
# PoCL and LLVM keep their memory to the end, and our own handler would hide a sanitizer's report.
OPTIONS = {"ASAN_OPTIONS": "detect_leaks=0:allow_user_segv_handler=0:use_sigaltstack=0"}


def compile_part(native, part, output, flags):
    """Optimising takes thrice as long, and only the hooks on the linker need it, for tail calls."""
    with driver.to_make(output) as is_missing:
        if is_missing:
            files, objects = native["sources"](part), []
            compiler = ["cc", *native["FLAGS"], *CHECKED, *flags]
            for file in [each for each in files if "TAIL_CALL" in each.read_text()]:
                files.remove(file)
                objects.append(f"{output}-{file.stem}.o")
                subprocess.run([*compiler, "-O2", "-c", file, "-o", objects[-1]], check=True)
            subprocess.run([*compiler, *files, *objects, "-o", output], check=True)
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


@settings(max_examples=25)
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


def checked_library(native, folder, flags, runtime):
    """Returns a function that runs a program with the library, and gives what it printed."""
    tracer = compile_part(
        native, "tracer", folder / f"{runtime}-tracer.so", [*flags, *driver.SHARED]
    )
    library = subprocess.check_output(["cc", f"-print-file-name={runtime}.so"], text=True).strip()
    # One must come first. The other must set up each new thread before our wrapper runs on it.
    both = f"{library}:{tracer}" if runtime == "libasan" else f"{tracer}:{library}"

    def preloaded(strategy, *command, **settings):
        # Sanitizers cannot lay out their memory under the widest address randomisation.
        line = ["setarch", "-R", "env", f"LD_PRELOAD={both}", *command]
        done = run(*line, CLPROBE_STRATEGY=strategy, **OPTIONS, **settings)
        assert done.stderr == ""
        return done.stdout

    return preloaded


@pytest.fixture(scope="module")
def under_address(native, c_folder):
    return checked_library(native, c_folder, ADDRESS, "libasan")


@pytest.fixture(scope="module")
def under_thread(native, c_folder):
    return checked_library(native, c_folder, THREAD, "libtsan")


def launches_in(folder):
    return sum(each.calls for each in clprobe.load(folder).events if each.kind == "kernel")


def test_recording_is_clean_under_address(under_address, known, client, launcher, tmp_path):
    known(extensions=1)
    for command in [
        [client, "frames=30", "threads=2", "fork=1", "wait=map"],
        [client, "frames=30", "wait=poll", "handover=1"],
        [client, "frames=30", "wait=finish", "replay=qcom"],
        [client, "frames=30", "wait=event", "replay=khr"],
        [*launcher, "320", "1", "90"],
        [*launcher, "2", "1", "9000"],
    ]:
        under_address(EVERY_WAIT, *command, CLPROBE_CAPTURE=str(tmp_path))
    assert launches_in(tmp_path) == 1500 + 320 * 90 + 2 * 9000


@pytest.mark.parametrize("extension", ["qcom", "khr"])
def test_the_cures_are_clean_under_address(
    under_address, known, random_program, tmp_path, extension
):
    known(recording=extension, throttle=1)
    command = random_program, *range(100, 104)
    expected = run(*command).stdout
    for strategy in "replay", EVERY_CURE, EVERY_WAIT:  # in production
        assert under_address(strategy, *command) == expected
    settings = {"CLPROBE_CAPTURE": str(tmp_path), "CLPROBE_DEVICE_TIMES": "1"}
    assert under_address("original,poll+args", *command, **settings) == expected


def test_recording_is_clean_under_thread(under_thread, tmp_path):
    parts = [driver.build(name, tmp_path, *THREAD) for name in ("launcher", "libnull.so")]
    under_thread(EVERY_WAIT, *parts, 320, 10, 5)
    under_thread(EVERY_WAIT, *parts, 320, 15, 5, CLPROBE_CAPTURE=str(tmp_path))
    assert launches_in(tmp_path) == 320 * 15 * 5


@pytest.mark.parametrize("extension", ["qcom", "khr"])
def test_the_cures_are_clean_under_thread(under_thread, known, tmp_path, extension):
    known(recording=extension)
    command = driver.build(PROGRAMS / "random_program.c", tmp_path, *THREAD), *range(200, 204)
    only_ours = {"TSAN_OPTIONS": "ignore_noninstrumented_modules=1:detect_deadlocks=1"}
    expected = under_thread("original", *command, **only_ours)
    assert under_thread(EVERY_CURE, *command, **only_ours) == expected
    turns = f"replay,{EVERY_CURE},predict"
    assert under_thread(turns, *command, CLPROBE_CAPTURE=str(tmp_path), **only_ours) == expected
