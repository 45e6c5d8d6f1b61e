"""Replay acts where it can, says why where it cannot, and never changes a result."""

from statistics import mode

import pytest

from clprobe.formats.records import TallyKind
from tests import driver
from tests.integration.native.preloading import PROGRAMS, preloaded, recorded, run, totals

FRAMES, LAUNCHES = 20, 12  # in programs/scene.h
FRAMES_TO_LEARN = 3
CHANGING_VALUE = "an argument changes from frame to frame"
UNTESTED = "an argument is of a kind that has not passed a test on this driver"

extensions = pytest.mark.parametrize("extension", ["qcom", "khr"])


@pytest.fixture(scope="module")
def frameworks(compiled):
    return compiled(PROGRAMS / "frameworks.c")


def counted(capture, prefix):
    """By reason, and by (reason, kernel, argument)."""
    found = {}
    for name, count in (totals(capture) + totals(capture, TallyKind.OBSTACLE)).items():
        if name.startswith(prefix):
            reason, *blamed = name.removeprefix(prefix).split("\n")
            found[(reason, blamed[0], int(blamed[1])) if blamed else reason] = count
    return found


def declined(capture):
    return counted(capture, "replay/declined/")


def usual_frame(ledger):
    """What the driver got in most of the last frames: Q for a replay, and K for a live launch."""
    calls = "".join(call.upper() for call, _ in driver.read_ledger(ledger) if call in "UQqK")
    return mode(calls.split("U")[-20:])


def replay_share(program, *arguments):
    expected = run(program, *arguments).stdout
    output, capture = recorded("replay", program, *arguments)
    assert output == expected
    applied, launches = totals(capture)["replay/applied"], capture.spans["kernels"].sum()
    reasons = [count for reason, count in declined(capture).items() if isinstance(reason, str)]
    assert applied + sum(reasons) == launches
    return applied / launches, capture


# A long pause in mid-frame, as on a loaded machine, sends that frame live. So shares have slack.
@extensions
@pytest.mark.parametrize(
    "scene",
    [
        "steady",
        "unread_events",
        "chained_events",
        "callbacks",
        "new_kernels",
        "views",
        "two_outputs_by_turns",
    ],
)
def test_a_framework_s_frame_is_replayed_in_one_piece(known, frameworks, extension, scene):
    ledger = known(recording=extension)
    assert 0.85 <= replay_share(frameworks, scene, 100)[0] <= 1 - FRAMES_TO_LEARN / 100
    assert usual_frame(ledger) == "Q"


@extensions
@pytest.mark.parametrize(
    ("scene", "least"), [("flush_each", 0.7), ("several_models", 0.7), ("remade_input", 0.3)]
)
def test_launches_are_replayed_across_flushes_and_changes(known, scenes, extension, scene, least):
    known(recording=extension)
    assert replay_share(scenes, scene, 60)[0] >= least


@pytest.mark.parametrize(
    "knobs",
    [
        {"recording": "khr"},
        {"recording": "qcom", "updates": "refused"},
        {"recording": "qcom", "updates": "ignored"},
    ],
)
def test_without_updates_changing_launches_go_live_between_replays(known, frameworks, knobs):
    known(**knobs)
    share, capture = replay_share(frameworks, "changing_values", 100, 33)
    assert 0.8 <= share < 30 / 33
    assert declined(capture)[CHANGING_VALUE, "blend", 2] >= 3 * 90


@pytest.mark.parametrize("updates", ["", "kept"])
@pytest.mark.parametrize("scene", ["changing_values", "one_changing_value"])
def test_with_updates_they_are_replayed_too(known, frameworks, updates, scene):
    known(recording="qcom", updates=updates)
    assert replay_share(frameworks, scene, 200, 33)[0] > 30 / 33


@pytest.mark.parametrize(
    ("scene", "obstacle", "foreseen"),
    [
        (
            "moving_range",
            ("the work size or offset changes from frame to frame", "blend", -1),
            True,
        ),
        ("new_buffer", ("an argument is another buffer or image in each frame", "blend", 1), True),
        ("sampler", ("an argument is a sampler", "sample", 2), True),
        ("shared_memory", ("a kernel uses shared virtual memory", "blend", 1), True),
        (
            "cloned_kernel",
            ("an argument was not set with clSetKernelArg on this kernel", "blend", 2),
            True,
        ),
        (
            "other_queue",
            ("a launch waits for a user event or for another queue", "blend", -1),
            True,
        ),
        ("no_buffer", (UNTESTED, "skip", 1), False),
        ("foreign_buffer", (UNTESTED, "skip", 1), False),
    ],
)
def test_one_launch_that_must_go_live_is_named_and_spares_the_rest(
    known, frameworks, scene, obstacle, foreseen
):
    known()
    share, capture = replay_share(frameworks, scene, 40)
    assert share > 0.7
    assert 35 <= declined(capture)[obstacle] <= 40
    if foreseen:
        _, plain = recorded("original", frameworks, scene, 40)
        assert 35 <= counted(plain, "unreplayable/")[obstacle] <= 40
        assert 35 * LAUNCHES <= totals(plain)["replayable-launches"] <= 37 * LAUNCHES


