"""The waits, flush=N, args and throttle, and what the library records beside them."""

import pytest

from tests import driver
from tests.integration.native.preloading import (
    EVERY_CURE,
    PROGRAMS,
    preloaded,
    recorded,
    run,
    totals,
)

FRAMES, LAUNCHES = 20, 12  # in programs/scenes.c


@pytest.mark.parametrize("way", ["read", "map", "finish", "event", "poll"])
def test_in_production_every_cure_keeps_the_output(known, client, tmp_path, way):
    known(device_us=300, extensions=1, lazy=way != "poll")
    command = client, "frames=12", "threads=2", f"wait={way}"
    expected = run(*command).stdout
    for strategy in "poll+args", "predict+flush=3", EVERY_CURE:
        done = preloaded(strategy, *command)
        assert (done.stdout, done.stderr) == (expected, "")
    assert [path.name for path in tmp_path.iterdir()] == ["ledger"]


def test_an_unknown_strategy_is_named_and_the_program_goes_on(known, scenes):
    known()
    for strategy in "calback", "replay+callback", "flush=0", "flush=", "args+":
        done = preloaded(strategy, scenes, "steady")
        assert f"'{strategy}' is not a strategy" in done.stderr


@pytest.mark.parametrize("knobs", [{}, {"sync_read": 1}, {"dma_us": 4000}])
@pytest.mark.parametrize("wait", ["callback", "poll", "predict"])
def test_a_replaced_wait_leaves_the_driver_nothing_to_spin_on(known, scenes, wait, knobs):
    ledger = known(spin=1, device_us=10_000, **knobs)
    _, capture = recorded(wait, scenes, "steady", 8)
    assert totals(capture)["wait/applied"] == 8
    assert driver.totals(ledger).cpu_ms["wait"] < 8 * 0.5


def test_it_still_does_in_a_program_that_has_used_a_user_event(known, compiled):
    ledger = known(spin=1, device_us=10_000, sync_read=1)
    preloaded("poll", compiled(PROGRAMS / "hazards.c"), "callback_launches_first", 8)
    assert driver.totals(ledger).cpu_ms["wait"] < 8 * 0.5


def test_a_warm_up_on_the_reading_thread_leaves_the_cure_on(known, client):
    known(device_us=2000)
    _, capture = recorded("callback", client, "frames=20", "handover=1")
    assert totals(capture)["wait/applied"] >= 20


def test_flush_drops_the_program_s_flushes_and_makes_its_own(known, scenes):
    ledger = known(lazy=1)
    expected = run(scenes, "flush_each").stdout
    assert driver.totals(ledger).flushes == FRAMES * LAUNCHES
    assert preloaded("flush=5", scenes, "flush_each").stdout == expected
    # The watchdog may add one where this process was held up.
    assert FRAMES * (LAUNCHES // 5) <= driver.totals(ledger).flushes < FRAMES * LAUNCHES / 3


def test_a_dropped_flush_is_made_good_when_the_program_falls_silent(known, scenes):
    known(lazy=1)
    preloaded("flush=100", scenes, "falls_silent")


@pytest.mark.parametrize(("scene", "inputs"), [("steady", 1), ("remade_input", FRAMES // 5)])
def test_args_drops_only_what_is_unchanged_even_at_a_reused_address(known, scenes, scene, inputs):
    ledger = known(arg_us=1)
    expected = run(scenes, scene).stdout
    assert preloaded("args", scenes, scene).stdout == expected
    calls = sum(letter == "A" for letter, _ in driver.read_ledger(ledger))
    assert calls == FRAMES * LAUNCHES + 1 + inputs


@pytest.mark.parametrize("has_hints", [False, True])
def test_throttle_acts_where_the_device_has_the_hint(known, scenes, has_hints):
    ledger = known(throttle=has_hints)
    _, capture = recorded("throttle", scenes, "steady")
    assert totals(capture)["throttle/applied"] == has_hints * FRAMES * LAUNCHES
    assert sum(letter == "H" for letter, _ in driver.read_ledger(ledger)) == has_hints


def test_device_times_are_the_planted_ones_and_the_program_does_not_see_the_flag(known, scenes):
    known(kernel_us=700)
    expected = run(scenes, "hides_profiling").stdout
    assert "flags 0, times -7\nflags 2, times 0\n" in expected
    output, capture = recorded("original", scenes, "hides_profiling", CLPROBE_DEVICE_TIMES="1")
    assert output == expected
    times = capture.device_times
    assert len(times) == FRAMES * LAUNCHES + 2
    assert times["end"] - times["start"] == pytest.approx(700_000, rel=0.1)


def test_a_map_for_reading_and_writing_is_booked_by_what_it_is_used_for(known, scenes):
    known()
    _, capture = recorded("original", scenes, "maps_both_ways")
    assert capture.spans["uploaded"].sum() == FRAMES * 256
    assert capture.spans["downloaded"].sum() == FRAMES * 64


@pytest.mark.parametrize("scene", ["steady", "told_by_callback", "transfers_apart"])
def test_a_batch_runs_from_its_input_to_its_output(known, scenes, scene):
    known(device_us=2000)
    batches = recorded("original", scenes, scene)[1].batches
    assert batches["uploaded"].tolist() == batches["downloaded"].tolist() == [256] * FRAMES
    assert (batches["done"] - batches["begin"] >= 2_000_000).all()


def test_exit_in_a_signal_handler_ends_a_program_under_cures(known, scenes):
    known()
    for microseconds in range(0, 1000, 200):
        recorded("original,replay", scenes, "exits_in_handler", microseconds)
