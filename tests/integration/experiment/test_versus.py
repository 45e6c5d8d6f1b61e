"""Comparing whole commands."""

import os
import signal
from pathlib import Path

import pytest

from clprobe import load, versus
from tests.support import assert_parts_add_up, clprobe, interrupt_at, near


@pytest.mark.alone
def test_a_planted_difference_is_measured_and_the_output_is_not_shown(known, client):
    known(name="Test GPU", device_us=2000)
    commands = [f"{client} app_us=4000", f"{client} app_us=1000"]
    done = clprobe("versus", "--rounds=3", "--name=old", "-o", "out.json", *commands)
    result = load("out.json")
    old, new = result.cases
    assert (done.returncode, result.command, result.recommended) == (0, "versus", commands[1])
    assert [(case.name, case.command) for case in result.cases] == [
        ("old", commands[0]),
        (commands[1], commands[1]),
    ]
    assert (old.cpu_ms.app, new.cpu_ms.app) == (near(4), near(1))
    assert (len(new.rounds), len(new.series.latency_ms)) == (3, new.frames)
    assert_parts_add_up(new)
    assert "sum " not in done.stdout


def test_failing_or_falling_back_never_wins_and_is_not_repeated(known, client):
    known(name="Test GPU")
    commands = {
        "fails": f"echo once >> log; {client} exit=3",
        "good": f"{client} app_us=1000",
        "no OpenCL": "true",
        "no loop": f"{client} frames=1",
        "on the CPU": f"env -u KNOWN_NAME {client}",
        "also good": f"{client} app_us=1000 frames=21",
    }
    names = [f"--name={name}" for name in commands]
    done = clprobe("versus", "--rounds=2", *names, "-o", "out.json", *commands.values())
    result = load("out.json")
    cases = {case.name: case for case in result.cases}
    assert (done.returncode, result.cases[0].name) == (1, "good")
    assert cases["fails"].failure.startswith("exited with code 3: sum ")
    for name in "no OpenCL", "no loop", "on the CPU":
        assert "back to the CPU" in cases[name].failure
        assert f"{name} failed" in result.summary
    assert [name for name, case in cases.items() if case.vs_baseline] == ["also good"]
    assert Path("log").read_text() == "once\n"


def test_services_are_ended_and_identical_commands_get_names_of_their_own(known, client):
    known(name="Test GPU", device_us=2000)
    command = f"{client} frames=99999999"
    result = versus([command, command], seconds=0.1, rounds=1)
    assert [case.name for case in result.cases] == [command, f"{command} (2)"]
    assert all(case.frames and not case.failure for case in result.cases)


def test_ctrl_c_keeps_the_finished_turns(known, client):
    known(name="Test GPU", device_us=5000)
    flags = ["versus", "--rounds=8", "-o", "out.json", client, f"{client} kernels=5"]
    code, _ = interrupt_at(flags, "25%", lambda one: os.killpg(one.pid, signal.SIGINT))
    result = load("out.json")
    assert (code, result.complete) == (130, False)
    assert all(2 <= len(case.rounds) < 8 and not case.failure for case in result.cases)
