from collections import Counter

import pytest

from clprobe.engine.stacks import Recording, choose

NATIVE = Counter({"wait (a.py);clFinish (libOpenCL.so)": 90})
PYTHON = Counter({"wait (a.py)": 90})


def test_native_frames_are_kept_while_few_samples_are_lost():
    assert choose(Recording(NATIVE, lost=10), Recording(PYTHON)) == (NATIVE, [])


@pytest.mark.parametrize(
    ("native", "said"),
    [(Recording(NATIVE, lost=30), "25% of the samples"), (Recording(), "this process")],
)
def test_python_frames_stand_in_when_unwinding_fails(native, said):
    stacks, (note,) = choose(native, Recording(PYTHON))
    assert stacks == PYTHON
    assert "no native frames" in note
    assert said in note


def test_a_loss_that_cannot_be_avoided_is_stated():
    stacks, (note,) = choose(Recording(NATIVE, lost=30), Recording(PYTHON, lost=90))
    assert stacks == NATIVE
    assert "lost 25%" in note


def test_without_samples_the_note_says_why():
    nothing = Recording(problem="py-spy may not attach")
    assert choose(nothing, nothing) == ({}, ["No stacks: py-spy may not attach."])
