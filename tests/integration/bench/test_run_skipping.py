"""A strategy that the driver fails in is skipped, but only if the strategy is to blame."""

import pytest

from clprobe import ClprobeError, run
from clprobe.strategies.strategy import WAITS

pytestmark = pytest.mark.untimed

QUICK = {"engine": "native", "size": 8, "rounds": 2, "frames": 2}


def names(items):
    return [each.name for each in items]


def test_the_default_run_goes_on_without_recordings_that_are_only_advertised(known):
    known(recording="advertised", throttle=1)
    result = run(engine="native", size=8, rounds=1, frames=1)
    assert result.complete
    assert names(result.cases) == [*WAITS, "callback+map", "blocking+throttle"]
    assert names(result.skipped) == ["blocking+replay", "callback+replay"]
    assert all("RecordingQCOM" in each.reason for each in result.skipped)


@pytest.mark.parametrize("at", [1, 5], ids=["first-round", "second-round"])
def test_a_crash_in_the_baseline_makes_the_next_strategy_the_baseline(known, at):
    known(fault="replay-crash", fault_at=at)
    result = run(strategy="event+replay,blocking,poll", **QUICK)
    assert result.complete
    assert [(each.name, each.frames, each.output_verified) for each in result.cases] == [
        ("blocking", 4, True),
        ("poll", 4, True),
    ]
    assert result.cases[1].vs_baseline is not None
    (skipped,) = result.skipped
    assert skipped.name == "event+replay"
    assert "crashed with SIGSEGV" in skipped.reason


def test_a_failure_that_any_strategy_would_meet_is_blamed_on_none(known):
    known(fault="crash", fault_at=3 + 2 * 3 + 3 * 3 + 2)  # the warm-up, one round and its rests
    with pytest.raises(ClprobeError, match="crashed with SIGSEGV") as stopped:
        run(strategy="event,poll", **QUICK)
    result = stopped.value.result
    assert (result.complete, result.skipped) == (False, [])
    assert [each.frames for each in result.cases] == [2, 2]


def test_the_only_strategy_is_not_skipped(known):
    known(fault="refused-recording")
    with pytest.raises(ClprobeError, match="failed with CL_"):
        run(strategy="blocking+replay", **QUICK)
