"""doctor describes a healthy driver, and fails one check for each planted fault.

benchmarks/doctor.py runs all of it on each real driver.
"""

import json
import os
import signal
from pathlib import Path

import pytest

from clprobe import doctor as package
from clprobe import load
from clprobe.bench.choose import open_device
from clprobe.doctor import callbacks, examine
from clprobe.doctor.device_under_test import DeviceUnderTest
from clprobe.options.doctor import DoctorOptions
from clprobe.report.documents.checkup import document as report
from clprobe.strategies.strategy import WAITS
from clprobe.target import binaries
from tests.support import clprobe, interrupt_at


@pytest.fixture
def only(monkeypatch):
    """Runs these checks alone, after the two that all rest on. Gives the names by status."""

    def run(*names):
        names = "kernels", "buffers", *names
        monkeypatch.setattr(package, "_TESTS", {name: package._TESTS[name] for name in names})
        checkup = examine(DoctorOptions())
        passed = {check.name for check in checkup.checks if check.status == "passed"}
        return passed, {check.name: check.detail for check in checkup.failed}, checkup

    return run


def doctor(*arguments, **options):
    """The exit code, the names of the checks by their status, and the whole document."""
    done = clprobe("doctor", "--json", *arguments, **options)
    document = json.loads(done.stdout)
    statuses = {"passed": set(), "failed": set(), "skipped": set()}
    for check in document["checks"]:
        assert check["detail"]
        assert bool(check["next_step"]) == (check["status"] == "failed")
        statuses[check["status"]].add(check["name"])
    return done.returncode, statuses, document


def failures(document):
    checks = document["checks"]
    return {each["name"]: each["detail"] for each in checks if each["status"] == "failed"}


@pytest.mark.alone
def test_a_healthy_driver_passes_and_has_its_character_measured(known):
    known(
        spin=1, recording="qcom", throttle=1, ioctls=1,
        enqueue_us=50, kernel_thread_us=80, flush_us=100, kernel_us=200,
    )  # fmt: skip
    code, statuses, document = doctor()
    assert (code, failures(document)) == (0, {})
    assert statuses["skipped"] <= {"fp16", "sensors"}
    character = document["character"]
    assert character["spins"]
    assert 130 < character["launch_us"] < 190
    assert 50 < character["launch_caller_us"] < 85
    assert 85 < character["flush_us"] < 145
    assert character["replayed_launch_us"] < 25
    assert character["callbacks"]["late_ms"] < 3
    assert character["callbacks"]["afterwards_pct"] == 0
    (saved,) = Path("results").glob("doctor-*-1.json")
    assert json.loads(saved.read_text()) == document
    assert load(saved).cases[0].output_verified


@pytest.mark.alone
def test_callbacks_are_timed_and_so_is_what_they_leave_behind(known):
    known(callback_late_us=8000, callback_linger_ms=150, device_us=5000)
    with open_device(None, None, "native") as choice:
        found = callbacks.measurement(DeviceUnderTest(choice))
    # Either the polling or the callback may wait a tick of the scheduler for its core.
    assert found.late_ms == pytest.approx(8, abs=4.5)
    assert found.afterwards_pct > 40  # a whole core, if it gets one
    assert (found.afterwards_ms, found.ended) == (pytest.approx(135, abs=35), True)


def test_intel_s_runtime_passes_with_fp16(intel, only):
    passed, failed, _ = only("fp16", "preload")
    assert ("fp16" in passed, "preload" in passed, failed) == (True, True, {})


@pytest.mark.parametrize(
    ("fault", "check", "words"),
    [
        ("arithmetic", "buffers", "off by"),
        ("stale", "event", "output"),
        ("stale-replay", "replay", "off by"),
        ("lost-callback", "callback", "late or never"),
        ("replay-crash", "replay", "SIGSEGV in clEnqueueRecordingQCOM"),
    ],
)
def test_a_fault_fails_its_own_check_and_the_others_go_on(known, only, fault, check, words):
    known(fault=fault, recording="qcom")
    passed, failed, _ = only(*WAITS, "replay", "map")
    assert list(failed) == [check], failed
    assert words in failed[check]
    assert ("map" in passed) == (fault != "arithmetic")


def test_a_library_that_cannot_be_preloaded_fails_that_check_alone(
    known, only, monkeypatch, tmp_path
):
    known()
    (folder := tmp_path / "bin/linux-x86_64").mkdir(parents=True)
    for each in binaries.binary_path(binaries.AGENT, "linux-x86_64").parent.iterdir():
        (folder / each.name).symlink_to(each)
    (folder / binaries.TRACER).unlink()
    (folder / binaries.TRACER).write_text("not a library")
    monkeypatch.setattr(binaries, "_FOLDER", folder.parent)
    _, failed, _ = only("preload", "agreement", "poll cure")
    assert list(failed) == ["preload"]
    assert "cannot be preloaded" in failed["preload"]


def test_a_build_log_reaches_the_report(known, only):
    known(fault="build")
    *_, checkup = only(*WAITS, "flush", "replay", "run")  # the fault is in a kernel of that one
    texts = " ".join(getattr(each, "text", "") for each in report(checkup, None))
    assert "1 check failed" in texts
    assert "turns" in texts


def test_no_device_is_a_failed_check_whose_file_has_no_personal_path(monkeypatch, tmp_path):
    monkeypatch.setenv("CLPROBE_OPENCL_LIBRARY", "/home/somebody/drivers/libmine.so")
    code, statuses, document = doctor("-o", "out.json")
    assert (code, statuses["failed"], statuses["passed"]) == (1, {"library"}, set())
    assert "libmine.so" in failures(document)["library"]
    assert "somebody" not in Path("out.json").read_text()


def test_a_device_that_is_not_there_is_a_usage_error(known):
    known()
    done = clprobe("doctor", "--device", "adreno")
    assert done.returncode == 2
    assert not list(Path("results").iterdir())


def test_ctrl_c_keeps_the_finished_checks(known):
    known()
    code, seen = interrupt_at(
        ["doctor", "-o", "out.json"],
        "Checking",
        lambda each: os.killpg(each.pid, signal.SIGINT),
    )
    assert code == 130
    assert "trusted" not in seen
    statuses = [each["status"] for each in json.loads(Path("out.json").read_text())["checks"]]
    assert (statuses[0], statuses[-1]) == ("passed", "skipped")
