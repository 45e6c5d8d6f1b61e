"""Programs that never end, children that outlive their command, and Ctrl-C."""

import os
import re
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

from clprobe import ClprobeError, load, trace
from clprobe.commands.trace import measure
from clprobe.options.trace import TraceOptions
from clprobe.record import starts, supervisor, timer
from tests.integration.target.moments import ctrl_c, when
from tests.support import finding_ids, interrupt_at, wait_until

DEAF = 'trap "" INT TERM; exec "$@"'


@pytest.fixture
def service(known, compiled):
    known(device_us=5000, name="Test GPU")
    return compiled(Path(__file__).parent / "programs" / "service.c")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(supervisor, "GRACE_SECONDS", 1)
    monkeypatch.setattr(supervisor, "_HINT_AFTER_SECONDS", 0.1)


def left_running():
    """Whatever a test starts inherits its folder."""
    here = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(Path.cwd())]
    return [each for each in here if each.pid != os.getpid()]


def measured_seconds(result):
    return sum(case.frames * case.period_ms for case in result.cases) / 1000


@pytest.mark.parametrize("script", ['exec "$@"', 'sleep 0.3; "$@"; sleep 60', DEAF])
def test_seconds_measures_that_long_after_start_up_and_ends_everything(service, impatient, script):
    result = trace(["sh", "-c", script, "sh", service], seconds=0.4)
    assert (result.exit_code, result.complete) == (0, True)
    assert 0.35 < measured_seconds(result) < 1.3  # which leaves out the time of grace
    assert any("ignored SIGTERM" in note for note in result.notes) == (script == DEAF)
    assert not left_running()


def test_a_program_that_ends_before_its_seconds_keeps_its_exit_code(service):
    result = trace(["sh", "-c", f"{service} 15; exit 3"], seconds=60)
    assert result.exit_code == 3
    assert "ended by itself before 60 s" in result.notes[-1]


def test_a_program_that_never_gets_steady_is_ended(monkeypatch):
    monkeypatch.setattr(timer, "PATIENCE_SECONDS", 0.3)
    with pytest.raises(ClprobeError, match="no steady state") as raised:
        trace(["sleep", "600"], seconds=100)
    assert not raised.value.result.complete
    assert not left_running()


@pytest.mark.parametrize("words", ["20", "120 0 untitled"])
def test_a_daemon_is_followed_to_its_end(service, words):
    result = trace(["sh", "-c", f"setsid sh -c 'sleep 0.1; exec {service} {words}' >&- 2>&- &"])
    launches = sum(each.calls for each in result.events if each.kind == "kernel")
    assert (result.complete, launches) == (True, 12 * int(words.split()[0]))


def test_seconds_ends_a_child_in_the_background(service):
    result = trace(["sh", "-c", f"{service} &"], seconds=0.3)
    assert result.complete
    assert result.cases[0].frames
    assert not left_running()


def test_a_child_that_never_calls_opencl_is_left_alone(service, monkeypatch):
    monkeypatch.setattr(supervisor, "_IDLE_CHILD_SECONDS", 0.2)
    result = trace(["sh", "-c", f"sleep 60 & {service} 15"])
    [child] = left_running()
    child.kill()
    assert any("left a process running" in note for note in result.notes)


def test_ctrl_c_ends_a_background_child_which_ignores_it(service):
    flags = ["trace", "-o", "out.json", "sh", "-c", f"{service} &"]
    _, output = interrupt_at(flags, "running", lambda one: os.killpg(one.pid, signal.SIGINT))
    assert "Analysing" in output
    assert not load("out.json").complete
    assert not left_running()


def test_a_second_ctrl_c_ends_a_program_that_ignores_the_first(service, impatient):
    def first_ctrl_c():
        wait_until(lambda: Path("said").exists() and Path("said").read_text())
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=first_ctrl_c).start()
    options = TraceOptions(["sh", "-c", f"{DEAF} > said", "sh", service])
    result = measure(options, when("Press Ctrl-C again", ctrl_c))
    assert result.exit_code == 128 + signal.SIGKILL
    assert result.cases[0].frames


def test_ctrl_c_while_analysing_keeps_the_capture(service, monkeypatch, tmp_path):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        time.sleep(5)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(starts, "analyse_trace", interrupted)
    with pytest.raises(KeyboardInterrupt) as raised:
        trace([service, "20"])
    assert load(re.search(r"clprobe report (.*)", str(raised.value))[1]).cases[0].frames


def test_the_user_s_own_settings_do_not_leak_in(service, monkeypatch):
    for name, value in {"STRATEGY": "poll", "DEVICE_TIMES": "1"}.items():
        monkeypatch.setenv(f"CLPROBE_{name}", value)
    result = trace([service, "20"])
    assert [(case.name, case.cures) for case in result.cases] == [("original", {})]
    assert result.device_idle is None


def test_a_program_without_its_execute_bit_is_told_so():
    Path("detect").write_text("#!/bin/sh\n")
    with pytest.raises(ClprobeError, match=r"chmod \+x \./detect"):
        trace(["./detect"])
    behind_a_shell = trace(["sh", "-c", "./detect"])
    assert "chmod +x" in behind_a_shell.summary
    assert "no-opencl-calls" not in finding_ids(behind_a_shell)


def test_each_start_reads_a_redirected_file_from_the_same_place(capfd):
    Path("frames").write_text("skipped|frames")
    terminal = os.dup(0)
    with Path("frames").open("rb", buffering=0) as file:
        os.dup2(file.fileno(), 0)
        file.seek(len("skipped|"))
    try:
        with starts.open_tracer(TraceOptions(["cat"]), lambda what, done: None) as tracer:
            for _ in range(2):
                tracer.start(["cat"], ["original"], None)
    finally:
        os.dup2(terminal, 0)
        os.close(terminal)
    assert capfd.readouterr().out == "framesframes"


def test_line_breaks_read_well_in_the_heading():
    script = "\ncd . &&\n  true \\\n    --fast\n\ntrue\n"
    result = trace(["sh", "-c", script])
    assert result.workload.name == "sh -c 'cd . && true --fast; true'"
    assert result.workload.command == ["sh", "-c", script]
