import os
import shutil
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest
from typer.testing import CliRunner

from clprobe import load
from clprobe.cli.command_line import build_app
from clprobe.errors import UsageError
from tests.support import command, wait_until


def clprobe(*arguments):
    """In this process, which saves starting another."""
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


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
    done = clprobe("watch", "--seconds=0.6", "--kdmips=50", "-o", "out.json", spinner.args[0].name)
    result = load("out.json")
    case = result.cases[0]
    assert (done.exit_code, result.complete) == (0, True)
    assert [thread.tid for thread in case.threads] == [spinner.pid]
    assert case.threads[0].cpu_ms == pytest.approx(case.process_cpu_ms, rel=0.03)
    assert case.process_cpu_ms < 1000 * sum(psutil.Process(spinner.pid).cpu_times()[:2]) + 20
    assert 10 < case.load.avg.single_core_pct <= case.load.max.single_core_pct < 110
    assert case.load.avg.kdmips == pytest.approx(case.load.avg.multi_core_pct / 2)
    assert "KDMIPS" in done.stdout


def test_a_stopped_process_has_no_load(spinner):
    spinner.send_signal(signal.SIGSTOP)
    clprobe("watch", "--seconds=0.3", "-o", "out.json", spinner.pid)
    assert load("out.json").cases[0].load.max.single_core_pct == 0


def has_sampled_twice(child):
    with suppress(psutil.Error):
        return child.cmdline()[1:2] == ["watch"] and child.num_ctx_switches().voluntary > 4
    return False


def test_it_ends_with_the_process():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as reader:
        watcher = psutil.Popen(command("watch", "-o", "out.json", reader.pid))
        wait_until(lambda: any(map(has_sampled_twice, watcher.children())))
    assert watcher.wait(60) == 0
    assert "ended" in load("out.json").notes[-1]


def test_no_such_process_and_several(spinner):
    with pytest.raises(UsageError, match="No process 'nobody-runs-this'"):
        clprobe("watch", "nobody-runs-this")
    with (
        subprocess.Popen([spinner.args[0], "-c", "read x"], stdin=subprocess.PIPE) as twin,
        pytest.raises(UsageError, match=str(twin.pid)),
    ):
        clprobe("watch", spinner.args[0].name)


def test_a_driver_s_thread_is_known_by_its_name_and_its_system_time_is_seen(tmp_path):
    program = shutil.copy(shutil.which("dd"), tmp_path / "mali-cmar-backend")
    with subprocess.Popen([program, "if=/dev/zero", "of=/dev/null", "bs=1M"]) as copier:
        clprobe("watch", "--seconds=0.6", "-o", "out.json", copier.pid)
        copier.kill()
    case = load("out.json").cases[0]
    (thread,) = case.threads
    assert (thread.name, thread.role) == ("mali-cmar-backe", "driver")
    assert case.cpu_ms.driver_threads == pytest.approx(thread.cpu_ms)
    assert thread.system_ms > 0.8 * thread.cpu_ms
    assert thread.cpu_ms + thread.ready_ms == pytest.approx(case.period_ms, rel=0.2)
    assert (thread.page_faults, sum(thread.cores.values())) == pytest.approx((0, 1))
