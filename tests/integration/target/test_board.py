"""run, trace, versus and watch over the real adb and adbd."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from clprobe import ClprobeError, load, run, trace, versus
from clprobe.bench.choose import open_board, open_device
from clprobe.cli import devices
from clprobe.commands import run as run_command
from clprobe.commands import watch
from clprobe.errors import IncompleteError, Interrupted
from clprobe.options.run import RunOptions
from clprobe.options.watch import WatchOptions
from clprobe.target.board import Board
from tests import driver
from tests.integration.target.moments import ctrl_c, when
from tests.support import assert_parts_add_up, finding_ids, near, wait_until


@pytest.mark.alone
def test_device_adreno_finds_the_board_and_attributes_as_well_as_here(bench, monkeypatch):
    ledger = bench.folder / "ledger"
    costs = {"enqueue_us": 50, "read_us": 1500, "thread_us": 2000, "device_us": 20_000}
    serial = bench.plug_in_adreno(spin=1, ledger=ledger, **costs)
    monkeypatch.setenv("OCL_ICD_VENDORS", "/nowhere.icd")  # the laptop needs no OpenCL
    result = run(device="adreno", size=8, strategy="blocking", rounds=1, frames=20)
    case = result.cases[0]
    assert (result.device.serial, result.conditions.engine) == (serial, "native")
    assert case.output_verified
    for phase, spent in driver.spent_a_frame(ledger, slice(-28, -8)).items():
        assert getattr(case.cpu_ms, phase) == near(spent), phase
    assert_parts_add_up(case)
    assert "spinning-wait" in finding_ids(result)
    bench.assert_left_clean()


def test_several_boards_and_the_ways_to_pick_one(bench, monkeypatch, capsys):
    def picked(opened):
        with opened as choice:
            return getattr(choice, "target", choice).serial

    serials = [bench.plug_in_adreno(), bench.plug_in(7556)]
    devices.command(as_json=True)
    listed = json.loads(capsys.readouterr().out)
    assert [each["serial"] for each in listed if each["serial"]] == serials
    with pytest.raises(ClprobeError, match="No board has the serial other"):
        run(serial="other")
    with pytest.raises(ClprobeError, match=r"(?s)Several boards.*--serial 127.0.0.1:7556"):
        picked(open_board(None, None))
    assert picked(open_board("adreno", None)) == serials[0]
    assert picked(open_device(None, serials[1], "native")) == serials[1]

    serials.append(bench.plug_in_adreno(7557))
    with pytest.raises(ClprobeError, match=r"(?s)Several boards.*--serial 127.0.0.1:7557"):
        picked(open_device("adreno", None, "native"))
    monkeypatch.setenv("ANDROID_SERIAL", serials[2])
    assert picked(open_device("adreno", None, "native")) == serials[2]
    bench.assert_left_clean()


def test_no_board_and_an_offline_one(bench):
    with pytest.raises(ClprobeError, match="No board is attached"):
        run(device="adreno")
    serial = bench.plug_in()
    bench.daemon.kill()
    wait_until(lambda: b"offline" in subprocess.check_output([bench.adb, "devices"]))
    with pytest.raises(ClprobeError, match=r"offline.*adb reconnect"):
        run(serial=serial)


def test_a_missing_library_and_one_that_will_not_load(bench, monkeypatch):
    serial = bench.plug_in()
    monkeypatch.setenv("CLPROBE_OPENCL_LIBRARY", "/vendor/it's not/libOpenCL.so")
    with pytest.raises(ClprobeError, match=r"(?s)No OpenCL library.*Looked for:.*it's not"):
        run(serial=serial)
    (broken := bench.folder / "libOpenCL.so").write_text("not a library" * 10)
    monkeypatch.setenv("CLPROBE_OPENCL_LIBRARY", str(broken))
    with pytest.raises(ClprobeError, match=r"(?s)does not load.*invalid ELF header"):
        run(serial=serial)
    bench.assert_left_clean()


@pytest.mark.parametrize(("options", "words"), [("ro", "Read-only"), ("size=16k", "No space")])
def test_a_read_only_or_full_folder(bench, options, words):
    mount = f'mount -t tmpfs -o {options} none {bench.board_tmp} && exec "$@"'
    bench.confined = ["unshare", "--mount", "sh", "-c", mount, "sh", *bench.confined]
    with pytest.raises(ClprobeError, match=rf"(?s)CLPROBE_BOARD_FOLDER.*{words}"):
        run(serial=bench.plug_in())


def test_a_driver_crash_names_the_signal_and_the_step(bench):
    serial = bench.plug_in_adreno(fault="crash", fault_at=1)
    with pytest.raises(ClprobeError, match="SIGSEGV in clEnqueueReadBuffer while warming up"):
        run(serial=serial, size=8)
    bench.assert_left_clean()


@pytest.mark.parametrize("mishap", ["cable", "ctrl-c"])
def test_a_pulled_cable_or_ctrl_c_keeps_the_rounds_and_ends_the_agent(bench, mishap):
    options = RunOptions(
        serial=bench.plug_in_adreno(device_us=5000), size=8, strategy="poll", rounds=40, frames=3
    )

    def happen():
        assert bench.processes()
        bench.daemon.kill() if mishap == "cable" else ctrl_c()

    with pytest.raises(IncompleteError if mishap == "cable" else Interrupted) as raised:
        run_command.measure(options, when("in round 3", happen))
    result = raised.value.result
    assert ("connection to 127.0.0.1:7555 was lost" in str(raised.value)) == (mishap == "cable")
    assert not result.complete
    assert 0 < len(result.cases[0].rounds) < 40
    bench.assert_left_clean()


def test_trace_on_a_board_with_spaces_and_quotes_everywhere(bench, client, monkeypatch, capfd):
    serial = bench.plug_in_adreno(device_us=2000)
    (folder := bench.board_tmp / """it's a "folder" $HOME""").mkdir()
    monkeypatch.setenv("CLPROBE_BOARD_FOLDER", str(folder))
    (program := bench.folder / "my 'client'; true").symlink_to(client)
    command = [program, "frames=80", "exit=3", "$(touch oops) *"]
    result = trace(command, serial=serial, strategy="original,callback")
    assert (result.exit_code, result.complete) == (3, True)
    assert capfd.readouterr().out.startswith("sum ")
    assert result.cases[1].cures["callback"].acted
    assert "Adreno" in result.device.name
    assert not any(folder.iterdir())


