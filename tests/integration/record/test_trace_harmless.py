"""The tracer never breaks its program."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from clprobe import load, trace
from tests import support
from tests.support import clprobe, interrupt_at, require

REPLACED = ["callback", "poll", "predict"]
MEGABYTE = 1 << 20
# From a small process, because a child's peak starts at its parent's.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
COUNT_INTERRUPTS = """
import signal, time
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append(1))
print("running", flush=True)
time.sleep(1)
print("interrupts:", len(seen))
"""


def plain_output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def library():
    return clprobe("library").stdout.strip()


def test_input_output_and_the_exit_code_pass_through():
    done = clprobe("trace", "--", "sh", "-c", "cat; echo warning >&2; exit 7", input="data")
    assert (done.returncode, done.stdout) == (7, "data")
    assert done.stderr.startswith("warning\n")


def test_a_missing_program_and_a_wait_that_cannot_be_injected():
    assert "Cannot run nothing-here" in clprobe("trace", "--", "nothing-here").stderr
    done = clprobe("trace", "--strategy", "callback+map", "--", "true")
    assert done.returncode == 2
    assert "clprobe run --workload" in done.stderr


@pytest.mark.parametrize("strategy", ["original", *REPLACED])
def test_threads_fork_and_exec_work(known, client, capfd, strategy):
    known(device_us=500)
    command = [client, "threads=4", "fork=1", "outputs=2"]
    result = trace(command, strategy=strategy)
    assert (result.exit_code, result.complete) == (0, True)
    assert capfd.readouterr().out == plain_output(*command)


@pytest.mark.parametrize("strategy", REPLACED)
def test_replaced_waits_keep_their_errors(known, client, capfd, strategy):
    known(fault=-5, fault_at=4)
    assert trace([client], strategy=strategy).exit_code == 70
    assert "failed with -5" in capfd.readouterr().out


FAILING_EVENT = """
import threading, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
gate = cl.UserEvent(context)
threading.Timer(0.05, gate.set_status, [-9]).start()
try:
    cl.wait_for_events([gate])
except cl.Error as error:
    print(error.code)
"""


@pytest.mark.parametrize("strategy", REPLACED)
def test_a_failing_event_ends_a_replaced_wait_as_it_ends_the_real_one(capfd, strategy):
    command = [sys.executable, "-c", FAILING_EVENT]
    assert trace(command, strategy=strategy).exit_code == 0
    assert capfd.readouterr().out == plain_output(*command) == "-14\n"


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_after_a_crash_what_was_recorded_is_reported(known, client, number):
    known()
    done = clprobe("trace", "-o", "out.json", "--", client, "frames=12", f"signal={number:d}")
    result = load("out.json")
    assert (done.returncode, result.complete) == (128 + number, False)
    assert result.cases[0].frames + result.start_up.frames == 12
    assert result.cases[0].cpu_ms.enqueue > 0.001


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_clprobe_reaches_the_program(known, client, number):
    known(device_us=5000)
    flags = ["trace", "-o", "out.json", "--", client, "frames=100000", "announce=10"]
    code, _ = interrupt_at(flags, "running", lambda process: process.send_signal(number))
    result = load("out.json")
    assert (code, result.complete) == (128 + number, False)
    assert result.cases[0].frames >= 5


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_ctrl_c_arrives_once_whether_sent_to_clprobe_or_to_the_group(send):
    flags = ["trace", "--", sys.executable, "-c", COUNT_INTERRUPTS]
    code, output = interrupt_at(flags, "running", lambda process: send(process.pid, signal.SIGINT))
    assert (code, "interrupts: 1" in output) == (0, True)


def test_a_file_size_limit_stops_only_the_recording(launcher):
    limited = ["sh", "-c", 'ulimit -f 256; exec "$@"', "sh", *launcher, "1", "5000", "2"]
    done = clprobe("trace", "-o", "out.json", "--", *limited)
    assert done.returncode == 0
    assert "recording stopped" in done.stderr
    assert not load("out.json").complete


@pytest.mark.parametrize("kilobytes", [4, 200])
def test_a_full_disk_stops_only_the_recording(launcher, tmp_path, kilobytes):
    namespace = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    require(subprocess.run([*namespace, "true"]).returncode == 0, "needs mount namespaces")
    script = f'mount -t tmpfs -o size={kilobytes}k none "$0" && TMPDIR="$0" exec "$@"'
    (small := tmp_path / "small").mkdir()
    inner = support.command("trace", "-o", "out.json", *launcher, 1, 5000, 2)
    done = subprocess.run([*namespace, "sh", "-c", script, small, *inner], capture_output=True)
    assert (done.returncode, len(done.stdout.split())) == (0, 4)
    assert b"No space left on device" in done.stderr
    assert not load("out.json").complete


@pytest.mark.parametrize(
    ("threads", "frames", "kernels"), [(1, 5_000_000, 1), (1, 1, 10_000_000), (1000, 100, 99)]
)
def test_ten_million_calls_stay_within_the_bounds(launcher, tmp_path, threads, frames, kernels):
    traced = ["env", f"LD_PRELOAD={library()}", f"CLPROBE_CAPTURE={tmp_path}", *launcher]
    command = [*traced, str(threads), str(frames), str(kernels)]
    peak_kilobytes = int(plain_output(sys.executable, "-c", PEAK_MEMORY, *command).split()[-1])
    assert peak_kilobytes <= 128 * 1024
    [capture] = tmp_path.glob("*.clcap")
    assert capture.stat().st_size <= 64 * MEGABYTE

    events = load(capture).events
    for name, expected in ("nothing", kernels), ("clEnqueueReadBuffer", 1):
        assert sum(e.calls for e in events if e.name == name) == threads * frames * expected


@pytest.mark.alone
def test_in_production_the_library_alone_cures_a_spin_and_writes_nothing(known, client):
    known(spin=1, device_us=20_000)

    def cpu_seconds(**settings):
        process = subprocess.Popen([client, "frames=50"], env={**os.environ, **settings})
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_utime + usage.ru_stime

    cpu_seconds()  # fills the kernel cache
    assert cpu_seconds(LD_PRELOAD=library(), CLPROBE_WAIT="callback") < cpu_seconds() / 2
    assert [path.name for path in Path().iterdir()] == ["ledger"]


@pytest.mark.alone
def test_stacks_are_optional_and_the_program_runs_once(capfd):
    busy = """
import ctypes, time
def hot(block):
    while time.process_time() < 2:
        ctypes.memset(block, 1, len(block))
hot(ctypes.create_string_buffer(1 << 24))
print("ran")
"""
    result = trace([sys.executable, "-c", busy], stacks=True)
    assert capfd.readouterr().out == "ran\n"
    assert result.stacks, result.notes
    hottest = max(result.stacks, key=result.stacks.get)
    assert hottest.startswith("Python's frames") and ";hot (" in hottest
    assert "No stacks" in trace(["true"], stacks=True).notes[-1]
