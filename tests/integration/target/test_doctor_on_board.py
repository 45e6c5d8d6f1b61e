"""doctor over the real adb and adbd."""

import json
from pathlib import Path

from tests.support import clprobe, interrupt_at


def checks_that(status):
    checks = json.loads(Path("out.json").read_text())["checks"]
    return {each["name"]: each["detail"] for each in checks if each["status"] == status}


def test_a_board_passes_and_its_planted_character_is_found(bench):
    costs = {"enqueue_us": 50, "kernel_thread_us": 80, "flush_us": 100, "kernel_us": 200}
    serial = bench.plug_in_adreno(spin=1, recording="qcom", throttle=1, ioctls=1, **costs)
    done = clprobe("doctor", "--serial", serial, "-o", "out.json")
    assert (done.returncode, checks_that("failed")) == (0, {})
    assert checks_that("skipped").keys() <= {"fp16", "sensors"}
    assert "It spins while it waits" in done.stdout

    text = Path("out.json").read_text()
    assert serial not in text
    assert str(bench.folder) not in text
    character = json.loads(text)["character"]
    # The planted costs come on top of PoCL's own, and of waking the driver's thread.
    assert 130 < character["launch_us"] < 130 + 45
    assert 50 < character["launch_caller_us"] < 50 + 25
    assert 85 < character["flush_us"] < 100 + 30
    assert character["replayed_launch_us"] < 25
    bench.assert_left_clean()


def test_a_pulled_cable_fails_one_check(bench):
    serial = bench.plug_in_adreno()
    arguments = "doctor", "--serial", serial, "-o", "out.json"
    code, _ = interrupt_at(arguments, "Checking poll", lambda _: bench.daemon.kill())
    assert code == 1
    (detail,) = checks_that("failed").values()
    assert "connection to SERIAL was lost" in detail
    assert "buffers" in checks_that("passed")
