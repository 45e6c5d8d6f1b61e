"""trace --app, from the command to the clean phone, over the real adb and adbd."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from clprobe import ClprobeError, load, trace
from clprobe.cli.command_line import build_app
from clprobe.commands.trace import measure
from clprobe.errors import IncompleteError, UsageError
from clprobe.findings import commands, trust
from clprobe.options.trace import TraceOptions
from clprobe.record import app_agent, in_app, timer
from tests import driver
from tests.integration.target.moments import ctrl_c, when
from tests.integration.target.phone import PACKAGE, Phone
from tests.support import ROOT, finding_ids, interrupt_at, wait_until

FRAMES_ARE_COMING = "Frames are coming"


@pytest.fixture
def phone(bench, monkeypatch):
    monkeypatch.setattr(in_app, "_ASK_EVERY_SECONDS", 0.1)
    monkeypatch.setattr(in_app, "_ASK_SELDOM_SECONDS", 0.1)
    yield (phone := Phone(bench))
    phone.close()


@pytest.fixture
def model(phone):
    """A model of 12 kernels, run for ever at 100 frames a second."""
    return phone.library(ROOT / "tests/integration/record/programs/service.c"), 0, 10_000


def test_ctrl_c_ends_the_trace_of_a_car_s_app_with_a_result_that_check_accepts(phone, model):
    phone.install(*model, user=10)
    (theirs := phone.data / "code_cache/startup_agents/studio-agent.so").parent.mkdir()
    theirs.write_text("another tool's")
    serial = phone.plug_in()
    code, output = interrupt_at(
        ["trace", "--app", PACKAGE, "-o", "out.json"],
        FRAMES_ARE_COMING,
        lambda one: os.killpg(one.pid, signal.SIGINT),
    )
    result = load("out.json")
    assert (code, result.complete, result.cases[0].kernels_per_frame) == (0, True, 12)
    assert f"Started {PACKAGE} as user 10" in output
    assert (result.workload.name, result.conditions.abi) == (PACKAGE, "android-arm64")
    again = f"clprobe trace --app {PACKAGE} --serial {serial} --stacks"
    assert sorted(commands.sample_stacks(result).split()) == sorted(again.split())
    assert CliRunner().invoke(build_app(), "check out.json --max-load=100").exit_code == 0
    phone.assert_left_clean(
        "code_cache/startup_agents", "code_cache/startup_agents/studio-agent.so"
    )
    assert theirs.read_text() == "another tool's"


def test_on_android_8_1_a_32_bit_app_is_restarted_and_strategies_take_turns(phone, model):
    phone.install(*model, api=27, abi="android-armv7", user=11, current_user=0)
    phone.plug_in(enqueue_us=50, user_us=300, ioctls=1, recording="qcom")
    phone.shell(f"am start --user 11 -n {PACKAGE}/.Main")
    wait_until(phone.running)
    result = trace(app=PACKAGE, user=11, strategy="original,replay", seconds=0.8, stacks=True)
    original, replay = result.cases
    assert (result.complete, result.conditions.abi) == (True, "android-armv7")
    assert replay.cures["replay"].acted
    assert replay.cpu_ms.enqueue < original.cpu_ms.enqueue / 2
    assert any(stack.endswith("known_user_work (libknown.so)") for stack in result.stacks)
    phone.assert_left_clean()


def test_from_android_11_a_process_that_was_not_launched_is_traced_too(phone, model, monkeypatch):
    phone.install(activity="", worker=" ".join(map(str, model)))
    phone.plug_in()
    progress = when(
        "Start it yourself", lambda: phone.shell(f"am start --user 0 -n {PACKAGE}/.Hidden")
    )
    result = measure(TraceOptions(app=PACKAGE, seconds=0.2), progress)
    assert (result.complete, result.cases[0].kernels_per_frame) == (True, 12)
    phone.assert_left_clean()


def test_an_app_that_is_closed_gives_a_whole_result_and_one_that_crashes_does_not(phone, model):
    phone.install(*model)
    phone.plug_in()
    close = when(FRAMES_ARE_COMING, lambda: phone.shell(f"am force-stop --user 0 {PACKAGE}"))
    assert not trust.doubts(measure(TraceOptions(app=PACKAGE), close))

    phone.install(worker=f"{phone.library(driver.HERE / 'client.c')} frames=3 signal=11")
    result = trace(app=PACKAGE)
    assert (result.complete, result.exit_code) == (False, 128 + signal.SIGSEGV)
    assert "The app crashed: Fatal signal 11 (SIGSEGV)." in result.notes

    def crash_behind_a_dialog():
        (phone.folder / f"crash-{phone.running()[0]}").write_text("FATAL EXCEPTION: main")
        ctrl_c()

    phone.install(*model)
    result = measure(TraceOptions(app=PACKAGE), when(FRAMES_ARE_COMING, crash_behind_a_dialog))
    assert (result.complete, result.exit_code) == (False, 1)
    phone.assert_left_clean()


def test_each_refusal_says_what_to_do_and_leaves_nothing(phone, monkeypatch):
    def refusal(app=PACKAGE, user=None, **state):
        phone.install(**state)
        with pytest.raises(ClprobeError) as raised:
            trace(app=app, user=user)
        phone.assert_left_clean()
        return str(raised.value)

    monkeypatch.setattr(in_app, "ATTACH_SECONDS", 0.1)
    phone.install()
    phone.plug_in()
    assert re.search("not debuggable.*Install a debug build", refusal(debuggable=""))
    assert f"no app com.example. Did you mean {PACKAGE}?" in refusal("com.example")
    assert re.search("Android 8.0.0, which is too old.*clprobe watch", refusal(api=26))
    assert re.search("no data for user 10.*pm list users", refusal(user=10))
    assert re.search("exported activity.*does not exist", refusal(f"{PACKAGE}/.Other"))
    assert re.search("never attached.*--wrap-sh", refusal(forbids_agents="yes"))
    monkeypatch.setattr(in_app, "ATTACH_SECONDS", 15)
    assert re.search("could not load the tracer.*ELF header", refusal(tracer=__file__))


def test_a_board_without_android_has_no_apps(bench):
    bench.plug_in()
    with pytest.raises(UsageError, match="--app needs Android"):
        trace(app=PACKAGE)


def test_an_app_that_never_calls_opencl_may_have_fallen_back(phone, monkeypatch):
    monkeypatch.setattr(timer, "PATIENCE_SECONDS", 0.5)
    phone.install()
    phone.plug_in()
    words = "never called OpenCL.*fallen back to OpenGL;.*uses-native-library"
    with pytest.raises(IncompleteError, match=words) as raised:
        trace(app=PACKAGE, seconds=5)
    assert "no-opencl-calls" in finding_ids(raised.value.result)
    phone.assert_left_clean()


def test_ctrl_c_before_the_app_is_up_leaves_nothing(phone, model):
    phone.install(*model)
    phone.plug_in()
    with pytest.raises(KeyboardInterrupt):
        measure(TraceOptions(app=PACKAGE), when("Started", ctrl_c))
    phone.assert_left_clean()


def test_a_pulled_cable_leaves_only_the_capture_and_the_message_fetches_it(phone, model):
    phone.install(*model)
    phone.plug_in()
    with pytest.raises(ClprobeError, match=r"connection to .* was lost") as raised:
        measure(TraceOptions(app=PACKAGE), when(FRAMES_ARE_COMING, phone.bench.daemon.kill))
    wait_until(lambda: not phone.running() and len(phone.files()) == 3)

    fetch, report, remove = str(raised.value).splitlines()[-3:]
    serial = phone.serial, phone.plug_in(7556)
    for command in fetch, remove:
        command = command.replace("adb", str(phone.bench.adb), 1).replace(*serial)
        subprocess.run(command, shell=True, check=True)
    result = load(report.split()[-1])
    assert not trust.doubts(result)
    assert f"--app {PACKAGE}" in commands.sample_stacks(result)
    phone.assert_left_clean()


def test_what_a_board_could_not_clear_away_expires_and_does_nothing(phone, model, monkeypatch):
    def cut_the_power():
        next(phone.bench.board_tmp.glob("*/on-hang-up")).unlink()
        phone.bench.daemon.kill()
        phone.close()

    monkeypatch.setattr(app_agent, "_LEASE_SECONDS", 2)
    phone.install(*model)
    phone.plug_in()
    with pytest.raises(ClprobeError, match="was lost"):
        measure(TraceOptions(app=PACKAGE), when(FRAMES_ARE_COMING, cut_the_power))
    left = phone.files()
    assert "code_cache/startup_agents/libclprobe-attach.so" in left
    expiry = re.search(r"EXPIRES=(\d+)", (phone.data / "code_cache/clprobe/settings").read_text())
    wait_until(lambda: time.time() > int(expiry[1]))

    serial = phone.plug_in(7556)
    phone.shell(f"am start --user 0 -n {PACKAGE}/.Main")
    wait_until(phone.running)
    [pid] = phone.running()
    maps = Path(f"/proc/{pid}/maps")
    wait_until(lambda: "libknown.so" in maps.read_text())
    assert ("libagent.so" in maps.read_text(), "libclprobe.so" in maps.read_text()) == (True, False)
    assert phone.files() == left

    monkeypatch.setattr(app_agent, "_LEASE_SECONDS", 120)
    assert trace(app=PACKAGE, serial=serial, seconds=0.1).complete
    assert [name for name in phone.files() if "/capture-" not in name] == ["code_cache/clprobe"]