def test_a_pulled_cable_ends_a_traced_program_and_keeps_its_capture(bench, client):
    serial = bench.plug_in_adreno(device_us=5000)
    said = bench.folder / "said"
    script = f"exec {client} frames=99999 announce=9 {bench.board_tmp} > {said}"
    with ThreadPoolExecutor() as pool:
        tracing = pool.submit(trace, ["sh", "-c", script], serial=serial)
        wait_until(lambda: said.exists() and said.read_text())
        bench.daemon.kill()
    assert "adb pull" in str(tracing.exception())
    wait_until(lambda: not bench.processes())
    assert load(next(bench.board_tmp.glob("*/capture"))).cases[0].frames >= 4


@pytest.mark.parametrize("script", ['"$@"; sleep 60', 'setsid "$@" > /dev/null 2>&1 &', '"$@" &'])
def test_seconds_on_a_board_ends_the_service_wherever_it_went(bench, client, capfd, script):
    serial = bench.plug_in_adreno(device_us=5000)
    service = [client, "frames=99999999", bench.board_tmp]
    command = ["sh", "-c", f"echo warning >&2; {script}", "sh", *service]
    result = trace(command, serial=serial, seconds=0.2)
    assert capfd.readouterr().err == "warning\n"
    assert (result.exit_code, result.complete) == (0, True)
    assert result.cases[0].frames * result.cases[0].period_ms > 150
    assert result.conditions.flags == ["--serial", serial, "--seconds", "0.2"]
    bench.assert_left_clean()


def test_versus_on_a_board_finds_a_planted_difference(bench, client):
    serial = bench.plug_in_adreno(device_us=2000)
    commands = [f"KNOWN_ENQUEUE_US={cost} {client}" for cost in (400, 100)]
    result = versus(commands, name=["old", "new"], serial=serial, rounds=2)
    assert result.cases[1].vs_baseline.cpu_ratio < 1
    assert result.cases[0].cpu_ms.enqueue - result.cases[1].cpu_ms.enqueue == near(3)
    bench.assert_left_clean()


def test_watch_on_a_board(bench):
    serial = bench.plug_in()
    options = WatchOptions(str(bench.daemon.pid), serial=serial, seconds=0.2)
    result = watch.measure(options, show_live=lambda so_far: None)
    assert "adbd" in [thread.name for thread in result.cases[0].threads]
    bench.assert_left_clean()


def test_without_a_chosen_folder_a_linux_board_s_own_is_used(bench, monkeypatch):
    monkeypatch.delenv("CLPROBE_BOARD_FOLDER")
    board = Board(bench.plug_in())
    path = Path(board.put("note", b"text"))
    assert path.read_bytes() == b"text"
    assert path.parent.stat().st_mode & 0o777 == 0o700
    board.close()
    assert not path.parent.exists()
