"""On a driver whose callbacks leave a thread spinning, each strategy costs what it does alone."""

import pytest

from clprobe import run, trace
from tests.integration.target.conftest import bench  # noqa: F401

SPINNING = {"name": "Test GPU", "spin": 1, "device_us": 5000}
FOR_EVER = 1_000_000


def lingering_ms(case):
    return sum(each.cpu_ms for each in case.threads if each.name == "known-linger")


def assert_only_callbacks_pay(result):
    assert result.after_effects[0].strategy == "callback"
    assert "After a turn of callback, the driver's thread known-linger" in result.summary
    for case in result.cases:
        if "callback" in case.name:
            assert lingering_ms(case) > 1, case.name
        else:
            assert lingering_ms(case) < 0.1, case.name


@pytest.mark.parametrize(("engine", "ms"), [("pyopencl", 150), ("native", FOR_EVER)])
def test_run_gives_the_culprit_processes_of_its_own(known, engine, ms):
    known(**SPINNING, callback_linger_ms=ms)
    names = ["event", "callback", *["poll", "callback+map"] * (engine == "native")]
    result = run(engine=engine, size=8, strategy=names, rounds=1, frames=3)
    assert [case.name for case in result.cases if case.output_verified] == names
    assert all(case.vs_baseline for case in result.cases[1:])
    assert_only_callbacks_pay(result)


def test_on_a_board_and_with_the_baseline_as_the_culprit(bench):  # noqa: F811
    serial = bench.plug_in_adreno(spin=1, device_us=5000, callback_linger_ms=FOR_EVER)
    result = run(serial=serial, size=8, strategy="callback,poll", rounds=1, frames=3)
    assert [case.name for case in result.cases] == ["callback", "poll"]
    assert_only_callbacks_pay(result)


@pytest.mark.parametrize("strategies", ["original,callback,poll", "callback,poll"])
def test_a_list_rests_until_the_thread_is_quiet(known, camera, strategies):
    known(**SPINNING, callback_linger_ms=100)
    result = trace([camera], strategy=strategies, rounds=3)
    assert [case.name for case in result.cases if len(case.rounds) >= 3] == strategies.split(",")
    assert_only_callbacks_pay(result)


def test_a_list_gives_no_figure_that_it_cannot_separate(known, camera):
    known(**SPINNING, callback_linger_ms=FOR_EVER)
    result = trace([camera], strategy="original,callback,poll", seconds=0.5)
    assert ([each.name for each in result.skipped], result.recommended) == (["poll"], None)
    assert "--strategy auto --among callback,poll" in result.summary
    assert_only_callbacks_pay(result)


def test_auto_measures_every_cure_alone_though_some_test_the_driver_first(known, camera):
    known(**SPINNING, callback_linger_ms=FOR_EVER)
    result = trace([camera], strategy="auto", among="callback,replay", rounds=1)
    assert [case.name for case in result.cases] == ["original", "callback", "replay"]
    assert_only_callbacks_pay(result)
