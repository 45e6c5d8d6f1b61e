"""The cure library inside a program: when it acts, what it says, and what `trace` makes of it."""

import re

import pytest

from clprobe.result import Device
from clprobe.ship.cure import Cure
from clprobe.ship.library import make_library
from tests import driver
from tests.integration.native.preloading import LIBRARY, PROGRAMS, recorded, run, totals

FRAMES = 20  # in programs/app.c
NULL = Device("Null device", version="OpenCL 1.2 null", driver="OpenCL 1.2 null")
WAITING, ACTING, OFF, TOO_LATE, OTHER_DEVICE, UNABLE = range(6)  # as in clprobe_cure.h


@pytest.fixture
def carrier(compiled, launcher, tmp_path):
    """Makes libcure.so, and gives the command of a program that is linked to it."""
    app = compiled(PROGRAMS / "app.c", *driver.SHARED)

    def carrying(strategy, device=None, before=()):
        library = make_library(Cure(strategy, device, ""), LIBRARY.parent.name, "libcure.so")
        (tmp_path / "libcure.so").write_bytes(library)
        flags = ["-Wl,--no-as-needed", *before, f"-L{tmp_path}", "-lcure", "-Wl,-rpath,$ORIGIN"]
        return [driver.build(PROGRAMS / "carrier.c", tmp_path, *flags), app, launcher[1]]

    return carrying


def outcome(output):
    """The callbacks that the driver was asked for, the state, and the count of replaced waits."""
    return tuple(map(int, output.split()[:3]))


@pytest.mark.parametrize("device", [None, NULL])
def test_it_acts_on_the_proved_device_and_says_nothing(carrier, device):
    done = run(*carrier("callback", device), CLPROBE_STRATEGY="poll", CLPROBE_CAPTURE=".")
    callbacks, state, waits = outcome(done.stdout)
    assert (callbacks >= FRAMES, state, waits, done.stderr) == (True, ACTING, FRAMES, "")


@pytest.mark.parametrize("field", ["name", "version", "driver"])
def test_elsewhere_it_passes_every_call_on_and_says_so_once(carrier, field):
    device = Device(**{**vars(NULL), field: "Another"})
    done = run(*carrier("callback", device))
    assert outcome(done.stdout) == (0, OTHER_DEVICE, 0)
    [line] = done.stderr.splitlines()
    assert 'is off on this device: it was proved on "Another", and this is' in line
    assert done.stdout.split(maxsplit=3)[3].strip() in line  # clprobe_reason


@pytest.mark.parametrize("settings", [{"CLPROBE_STRATEGY": "original"}, {"TURN_OFF": "1"}])
def test_it_can_be_turned_off(carrier, settings):
    done = run(*carrier("callback", NULL), **settings)
    assert (outcome(done.stdout), done.stderr) == ((0, OFF, 0), "")


def test_a_cure_that_the_driver_cannot_serve_says_so_once(carrier):
    done = run(*carrier("replay"))
    assert outcome(done.stdout)[1] == UNABLE
    said = 'clprobe: the cure "replay" cannot act: the driver cannot record launches.\n'
    assert done.stderr == said


def test_linked_after_the_driver_it_says_that_it_came_too_late(carrier, launcher):
    done = run(*carrier("replay", before=[launcher[1]]))
    assert outcome(done.stdout)[1] == TOO_LATE
    assert re.fullmatch(r"clprobe: .* too late: libnull.so was loaded ahead .*\n", done.stderr)


def test_the_tracer_measures_a_program_with_the_cure_that_it_carries(carrier):
    output, capture = recorded("original", *carrier("callback", NULL))
    assert outcome(output)[1:] == (ACTING, FRAMES)
    assert totals(capture)["wait/applied"] == FRAMES
    assert (capture.values("variant"), capture.values("shipped")) == (["original"], ["callback"])


@pytest.mark.parametrize("state", [TOO_LATE, OTHER_DEVICE])
def test_the_tracer_shows_no_cure_where_the_program_would_have_none(carrier, launcher, state):
    late = state == TOO_LATE
    command = carrier("callback", None if late else Device("Another"), [launcher[1]] * late)
    output, capture = recorded("original", *command)
    assert outcome(output) == (0, state, 0)
    assert not totals(capture)["wait/applied"]
