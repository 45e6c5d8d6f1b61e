"""doctor passes on each real driver, and fails one check for each planted fault."""

import json
import os
import signal
from pathlib import Path

import pytest

from clprobe import load
from clprobe.doctor import examine
from clprobe.options.doctor import DoctorOptions
from clprobe.target import binaries
from tests.support import clprobe, interrupt_at

ANYWHERE = {"kernels", "buffers", "images", "callback", "map", "pipeline", "preload", "agreement"}
ANYWHERE |= {"callback cure", "flush cure", "args cure", "CPU clock", "sum of parts", "stacks"}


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


def assert_healthy(report, also):
    code, statuses, document = report
    assert (code, failures(document)) == (0, {})
    assert statuses["passed"] >= ANYWHERE | also


def test_pocl_passes_and_the_file_is_a_result_too(system_pocl):
    report = doctor("--device", "0:0")
    assert_healthy(report, {"replay", "replay cure"})
    (saved,) = Path("results").glob("doctor-*-1.json")
    assert json.loads(saved.read_text()) == report[2]
    assert load(saved).cases[0].output_verified
    assert report[2]["character"]["spins"] is False


def test_intel_s_runtime_passes(intel):
    report = doctor()
    assert_healthy(report, {"fp16"})
    assert report[2]["character"]["spins"] is None  # it computes on the waiting thread


def test_llvmpipe_passes(mesa):
    report = doctor(under=mesa("llvmpipe"))
    assert_healthy(report, set())
    assert report[2]["character"]["replays"] is False


def test_a_gpu_that_computes_and_times_nothing_is_found_out_and_still_measured(mesa):
    code, statuses, document = doctor(under=mesa("radeonsi"))
    assert (code, statuses["failed"]) == (1, {"buffers", "device clock"}), failures(document)
    assert statuses["passed"] >= {"preload", "agreement", "sum of parts", "ioctls", "stacks"}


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
def test_a_fault_fails_its_own_check_and_the_others_go_on(known, fault, check, words):
    known(fault=fault, recording="qcom")
    code, statuses, document = doctor()
    assert (code, statuses["failed"]) == (1, {check}), failures(document)
    assert words in failures(document)[check]
    assert statuses["passed"] >= {"preload", "agreement", "CPU clock", "stacks"}
    assert ("map" in statuses["passed"]) == (fault != "arithmetic")


def test_a_library_that_cannot_be_preloaded_fails_that_check_alone(known, monkeypatch, tmp_path):
    known()
    (folder := tmp_path / "bin/linux-x86_64").mkdir(parents=True)
    for each in binaries.binary_path(binaries.AGENT, "linux-x86_64").parent.iterdir():
        (folder / each.name).symlink_to(each)
    (folder / binaries.TRACER).unlink()
    (folder / binaries.TRACER).write_text("not a library")
    monkeypatch.setattr(binaries, "_FOLDER", folder.parent)
    (failed,) = examine(DoctorOptions()).failed
    assert failed.name == "preload"
    assert "cannot be preloaded" in failed.detail


def test_a_build_log_reaches_the_terminal(known):
    known(fault="build")
    done = clprobe("doctor")
    assert done.returncode == 1
    assert "1 check failed" in done.stdout
    assert "turns" in done.stdout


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
        "Checking poll",
        lambda each: os.killpg(each.pid, signal.SIGINT),
    )
    assert code == 130
    assert "trusted" not in seen
    statuses = [each["status"] for each in json.loads(Path("out.json").read_text())["checks"]]
    assert (statuses[2], statuses[-1]) == ("passed", "skipped")
