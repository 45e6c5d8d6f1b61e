"""Replay acts where it can, and never changes a result."""

import pytest

from tests import driver
from tests.integration.native.preloading import EVERY_CURE, preloaded, recorded, run, totals

FRAMES, LAUNCHES = 20, 12  # in programs/scenes.c
FRAMES_TO_LEARN = 3
TRIAL_RECORDINGS = 1

extensions = pytest.mark.parametrize("extension", ["qcom", "khr"])


def declined(capture):
    prefix = "replay/declined/"
    return {name[len(prefix) :]: n for name, n in totals(capture).items() if prefix in name}


def replay_share(scenes, *arguments):
    expected = run(scenes, *arguments).stdout
    output, capture = recorded("replay", scenes, *arguments)
    assert output == expected
    applied = totals(capture)["replay/applied"]
    assert applied + sum(declined(capture).values()) == capture.spans["kernels"].sum()
    return applied / capture.spans["kernels"].sum(), capture


@extensions
def test_random_programs_give_the_same_results_and_errors(known, random_program, extension):
    seeds = range(16)
    ledger = known(recording=extension, most_recorded=8)
    expected = run(random_program, *seeds).stdout
    launches = driver.totals(ledger).live_launches
    for strategy in "replay", EVERY_CURE, "original,replay+args,poll+flush=2,predict+replay":
        assert preloaded(strategy, random_program, *seeds).stdout == expected
        assert driver.totals(ledger).replayed_launches > launches / 20


# A long pause in mid-frame, as on a loaded machine, sends that frame live. So shares have slack.
@extensions
@pytest.mark.parametrize(
    ("scene", "least"),
    [("steady", 0.8), ("flush_each", 0.7), ("several_models", 0.7), ("remade_input", 0.3)],
)
def test_repeating_launches_are_replayed(known, scenes, extension, scene, least):
    known(recording=extension)
    share, _ = replay_share(scenes, scene, 60)
    assert least <= share <= 1 - FRAMES_TO_LEARN / 60


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        ("with_events", "the launches have events or wait lists"),
        ("profiled", "the queue is out of order or profiled"),
        ("out_of_order", "the queue is out of order or profiled"),
    ],
)
def test_other_launches_go_live_and_count_as_declined(known, scenes, scene, reason):
    known()
    assert declined(replay_share(scenes, scene)[1]) == {reason: FRAMES * LAUNCHES}


@extensions
@pytest.mark.parametrize("scene", ["falls_silent", "released_in_callback", "rebuilt"])
def test_the_program_cannot_tell(known, scenes, extension, scene):
    ledger = known(recording=extension)
    assert preloaded("replay", scenes, scene).stdout == run(scenes, scene).stdout
    preloaded("replay+args", scenes, scene)
    assert driver.totals(ledger).replayed_launches > FRAMES * LAUNCHES / 2


def test_a_buffer_freed_in_a_callback_takes_its_recording_with_it(known, scenes):
    ledger = known(recording="qcom")
    preloaded("replay", scenes, "released_in_callback")
    spent = driver.totals(ledger)
    assert spent.recordings_made == spent.recordings_freed >= TRIAL_RECORDINGS + 3


def test_a_long_run_is_recorded_in_pieces_that_the_driver_takes(known, scenes):
    known(recording="qcom", most_recorded=5)
    assert replay_share(scenes, "steady", 60)[0] > 0.8


def test_recordings_stay_within_their_bound(known, scenes):
    ledger = known(recording="qcom")
    preloaded("replay", scenes, "ever_changing", 300)
    spent = driver.totals(ledger)
    assert spent.recordings_made > 64
    assert spent.recordings_made - spent.recordings_freed <= 32


@extensions
def test_one_refused_recording_leaves_the_others(known, scenes, extension):
    known(recording=extension, fault="refused-recording", fault_at=TRIAL_RECORDINGS + 1)
    share, capture = replay_share(scenes, "several_models", 60)
    assert declined(capture)["the driver refused the recording"] > 10 * LAUNCHES
    assert share > 0.4


@pytest.mark.parametrize(
    ("knobs", "why"),
    [
        ({"recording": "qcom", "fault": "stale-replay"}, "gave wrong results"),
        ({"recording": "khr", "fault": "stale-replay"}, "gave wrong results"),
        ({"recording": "qcom", "fault": "refused-recording"}, "refused a test recording"),
        ({"recording": "advertised"}, "cannot record"),
        ({"recording": "none"}, "cannot record"),
    ],
)
def test_on_a_driver_that_fails_the_trial_it_stays_off_and_says_why(known, scenes, knobs, why):
    ledger = known(**knobs)
    expected = run(scenes, "steady").stdout
    done = preloaded("replay", scenes, "steady")
    assert done.stdout == expected
    assert done.stderr.count("replay stays off") == done.stderr.count(why) == 1
    assert driver.totals(ledger).live_launches == FRAMES * LAUNCHES
