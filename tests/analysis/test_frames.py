"""Finding frames in invented spans. A letter is a batch of kernels; a capital also reads."""

import numpy as np
import pytest

from clprobe.analysis.frames import find_frames
from clprobe.capture.records import SPAN, Flag


def spans(letters):
    made = np.zeros(len(letters), SPAN)
    made["start"] = 10 * np.arange(len(letters))
    made["end"] = made["start"] + 10
    made["flags"] = Flag.WAITED
    made["kernels"] = [letter.isalpha() for letter in letters]
    made["signature"] = [1000 * ord(letter.lower()) for letter in letters]
    made["downloaded"] = [letter.isupper() or letter == "." for letter in letters]
    made["uploaded"] = [letter == "^" for letter in letters]
    return made


@pytest.mark.parametrize(
    ("letters", "frames", "kernels"),
    [
        ("A" * 10, 10, 1),
        ("^a.." * 10, 10, 1),
        ("abaC" * 10, 10, 4),
        ("xyz" + "abaC" * 10 + "ab", 10, 4),  # killed in mid-frame
        (("a" * 20 + "A") * 6, 6, 21),  # a wait after each of many equal layers
        ("a" * 30 + "b" * 40 + "abC" * 8, 8, 3),  # tuning first
        (("aB" * 15 + "z") * 4, 60, 2),  # housekeeping now and then
    ],
)
def test_frames(letters, frames, kernels):
    found = find_frames(spans(letters))
    assert found.warm_up + len(found.steady) == frames
    assert set(found.steady["kernels"]) == {kernels}


@pytest.mark.parametrize("letters", ["", "..", "AA", "ABCDEFG", "AxAyzAwvuA"])
def test_no_frames(letters):
    assert find_frames(spans(letters)) is None


def test_slow_first_frames_are_warm_up():
    made = spans("A" * 12)
    made["start"][:3] -= 100
    assert find_frames(made).warm_up == 3
