"""The command loses its terminal, its pipe or its disk, or is interrupted as it starts."""

import os
import pty
import signal
import subprocess
import sys

import pytest

import clprobe
from tests.support import command

EVENT = ("run", "--engine=native", "--size=8", "--strategy=event", "-o", "out.json")
LONG_RUN = (*EVENT, "--rounds=40", "--frames=2")


def assert_rounds_kept():
    result = clprobe.load("out.json")
    assert not result.complete
    assert 0 < len(result.cases[0].rounds) < 40


def test_a_terminal_that_closes_leaves_the_finished_rounds(known):
    known(device_us=8000)
    terminal, line = pty.openpty()
    process = subprocess.Popen(
        command(*LONG_RUN), stdout=line, stderr=line, env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )  # fmt: skip
    os.close(line)
    seen = b""
    while b"round 3" not in seen:
        seen += os.read(terminal, 4096)
    os.close(terminal)
    for _ in "kernel", "shell":
        process.send_signal(signal.SIGHUP)
    assert process.wait(60) != 0
    assert_rounds_kept()


@pytest.mark.parametrize("last_words", [b"Looking", b"Measuring"])
def test_a_pipe_that_closes_leaves_the_finished_rounds(known, last_words):
    known(device_us=8000)
    process = subprocess.Popen(command(*LONG_RUN), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert any(last_words in line for line in process.stdout)
    process.stdout.close()
    assert process.wait(60) != 0
    assert_rounds_kept()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["devices"],
        [*EVENT, "--rounds=1", "--frames=1"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_full_standard_output_is_an_error_like_any_other(arguments):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(command(*arguments), stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("clprobe: No space left on device.")
    assert "Traceback" not in done.stderr
    assert "-o" not in arguments or clprobe.load("out.json").complete


INTERRUPT_AT_IMPORT = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            {then}
sys.addaudithook(interrupt)
runpy.run_module("clprobe", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("module", "then"),
    [
        ("clprobe.result", "raise"),
        ("typer", "raise"),
        ("numpy", "raise ImportError('as C extensions do') from None"),
    ],
)
def test_ctrl_c_during_an_import_ends_quietly(module, then):
    script = INTERRUPT_AT_IMPORT.format(module=module, then=then)
    done = subprocess.run([sys.executable, "-c", script, "run"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (130, "")


@pytest.mark.alone
def test_a_hang_inside_an_enqueue_times_out_though_it_holds_python_s_lock(known):
    known(fault="enqueue-hang", fault_at=100)
    with pytest.raises(clprobe.ClprobeError, match=r"(?s)Timed out.*--timeout"):
        clprobe.run(engine="pyopencl", size=8, timeout=1)