def test_a_value_that_changes_only_between_frames_is_no_repeat(known, frameworks):
    known()
    obstacle = CHANGING_VALUE, "blend", 2
    share, capture = replay_share(frameworks, "one_changing_value")
    assert (share, declined(capture)[obstacle]) == (0, (FRAMES - 1) * LAUNCHES)
    _, plain = recorded("original", frameworks, "one_changing_value")
    assert counted(plain, "unreplayable/")[obstacle] == (FRAMES - 1) * LAUNCHES
    assert totals(plain)["replayable-launches"] == 0


def test_a_long_plain_trace_estimates_the_share_from_samples(known, frameworks):
    known(skip_kernels=1)
    _, plain = recorded("original", frameworks, "changing_values", 3000, 66)
    assert totals(plain)["replayable-launches"] == pytest.approx(3000 * 60, rel=0.05)
    assert counted(plain, "unreplayable/")[CHANGING_VALUE] == pytest.approx(3000 * 6, rel=0.15)


@pytest.mark.parametrize(
    ("scene", "reason"),
    [("profiled", "the queue is profiled"), ("out_of_order", "the queue is out of order")],
)
def test_some_queues_always_go_live(known, scenes, scene, reason):
    known()
    assert declined(replay_share(scenes, scene)[1])[reason] == FRAMES * LAUNCHES


def test_a_stretch_that_costs_more_to_replay_than_to_launch_goes_live(known, frameworks):
    known(enqueue_us=100, replay_us=2000)
    share, capture = replay_share(frameworks, "steady", 8, 4)
    assert (share, declined(capture)["too few launches repeat in a row"]) == (0, 7 * 4)
    assert replay_share(frameworks, "steady", 8, 40)[0] > 0


def test_it_learns_not_to_hold_what_the_program_waits_for_unseen(known, frameworks):
    ledger = known(lazy=1)
    assert replay_share(frameworks, "waits_by_callback", 60)[0] > 0.7
    assert usual_frame(ledger) == "QQ"


@extensions
@pytest.mark.parametrize("scene", ["falls_silent", "released_in_callback", "rebuilt"])
def test_the_program_cannot_tell(known, scenes, extension, scene):
    known(recording=extension)
    output, capture = recorded("replay+args", scenes, scene)
    assert output == run(scenes, scene).stdout
    assert totals(capture)["replay/applied"] > FRAMES * LAUNCHES / 2


@extensions
def test_memory_is_freed_when_the_program_releases_it(known, frameworks, extension):
    ledger = known(recording=extension)
    assert replay_share(frameworks, "frees_memory")[0] > 0.3
    spent = driver.totals(ledger)
    assert spent.recordings_made == spent.recordings_freed


def test_a_long_stretch_is_recorded_in_pieces_that_the_driver_takes(known, scenes):
    known(recording="qcom", most_recorded=5)
    assert replay_share(scenes, "steady", 60)[0] > 0.8


def test_a_long_test_recording_that_is_refused_is_tried_shorter(known, scenes):
    ledger = known(fault="refused-recording", fault_at=2)
    assert preloaded("replay", scenes, "steady", 60).stderr == ""
    assert driver.totals(ledger).live_launches < 30 * LAUNCHES


def test_recordings_stay_within_their_bound(known, scenes):
    ledger = known(recording="qcom", updates="refused")
    preloaded("replay", scenes, "ever_changing", 3000)
    spent = driver.totals(ledger)
    assert spent.recordings_made > 600
    assert spent.recordings_made - spent.recordings_freed <= 512


@extensions
def test_a_kernel_that_the_driver_will_not_record_leaves_the_others(known, scenes, extension):
    ledger = known(recording=extension)
    recorded("replay", scenes, "steady", 0)
    first_of_the_program = driver.totals(ledger).recordings_made + 1
    known(recording=extension, fault="refused-recording", fault_at=first_of_the_program)
    share, capture = replay_share(scenes, "steady", 60)
    assert declined(capture)["the driver refused the recording", "blend", -1] > 50
    assert share > 0.7


@pytest.mark.parametrize(
    ("knobs", "why"),
    [
        ({"recording": "qcom", "fault": "stale-replay"}, "gave wrong results"),
        ({"recording": "khr", "fault": "stale-replay"}, "gave wrong results"),
        ({"recording": "qcom", "records_only": 8}, "gave wrong results"),
        ({"recording": "khr", "records_only": 300}, "gave wrong results"),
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
