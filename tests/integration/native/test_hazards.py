"""Valid programs that a careless cure would hang or mislead, and the check of a wrong recording."""

import pytest

from tests import driver
from tests.integration.native.preloading import PROGRAMS, preloaded, recorded, run, totals

extensions = pytest.mark.parametrize("extension", ["qcom", "khr"])


@pytest.fixture(scope="module")
def hazards(compiled):
    return compiled(PROGRAMS / "hazards.c")


@pytest.fixture(scope="module")
def flushes(compiled):
    source = PROGRAMS / "flushes.c"
    return compiled(source, "-Wl,--no-as-needed", compiled(source, "-DDRIVER", "-shared", "-fPIC"))


def checks(program, *arguments):
    output, capture = recorded("replay", program, *arguments, CLPROBE_CHECK="1")
    found = {name: count for name, count in totals(capture).items() if name.startswith("check/")}
    return output, found


@extensions
@pytest.mark.parametrize(
    "scene",
    ["callback_enqueues", "callback_launches_first", "launches_under_lock", "gate_opens_late"],
)
def test_replay_hangs_no_program_on_a_short_queue(known, hazards, monkeypatch, extension, scene):
    # The driver has one thread, and does nothing else while a callback runs on it.
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "1")
    known(recording=extension, depth=16 if scene == "launches_under_lock" else 4)
    output, capture = recorded("replay", hazards, scene)
    assert output == run(hazards, scene).stdout
    assert totals(capture)["replay/applied"] > 0


@pytest.mark.parametrize("scene", ["flush_after_a_read", "exit", "pthread_exit"])
def test_a_dropped_flush_is_never_lost_and_the_process_still_ends(flushes, scene):
    preloaded("flush=10", flushes, scene)


def test_args_assumes_nothing_about_a_clone(known, hazards):
    ledger = known(arg_us=1)
    preloaded("args", hazards, "sets_a_clone")
    assert sum(call == "A" for call, _ in driver.read_ledger(ledger)) == 2 * 3


@pytest.mark.parametrize("wait", ["callback", "poll", "predict"])
def test_a_wait_keeps_reads_blocking_where_others_give_stale_data(known, scenes, wait):
    ledger = known(fault="stale", spin=1, device_us=5000)
    expected = run(scenes, "steady", 8).stdout
    assert preloaded(wait, scenes, "steady", 8).stdout == expected
    assert driver.totals(ledger).cpu_ms["wait"] < 8 * 0.5


@extensions
@pytest.mark.parametrize("scene", ["steady", "views", "changing_values", "callbacks"])
def test_the_check_proves_a_sound_recording_and_leaves_no_trace(known, compiled, extension, scene):
    known(recording=extension)
    program = compiled(PROGRAMS / "frameworks.c")
    output, found = checks(program, scene, 30)
    assert output == run(program, scene, 30).stdout
    assert list(found) == ["check/same"]


@extensions
@pytest.mark.parametrize("inputs", ["changing", "fixed"])
def test_the_check_finds_a_recording_that_loses_kernels(known, scenes, hazards, extension, inputs):
    known(recording=extension, records_only=8)
    command = (scenes, "steady") if inputs == "changing" else (hazards, "fixed_input")
    assert checks(*command) == (run(*command).stdout, {"check/different": 1})


def test_the_check_cannot_tell_where_live_runs_differ(known, hazards):
    known()
    _, found = checks(hazards, "never_the_same")
    assert list(found) == ["check/unknown/two live runs gave different results"]
