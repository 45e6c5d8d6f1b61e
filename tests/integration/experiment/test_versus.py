"""Comparing whole commands."""

import os
import random
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from clprobe import ClprobeError, load, versus
from clprobe.analysis.attribution.cases import compare_cases
from clprobe.analysis.comparison import merge_starts
from clprobe.experiment.restarts import Restarts
from clprobe.record.starts import Start
from clprobe.record.supervisor import End, Ending
from clprobe.result import Conditions, CpuMs, Device, Result, Thread, Workload
from tests.support import assert_parts_add_up, clprobe, interrupt_at, near


def invented(cpu_ms, frames=100, **fields):
    figures = {"frames": frames, "period_ms": 50.0, "cpu_ms": CpuMs(app=cpu_ms, host_total=cpu_ms)}
    case = replace(merge_starts.unmeasured("original", Conditions()), **figures, **fields)
    return Result(
        "versus", True, "", Device("", type="gpu"), Workload(""), Conditions(), [case], []
    )


@pytest.mark.alone
def test_a_planted_difference_is_measured_and_the_output_is_not_shown(known, client):
    known(name="Test GPU", device_us=2000)
    commands = [f"{client} app_us=4000", f"{client} app_us=1000"]
    done = clprobe("versus", "--rounds=4", "--name=old", "-o", "out.json", *commands)
    result = load("out.json")
    old, new = result.cases
    assert (done.returncode, result.command, result.recommended) == (0, "versus", commands[1])
    assert [(case.name, case.command) for case in result.cases] == [
        ("old", commands[0]),
        (commands[1], commands[1]),
    ]
    assert (old.cpu_ms.app, new.cpu_ms.app) == (near(4), near(1))
    assert (len(new.rounds), len(new.series.latency_ms)) == (4, new.frames)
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


@pytest.mark.parametrize(
    ("commands", "options", "words"),
    [
        (["true"], {}, "at least two"),
        ("true", {}, "at least two"),
        (["true", " "], {}, "not empty"),
        (["true", "true"], {"name": [*"abc"]}, "3 names for 2"),
        (["true", "true"], {"rounds": 0}, "--rounds"),
    ],
)
def test_bad_arguments(commands, options, words):
    with pytest.raises(ClprobeError, match=words):
        versus(commands, **options)


def test_drift_seldom_makes_identical_commands_differ():
    """A phone that heats up, wanders, and gives each start a level of its own."""
    chance, trials = random.Random(1), 400

    def drifting():
        level, heating = 10.0, chance.uniform(0, 0.05)
        while True:
            level *= 1 + heating + chance.gauss(0, 0.02)
            yield Start(invented(level * chance.lognormvariate(0, 0.04)), Ending(End.BY_ITSELF, 0))

    def differs():
        turns, starts = Restarts(["a", "b"]), drifting()
        turns.take(6, lambda name: next(starts))
        _, second = compare_cases(turns.result().cases, with_device=False)
        return second.vs_baseline.verdict in ("lower", "higher")

    assert sum(differs() for _ in range(trials)) <= 0.05 * trials


def test_starts_weigh_by_their_frames_and_threads_are_matched_by_name():
    first = invented(2.0, 30, threads=[Thread(1, "main", "caller", 2.0)])
    others = [Thread(7, "main", "caller", 2.0), Thread(8, "submit", "driver", 4.0, mhz=900.0)]
    [case] = merge_starts.pool([first, invented(6.0, 10, threads=others)], ["original"]).cases
    assert (case.frames, case.cpu_ms.host_total, case.load.avg.single_core_pct) == (40, 3, 6)
    assert [(each.name, each.cpu_ms, each.mhz) for each in case.threads] == [
        ("main", 2, None),
        ("submit", 1, 900),
    ]
