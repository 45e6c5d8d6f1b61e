"""The tracer never breaks its program."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from clprobe import load, trace
from clprobe.analysis.attribution import tallies
from clprobe.errors import ClprobeError, UsageError
from clprobe.formats.capture.read import read
from clprobe.formats.capture.unfinished import is_stuck, unfinished_call
from clprobe.formats.records import TallyKind
from clprobe.target.binaries import TRACER, binary_path
from clprobe.target.local import Local
from tests import driver, support
from tests.support import clprobe, interrupt_at, require, wait_until

REPLACED = ["callback", "poll", "predict"]
PROGRAMS = Path(__file__).parent / "programs"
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
while not seen:
    time.sleep(0.01)
time.sleep(0.4)
print("interrupts:", len(seen))
"""


def plain_output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def library():
    return str(binary_path(TRACER, Local().facts.abi))


def preloaded():
    """The environment for a capture in the working folder."""
    return os.environ | {"LD_PRELOAD": library(), "CLPROBE_CAPTURE": "."}


def the_capture():
    (path,) = Path().glob("*.clcap")
    return path


def test_input_output_and_the_exit_code_pass_through():
    done = clprobe("trace", "--", "sh", "-c", "cat; echo warning >&2; exit 7", input="data")
    assert (done.returncode, done.stdout) == (7, "data")
    assert done.stderr.startswith("warning\n")


@pytest.mark.parametrize("scene", ["errno", "cancellation", "signal", "pthread_exit"])
def test_a_program_notices_nothing(c_folder, launcher, scene):
    command = [driver.build(PROGRAMS / "manners.c", c_folder), launcher[1], scene]
    assert subprocess.run(command, timeout=20).returncode == 0
    assert subprocess.run(command, env=preloaded(), timeout=20).returncode == 0
    assert read(the_capture().read_bytes()).values("end")


def test_exit_in_a_signal_handler_ends_the_program_wherever_it_lands(c_folder, launcher):
    command = [driver.build(PROGRAMS / "manners.c", c_folder), launcher[1], "exit"]
    # `timeout` also ends a child that hangs.
    assert subprocess.run(["timeout", "20", *command], env=preloaded()).returncode == 0
    assert len(list(Path().glob("*.clcap"))) == 100


def test_no_wait_is_added_to_slow_calls_that_do_not_block(known, compiled):
    ledger = known(device_us=3000, enqueue_us=300, allocate_us=300, read_us=300, write_us=300)
    assert trace([compiled(PROGRAMS / "transfers.c"), "under_mutex"]).exit_code == 0
    made = "".join(letter for letter, _ in driver.read_ledger(ledger))
    assert (made.count("F"), made.count("W"), made.count("M")) == (25, 0, 0)


def test_a_missing_program_and_a_wait_that_cannot_be_injected():
    with pytest.raises(ClprobeError, match="Cannot run nothing-here"):
        trace(["nothing-here"])
    with pytest.raises(UsageError, match="clprobe run --workload"):
        trace(["true"], strategy="callback+map")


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


@pytest.mark.parametrize("strategy", ["original", *REPLACED])
def test_a_failing_event_ends_a_replaced_wait_as_it_ends_the_real_one(capfd, strategy):
    command = [sys.executable, "-c", FAILING_EVENT]
    assert trace(command, strategy=strategy).exit_code == 0
    assert capfd.readouterr().out == "-14\n"


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_after_a_crash_what_was_recorded_is_reported(known, client, number):
    known()
    result = trace([client, "frames=12", f"signal={number:d}"])
    assert (result.exit_code, result.complete) == (128 + number, False)
    assert result.cases[0].frames + result.start_up.frames == 12
    assert result.cases[0].cpu_ms.enqueue > 0.001


def test_a_service_that_is_killed_at_work_leaves_a_complete_capture(known, client):
    known(device_us=1000)
    subprocess.run([client, "frames=40", "signal=9"], env=preloaded())
    capture = the_capture()
    assert load(capture).complete
    capture.write_bytes(capture.read_bytes().rstrip(b"\0"))
    assert not load(capture).complete


def test_one_that_was_killed_because_it_hung_does_not(known, client):
    known(fault="hang", fault_at=30)

    def has_hung():
        contents = [path.read_bytes() for path in Path().glob("*.clcap")]
        return any(is_stuck(read(each)) for each in contents if each.startswith(b"CLPROBE"))

    with subprocess.Popen([client, "frames=40"], env=preloaded()) as process:
        try:
            wait_until(has_hung)
        finally:
            process.kill()
    assert unfinished_call(read(the_capture().read_bytes()))[0] == "clEnqueueReadBuffer"
    assert not load(the_capture()).complete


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
    ("threads", "frames", "kernels"), [(1, 700_000, 1), (1, 1, 3_000_000), (1000, 30, 99)]
)
def test_millions_of_calls_stay_within_the_bounds(launcher, tmp_path, threads, frames, kernels):
    traced = ["env", f"LD_PRELOAD={library()}", f"CLPROBE_CAPTURE={tmp_path}", *launcher]
    command = [*traced, str(threads), str(frames), str(kernels)]
    peak_kilobytes = int(plain_output(sys.executable, "-c", PEAK_MEMORY, *command).split()[-1])
    assert peak_kilobytes <= 128 * 1024
    [capture] = tmp_path.glob("*.clcap")
    assert capture.stat().st_size <= 64 * MEGABYTE

    totals = tallies.in_all(read(capture.read_bytes()))
    assert totals.launches == threads * frames * kernels
    assert totals.by_name(TallyKind.CALL)["clEnqueueReadBuffer"][0] == threads * frames


def test_a_crowded_capture_keeps_every_frame_and_all_of_its_time(c_folder, launcher):
    program = driver.build(PROGRAMS / "long_life.c", c_folder, "-rdynamic")
    subprocess.run([program, launcher[1], "4", "12"], env=preloaded(), check=True)
    assert read(the_capture().read_bytes()).spans["more_waits"].any()
    result = load(the_capture())
    case = result.cases[0]
    assert (case.frames + result.start_up.frames, case.kernels_per_frame) == (7200, 84)
    assert case.waits_per_frame == pytest.approx(13, rel=0.01)
    assert case.cpu_ms.app == support.near(3)


@pytest.mark.alone
def test_in_production_the_library_alone_cures_a_spin_and_writes_nothing(known, client):
    known(spin=1, device_us=10_000)

    def cpu_seconds(**settings):
        process = subprocess.Popen([client, "frames=30"], env={**os.environ, **settings})
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_utime + usage.ru_stime

    cpu_seconds()  # fills the kernel cache
    assert cpu_seconds(LD_PRELOAD=library(), CLPROBE_STRATEGY="callback") < cpu_seconds() / 2
    assert [path.name for path in Path().iterdir()] == ["ledger"]
