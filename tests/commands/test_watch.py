import os
import shutil
import signal
import subprocess

import psutil
import pytest

from clprobe import load
from tests.support import clprobe


@pytest.fixture
def spinner(tmp_path):
    """A busy process with a name of its own."""
    program = shutil.copy("/bin/sh", tmp_path / f"a-long-name-for-{os.getpid()}")
    process = subprocess.Popen([program, "-c", "while :; do :; done"])
    yield process
    process.kill()
    process.wait()


@pytest.mark.alone
def test_load_is_the_process_s_cpu_over_the_time_watched(spinner):
    done = clprobe("watch", "--seconds=1", "--kdmips=50", "-o", "out.json", spinner.args[0].name)
    result = load("out.json")
    case = result.cases[0]
    assert (done.returncode, result.complete) == (0, True)
    assert [thread.tid for thread in case.threads] == [spinner.pid]
    assert case.threads[0].cpu_ms == pytest.approx(case.process_cpu_ms, rel=0.03)
    assert case.process_cpu_ms < 1000 * sum(psutil.Process(spinner.pid).cpu_times()[:2]) + 20
    assert 10 < case.load.avg.single_core_pct <= case.load.max.single_core_pct < 110
    assert case.load.avg.kdmips == pytest.approx(case.load.avg.multi_core_pct / 2)
    assert "KDMIPS" in done.stdout


def test_a_stopped_process_has_no_load(spinner):
    spinner.send_signal(signal.SIGSTOP)
    clprobe("watch", "--seconds=0.5", "-o", "out.json", spinner.pid)
    assert load("out.json").cases[0].load.max.single_core_pct == 0


@pytest.mark.alone
def test_it_ends_with_the_process():
    with subprocess.Popen(["sleep", "4"]) as sleeper:
        assert clprobe("watch", "-o", "out.json", sleeper.pid).returncode == 0
    assert "ended" in load("out.json").notes[-1]


def test_no_such_process_and_several(spinner):
    assert "No process 'nobody-runs-this'" in clprobe("watch", "nobody-runs-this").stderr
    with subprocess.Popen([spinner.args[0], "-c", "read x"], stdin=subprocess.PIPE) as twin:
        done = clprobe("watch", spinner.args[0].name)
    assert done.returncode == 2
    assert f"{twin.pid}" in done.stderr
