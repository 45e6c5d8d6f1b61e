"""run, trace, versus and watch over the real adb and adbd."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from clprobe import ClprobeError, load, run, trace, versus
from tests import driver
from tests.support import assert_parts_add_up, clprobe, finding_ids, interrupt_at, near, wait_until

LONG_RUN = "run --device=adreno --size=8 --strategy=poll --rounds=40 --frames=3 -o out.json".split()  # noqa: SIM905


@pytest.mark.parametrize("spin", [0, 1], ids=["sleeping", "spinning"])
@pytest.mark.alone
def test_device_adreno_finds_the_board_and_attributes_as_well_as_here(bench, monkeypatch, spin):
    ledger = bench.folder / "ledger"
    costs = {"enqueue_us": 50, "read_us": 1500, "thread_us": 2000, "device_us": 20_000}
    serial = bench.plug_in_adreno(spin=spin, ledger=ledger, **costs)
    monkeypatch.setenv("OCL_ICD_VENDORS", "/nowhere.icd")  # the laptop needs no OpenCL
    done = clprobe(
        "run", "--device=adreno", "--size=8", "--strategy=blocking", "--rounds=1", "--frames=20",
        "-o", "out.json",
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    result = load("out.json")
    case = result.cases[0]
    assert (result.device.serial, result.conditions.engine) == (serial, "native")
    assert case.output_verified
    for phase, spent in driver.spent_a_frame(ledger, slice(-28, -8)).items():
        assert getattr(case.cpu_ms, phase) == near(spent), phase
    assert_parts_add_up(case)
    assert ("spinning-wait" in finding_ids(result)) == bool(spin)
    bench.assert_left_clean()


def test_several_boards_and_the_ways_to_pick_one(bench, monkeypatch):
    serials = [bench.plug_in_adreno(port) for port in (7555, 7556)]
    listed = json.loads(clprobe("devices", "--json").stdout)
    assert [each["serial"] for each in listed if each["serial"]] == serials
    with pytest.raises(ClprobeError, match=r"(?s)Several boards.*--serial 127.0.0.1:7556"):
        run(device="adreno")
    with pytest.raises(ClprobeError, match="No board has the serial other"):
        run(serial="other")
    quick = {"size": 8, "strategy": "finish", "rounds": 1, "frames": 1}
    assert run(serial=serials[0], **quick).device.serial == serials[0]
    monkeypatch.setenv("ANDROID_SERIAL", serials[1])
    assert run(device="adreno", **quick).device.serial == serials[1]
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
    bench.plug_in_adreno(fault="crash", fault_at=1)
    with pytest.raises(ClprobeError, match="SIGSEGV in clEnqueueReadBuffer while warming up"):
        run(device="adreno", size=8)
    bench.assert_left_clean()


@pytest.mark.parametrize("mishap", ["cable", "ctrl-c"])
def test_a_pulled_cable_or_ctrl_c_keeps_the_rounds_and_ends_the_agent(bench, mishap):
    bench.plug_in_adreno(device_us=20_000)

    def happen(process):
        assert bench.processes()
        bench.daemon.kill() if mishap == "cable" else os.killpg(process.pid, signal.SIGINT)

    code, output = interrupt_at(LONG_RUN, "Measuring", happen)
    result = load("out.json")
    assert code == (1 if mishap == "cable" else 130)
    assert ("connection to 127.0.0.1:7555 was lost" in output) == (mishap == "cable")
    assert not result.complete
    assert 0 < len(result.cases[0].rounds) < 40
    bench.assert_left_clean()


@pytest.mark.alone
def test_trace_on_a_board_with_spaces_and_quotes_everywhere(bench, client, monkeypatch, capfd):
    bench.plug_in_adreno(spin=1, device_us=10_000)
    (folder := bench.board_tmp / """it's a "folder" $HOME""").mkdir()
    monkeypatch.setenv("CLPROBE_BOARD_FOLDER", str(folder))
    (program := bench.folder / "my 'client'; true").symlink_to(client)
    command = [program, "frames=50", "exit=3", "$(touch oops) *"]
    result = trace(command, device="adreno", strategy="original,callback")
    assert (result.exit_code, result.complete) == (3, True)
    assert capfd.readouterr().out.startswith("sum ")
    assert result.cases[1].vs_baseline.verdict == "lower"
    assert "Adreno" in result.device.name
    assert not any(folder.iterdir())


@pytest.mark.parametrize("mishap", ["cable", "ctrl-c"])
def test_a_trace_that_is_cut_off_ends_its_program_and_keeps_its_capture(bench, client, mishap):
    serial = bench.plug_in_adreno(device_us=5000)
    marker = str(bench.board_tmp)
    flags = [
        "trace",
        "--serial",
        serial,
        "-o",
        "out.json",
        client,
        "frames=99999",
        "announce=9",
        marker,
    ]

    def happen(process):
        bench.daemon.kill() if mishap == "cable" else os.killpg(process.pid, signal.SIGINT)

    code, output = interrupt_at(flags, "running", happen)
    wait_until(lambda: not bench.processes())
    if mishap == "cable":
        assert (code, "adb pull" in output) == (1, True)
        result = load(next(bench.board_tmp.glob("*/capture")))
    else:
        assert code == 130
        result = load("out.json")
        bench.assert_left_clean()
    assert not result.complete
    assert result.cases[0].frames >= 4


@pytest.mark.parametrize("script", ['"$@"; sleep 60', 'setsid "$@" > /dev/null 2>&1 &', '"$@" &'])
def test_seconds_on_a_board_ends_the_service_wherever_it_went(bench, client, capfd, script):
    serial = bench.plug_in_adreno(device_us=5000)
    service = [client, "frames=99999999", bench.board_tmp]
    command = ["sh", "-c", f"echo warning >&2; {script}", "sh", *service]
    result = trace(command, serial=serial, seconds=0.5)
    assert capfd.readouterr().err == "warning\n"
    assert (result.exit_code, result.complete) == (0, True)
    assert result.cases[0].frames * result.cases[0].period_ms > 400
    assert result.conditions.flags == ["--serial", serial, "--seconds", "0.5"]
    bench.assert_left_clean()


@pytest.mark.alone
def test_versus_on_a_board_finds_a_planted_difference(bench, client):
    serial = bench.plug_in_adreno(device_us=2000)
    commands = [f"KNOWN_ENQUEUE_US={cost} {client}" for cost in (400, 100)]
    result = versus(commands, name=["old", "new"], serial=serial, rounds=4)
    assert result.recommended == "new"
    assert result.cases[0].cpu_ms.enqueue - result.cases[1].cpu_ms.enqueue == near(3)
    bench.assert_left_clean()


def test_watch_on_a_board(bench):
    serial = bench.plug_in()
    done = clprobe("watch", "--serial", serial, "--seconds=0.5", "-o", "out.json", bench.daemon.pid)
    assert done.returncode == 0
    assert "adbd" in [thread.name for thread in load("out.json").cases[0].threads]
    bench.assert_left_clean()


def test_without_a_chosen_folder_a_linux_board_s_own_is_used(bench, monkeypatch):
    from clprobe.target.board import Board

    monkeypatch.delenv("CLPROBE_BOARD_FOLDER")
    board = Board(bench.plug_in())
    path = Path(board.put("note", b"text"))
    assert path.read_bytes() == b"text"
    assert path.parent.stat().st_mode & 0o777 == 0o700
    board.close()
    assert not path.parent.exists()
