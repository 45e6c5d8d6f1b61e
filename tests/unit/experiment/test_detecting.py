"""Telling an after-effect from a driver's other habits, and one start's outputs from another's."""

import numpy as np
import pytest

from clprobe.analysis.attribution.after_effects import find_lingering
from clprobe.analysis.attribution.usage import WINDOW
from clprobe.experiment.outputs import compare
from clprobe.formats.capture.outputs import Output

TURN = 100_000_000
VARIANTS = [0, 1, 2, 0, 2, 1, 0]


def onsets(*loads, work=(1,) * 7, names=()):
    """Each argument has one thread's load in each turn."""
    rows = [(n * TURN, (n + 1) * TURN, variant, n // 3) for n, variant in enumerate(VARIANTS)]
    turns, cpu = np.array(rows, WINDOW), dict(enumerate(np.array(loads) * TURN))
    return [
        each.onset
        for each in find_lingering(turns, turns["variant"] == 0, np.array(work), cpu, dict(names))
    ]


@pytest.mark.parametrize(
    ("loads", "onset"),
    [
        ([0, 1, 1, 1, 1, 1, 1], 1),
        ([0, 0, 1, 0.3, 1, 0.3, 0], 2),
        ([0.3, 1, 1, 1, 1, 1, 1], 1),  # on a thread that has other work
        ([0, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1], 1),  # a thread that polls
    ],
)
def test_the_turn_that_woke_the_thread_is_found(loads, onset):
    assert onsets(loads) == [onset]


@pytest.mark.parametrize(
    "threads",
    [
        pytest.param([[0, 1, 0, 0, 0, 1, 0]], id="busy only in a strategy's own turns"),
        pytest.param([[1, 1, 1, 1, 1, 1, 1]], id="always spinning"),
        pytest.param([[0, 0, 0, 1, 1, 1, 1]], id="woken under no cure"),
        pytest.param([[0.1, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3]], id="moved to a little core"),
        pytest.param([[0.6, 0, 0, 0, 0, 0, 0], [0, *[0.6] * 6]], id="a pool"),
    ],
)
def test_other_habits_are_no_after_effect(threads):
    assert onsets(*threads) == []


def test_another_thread_s_start_up_does_not_hide_it():
    names = {0: "compiler", 1: "events"}
    assert onsets([1, 0, 0, 0, 0, 0, 0], [0, 1, 1, 1, 1, 1, 1], names=names) == [1]


def test_more_work_is_no_after_effect():
    assert onsets([0.05, *[0.5] * 6], work=[1, *[10] * 6]) == []


@pytest.mark.parametrize(
    ("first", "second", "match"),
    [
        ([[1, 2, 3, 4]], [[1, 2, 3]], (3, 0)),
        ([[1, 2, 3]], [[1, 3, 2]], (1, 2)),
        ([[1, None, 3]], [[1, 2, 3]], (2, 0)),
        ([[1, 2], [7, 8]], [[7, 8, 9], [1, 2]], (4, 0)),
        ([[1, 2], [7, 8]], [[1, 2], [7, 9]], (3, 1)),
        ([], [], (0, 0)),
    ],
)
def test_outputs_are_compared_in_order_as_far_as_both_starts_got(first, second, match):
    def streams(digests):
        return [[Output("clEnqueueReadBuffer", 4, each) for each in queue] for queue in digests]

    assert compare(streams(first), streams(second)) == match
