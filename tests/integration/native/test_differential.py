"""Random programs, with and without each cure: outputs, error codes and events must not differ."""

import pytest

from tests import driver
from tests.integration.native.preloading import EVERY_CURE, preloaded, recorded, run

pytestmark = pytest.mark.untimed

SEEDS = range(11)  # with two lanes each, every habit comes twice
TURNS = "original,replay+args,poll+flush=2,predict+replay,callback"
DRIVERS = {
    "plain": {},
    "full queues": {"depth": 4, "most_recorded": 8, "updates": "kept"},
    "nothing starts before a flush": {"lazy": 1, "updates": "refused"},
    "reads block": {
        "sync_read": 1,
        "callback_late_us": 50,
        "updates": "ignored",
    },
}


@pytest.mark.parametrize("habits", DRIVERS)
def test_no_cure_changes_a_random_program(known, random_program, habits):
    ledger = known(**DRIVERS[habits])
    expected = run(random_program, *SEEDS).stdout
    launches = driver.totals(ledger).live_launches
    assert len(set(expected.split())) == 3 * len(SEEDS)
    for extension in "qcom", "khr":
        known(recording=extension, throttle=1, **DRIVERS[habits])
        for strategy in "replay", EVERY_CURE:
            assert preloaded(strategy, random_program, *SEEDS).stdout == expected, extension
            assert driver.totals(ledger).live_launches < 0.95 * launches
        assert recorded(TURNS, random_program, *SEEDS)[0] == expected, extension


@pytest.mark.parametrize("strategy", ["original", "callback", "poll", "predict", "flush=3", "args"])
def test_nor_does_any_cure_alone(known, random_program, strategy):
    known(lazy=1, depth=4)
    expected = run(random_program, *SEEDS[:6]).stdout
    assert preloaded(strategy, random_program, *SEEDS[:6]).stdout == expected
