"""Kernel time, ioctls and libraries, held against planted costs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clprobe import load, run, trace
from clprobe.target.facts import Facts
from clprobe.target.local import Local
from tests import driver
from tests.integration.inside import HERE, PLANTED_STACK, calls_by_request, share_of
from tests.support import clprobe

# Linux tells user from system time by looking at each tick. Short bursts can keep time with the
# ticks, and so be seen too often or too seldom. These last a whole number of ticks.
PLANTED = {"user_us": 40_000, "system_us": 20_000, "ioctls": 3, "gated": 1}
OLD_KERNEL = ["setarch", "--uname-2.6"]


def assert_matches_ledger(result, ledger):
    case, truth = result.cases[0], driver.totals(ledger)
    (ioctl,) = case.ioctls
    user, system = (ms / truth.ioctls * ioctl.calls for ms in (truth.user_ms, truth.system_ms))
    thread = next(each for each in case.threads if each.name == "known-cost")
    libraries = {each.name: each for each in case.libraries}
    assert (ioctl.request, ioctl.name) == ("0x094a", "IOCTL_KGSL_GPU_COMMAND")
    assert (ioctl.purpose, list(ioctl.places)) == ("submit", [str(thread.tid)])
    assert thread.system_ms == pytest.approx(system, rel=0.15)
    assert libraries["libknown.so"].cpu_ms == pytest.approx(user, rel=0.15)
    assert libraries["libc.so.6"].places[str(thread.tid)] == pytest.approx(system, rel=0.15)
    assert result.sampled_share > 0.9
    hottest = max(result.stacks, key=result.stacks.get)
    assert hottest.startswith("known-cost;")
    assert hottest.endswith(";known_user_work (libknown.so)")


@pytest.fixture(scope="module")
def planted(compiled, launcher):
    return [compiled(HERE / "planted.c"), launcher[1]]


@pytest.mark.alone
def test_a_driver_thread_s_planted_costs_are_found(known, client):
    ledger = known(name="Adreno(TM) 640, simulated", **PLANTED)
    result = trace([client, "kernels=1", "frames=30"], stacks=True)
    assert_matches_ledger(result, ledger)


def test_a_driver_thread_s_ioctls_are_counted_exactly(known, client):
    known(name="Adreno(TM) 640, simulated", ioctls=3, device_us=20_000)
    case = trace([client, "kernels=20", "frames=40"]).cases[0]
    assert calls_by_request(case) == pytest.approx({"0x094a": 60}, rel=0.002)


def test_stacks_ioctls_and_faults_of_a_thread_that_blocks_signals(planted):
    result = trace([*planted, "200"], stacks=True)
    case = result.cases[0]
    assert result.exit_code == 0  # each ioctl's result and errno were the kernel's
    assert calls_by_request(case) == pytest.approx({"0x0949": 1, "0x7701": 1, "0x541b": 1}, 0.01)
    named = {each.request: (each.name, each.purpose) for each in case.ioctls}
    assert named["0x0949"] == ("IOCTL_KGSL_GPUOBJ_SYNC", "sync caches")
    assert named["0x7701"] == ("0x7701", None)
    assert share_of(result.stacks, "planted", *PLANTED_STACK) > 0.8
    assert case.libraries[0].name == "planted"

    thread = case.threads[0]
    assert thread.library == "planted"
    assert thread.system_ms < 0.2 * thread.cpu_ms
    assert thread.page_faults / thread.cpu_ms == pytest.approx(10 / 5, rel=0.35)
    assert sum(thread.cores.values()) == pytest.approx(1)
    assert thread.ready_ms is not None


def test_without_the_flag_there_are_no_stacks_but_all_the_rest(planted):
    result = trace([*planted, "150"])
    case = result.cases[0]
    assert (result.stacks, result.sampled_share, case.libraries) == ({}, None, [])
    assert len(case.ioctls) == 3
    assert None not in (case.threads[0].system_ms, case.threads[0].ready_ms)


def test_a_stripped_library_shows_its_name_and_the_function_s_offset(planted):
    subprocess.run(["strip", "-o", "bare", planted[0]], check=True)
    symbols = subprocess.check_output(["nm", planted[0]], text=True).splitlines()
    offset = next(int(line.split()[0], 16) for line in symbols if "5innerEv" in line)
    stacks = trace(["./bare", planted[1], "40"], stacks=True).stacks
    assert max(stacks, key=stacks.get).endswith(f";bare+{offset:#x}")


def test_a_file_that_has_been_replaced_lends_no_names(planted, client):
    shutil.copy(planted[0], "program")
    script = f"./program {planted[1]} 40 && cp {client} program"
    result = trace(["sh", "-c", script], stacks=True)
    assert not any("(program)" in stack for stack in result.stacks)
    assert result.cases[0].libraries[0].name == "program"
    assert any("Functions in program are shown by offset" in note for note in result.notes)


def test_on_an_old_kernel_system_time_stands_apart(known, client):
    known(name="Adreno(TM) 640, simulated", **PLANTED)
    result = trace([*OLD_KERNEL, client, "kernels=1", "frames=20"], stacks=True)
    thread = next(each for each in result.cases[0].threads if each.name == "known-cost")
    places = {each.name: each.places.get(str(thread.tid), 0) for each in result.cases[0].libraries}
    assert places["[kernel]"] == pytest.approx(thread.system_ms)
    assert places["libknown.so"] == pytest.approx(thread.cpu_ms - thread.system_ms, rel=0.2)
    assert any("only user time" in note for note in result.notes)


def test_a_sample_knows_the_call_under_way(known, client):
    known(enqueue_us=1000)
    result = trace([client, "kernels=10", "frames=40"], stacks=True)
    assert max(result.stacks, key=result.stacks.get).startswith("client;clEnqueueNDRangeKernel;")


@pytest.mark.alone
def test_a_python_program_runs_once_and_gets_both_kinds_of_frame(system_pocl, capfd):
    program = Path("busy.py")
    program.write_text(
        "import ctypes, time\n"
        "ctypes.CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, ctypes.pointer(ctypes.c_int()))\n"
        "def count_for_a_while():\n"
        "    while time.process_time() < 1.5: sum(range(10_000))\n"
        "count_for_a_while()\n"
        "print('ran')\n"
    )
    stacks = trace([sys.executable, program], stacks=True).stacks
    assert capfd.readouterr().out == "ran\n"
    pythons = [stack for stack in stacks if stack.startswith("Python's frames")]
    assert any(stack.endswith("count_for_a_while (busy.py)") for stack in pythons)
    assert any("_PyEval_EvalFrameDefault (" in stack for stack in stacks)


def test_a_program_too_short_to_be_sampled_is_told_so():
    assert "No stacks" in trace(["true"], stacks=True).notes[-1]


def test_a_trace_polls_the_sensors_and_the_gpu_s_kernel_threads(planted, tmp_path, monkeypatch):
    (tmp_path / "temp").write_text("45000\n")
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as stand_in:
        sensors = {
            str(tmp_path / "temp"): "GPU temperature",
            f"/proc/{stand_in.pid}/schedstat": "kgsl_worker_thr thread",
        }
        monkeypatch.setattr(Local, "facts", Facts("linux-x86_64", "Linux", 2, sensors=sensors))
        try:
            result = trace([*planted, "200"])
        finally:
            stand_in.kill()
    case, (sensor,) = result.cases[0], result.timeline.sensors
    assert (sensor.name, set(sensor.values)) == ("GPU temperature", {45})
    (thread,) = case.kernel_threads
    assert (thread.tid, thread.name) == (stand_in.pid, "kgsl_worker_thr")
    assert thread.cpu_ms + thread.ready_ms == pytest.approx(case.period_ms, rel=0.25)
    assert stand_in.pid not in [each.tid for each in case.threads]


@pytest.mark.parametrize("engine", ["native", "pyopencl"])
def test_run_looks_inside_too(known, engine):
    ledger = known(name="Adreno(TM) 640, simulated", system_us=300, ioctls=2, kernel_us=500)
    is_native = engine == "native"
    result = run(engine=engine, size=8, strategy="finish", rounds=2, frames=5, stacks=is_native)
    case = result.cases[0]
    thread = next(each for each in case.threads if each.name == "known-cost")
    assert thread.system_ms > 0.6 * thread.cpu_ms  # nine tenths, as seen by some 60 ticks
    assert thread.cores
    if is_native:
        truth = driver.totals(ledger)
        ioctls = truth.ioctls * thread.cpu_ms / truth.system_ms  # as far as that thread has come
        assert calls_by_request(case) == pytest.approx({"0x094a": ioctls}, rel=0.15)
        assert ";read (libc.so.6)" in max(result.stacks, key=result.stacks.get)


def test_mesa_s_submissions_are_counted_and_its_cpu_is_given_to_libraries(mesa, client):
    words = "trace", "--stacks", "-o", "out.json", "--", client, "kernels=82", "frames=1000"
    clprobe(*words, under=mesa("radeonsi"))
    case = load("out.json").cases[0]
    submit = next(each for each in case.ioctls if each.name == "DRM_IOCTL_AMDGPU_CS")
    assert submit.purpose == "submit"
    assert submit.calls >= 1
    given = sum(each.cpu_ms for each in case.libraries if ".so" in each.name)
    assert given >= 0.9 * (case.process_cpu_ms - case.cpu_ms.probe)


def test_a_small_program_from_android_s_linker_is_named_rightly(planted):
    """lld maps such a file's first page several times."""
    (linker := Path("ld.lld")).write_text(
        f'#!/bin/sh\nexec {sys.executable} -m ziglang ld.lld "$@"'
    )
    linker.chmod(0o755)
    flags = *driver.FLAGS, "-B.", "-fuse-ld=lld"
    subprocess.run(["cc", *flags, HERE / "planted.c", "-o", "lld"], check=True)
    stacks = trace(["./lld", planted[1], "40"], stacks=True).stacks
    assert share_of(stacks, "lld", *PLANTED_STACK) > 0.7
