from collections import Counter

import pytest

from clprobe.bench.engines.stacks import Profile, choose

NATIVE = Counter({"wait (a.py);clFinish (libOpenCL.so)": 90})
PYTHON = Counter({"wait (a.py)": 90})


def test_native_frames_are_kept_while_few_samples_are_lost():
    assert choose(Profile(NATIVE, lost=10), Profile(PYTHON)) == (NATIVE, [])


@pytest.mark.parametrize(
    ("native", "said"),
    [(Profile(NATIVE, lost=30), "25% of the samples"), (Profile(), "this process")],
)
def test_python_frames_stand_in_when_unwinding_fails(native, said):
    stacks, (note,) = choose(native, Profile(PYTHON))
    assert stacks == PYTHON
    assert "no native frames" in note
    assert said in note


def test_a_loss_that_cannot_be_avoided_is_stated():
    stacks, (note,) = choose(Profile(NATIVE, lost=30), Profile(PYTHON, lost=90))
    assert stacks == NATIVE
    assert "lost 25%" in note


def test_without_samples_the_note_says_why():
    nothing = Profile(problem="py-spy may not attach")
    assert choose(nothing, nothing) == ({}, ["No Python frames: py-spy may not attach."])
