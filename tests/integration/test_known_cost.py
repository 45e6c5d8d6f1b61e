"""Other tests take the known-cost driver for the truth, so it is held to its own word here."""

import re
import signal
import subprocess
import sys

import pytest

from tests.driver import HERE, totals

PROFILE = """
import pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(False), properties=2)
program = cl.Program(queue.context, "kernel void a() {} kernel void b() {}").build()
for kernel, items in (program.a, 1), (program.b, 1), (program.b, 100):
    event = kernel(queue, (items,), (1,))
    event.wait()
    print(event.profile.end - event.profile.start)
"""


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("kind", ["qcom", "khr"])
def test_a_replay_is_counted_and_charged_as_stated(known, client, kind):
    ledger = known(recording=kind, enqueue_us=2000, replayed_ns=100_000, ioctls=3, kernel_us=50)
    assert run(client, f"replay={kind}", "frames=8").returncode == 0
    spent = totals(ledger)
    assert (spent.live_launches, spent.replayed_launches, spent.replays) == (0, 80, 8)
    assert spent.cpu_ms["enqueue"] == pytest.approx(8 * 3.3, rel=0.2)
    assert 7 * 3 <= spent.ioctls <= 8 * 3  # the program may end before the thread's last


@pytest.mark.parametrize("kind", ["qcom", "khr"])
def test_recordings_fail_as_planted(known, client, kind):
    def replayed(**knobs):
        known(recording=kind, **knobs)
        return run(client, f"replay={kind}", "frames=3")

    right = replayed().stdout
    assert replayed(fault="stale-replay").stdout not in ("", right)
    assert "failed with -59" in replayed(fault="refused-recording", fault_at=1).stdout
    assert replayed(fault="refused-recording", fault_at=2).stdout == right
    assert replayed(fault="replay-crash").returncode == -signal.SIGSEGV


def test_habits_leave_the_output_alone_and_wrong_arithmetic_does_not(known, client):
    known()
    right = run(client, "frames=3").stdout
    known(recording="qcom", lazy=1, spin=2, depth=3, sync_read=1, dma_us=99, kernel_us=99)
    for arguments in "wait=event", "wait=map", "wait=poll", "replay=qcom":
        assert run(client, "frames=3", arguments).stdout == right
    known(fault="arithmetic")
    assert run(client, "frames=3").stdout not in ("", right)


def test_profiling_shows_the_planted_times(known):
    known(kernel_us=300, named_us="c:1,a:2000", item_ns=10_000)
    assert run(sys.executable, "-c", PROFILE).stdout.split() == ["2010000", "310000", "1300000"]


@pytest.mark.parametrize("kind", ["qcom", "khr"])
def test_a_short_recording_loses_kernels_in_silence(known, client, kind):
    ledger = known(recording=kind, records_only=4)
    assert run(client, f"replay={kind}", "frames=3").returncode == 0
    assert totals(ledger).replayed_launches == 3 * 4


def test_its_own_declarations_are_as_khronos_has_them(c_folder, system_pocl):
    ours = (HERE / "api.h").read_text()
    facts = [f"(int){n} == (int){v}" for n, v in re.findall(r"#define (CL_\w+) (.+)", ours)]
    slots = re.findall(r"SLOT\((\d+), (\w+)\)", ours)
    facts += [f"offsetof(cl_icd_dispatch, {name}) == {n} * sizeof(void *)" for n, name in slots]
    assert len(facts) > 70
    text = "#include <CL/cl_icd.h>\n" + "".join(f'_Static_assert({f}, "{f}");' for f in facts)
    subprocess.run(["cc", "-w", "-fsyntax-only", "-xc", "-"], input=text, text=True, check=True)
