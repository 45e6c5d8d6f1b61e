"""Sampling stacks never breaks the program, and a long run stays within its bound."""

import os
import subprocess
from pathlib import Path

import pytest

from clprobe import trace
from clprobe.formats.capture.inside import read_stack_samples
from clprobe.formats.capture.read import read
from tests.integration.inside import HERE, SOURCES


@pytest.fixture(scope="module")
def awkward(compiled, launcher):
    return [compiled(HERE / "awkward.c"), launcher[1]]


@pytest.mark.parametrize(
    "habit",
    [
        "own_profiler",
        "reset_handlers",
        "short_sleeps",
        "full_stack",
        "wild_registers",
        "fork_and_exec",
        "many_threads",
    ],
)
def test_the_program_is_sampled_and_unharmed(awkward, habit):
    result = trace([*awkward, habit], stacks=True)
    assert result.exit_code == 0
    assert result.stacks


def test_no_sleep_is_cut_short_on_an_old_kernel_s_timer(awkward):
    result = trace(["setarch", "--uname-2.6", *awkward, "short_sleeps"], stacks=True)
    assert result.exit_code == 0
    assert result.stacks


def test_a_program_that_takes_the_signal_keeps_it(awkward):
    result = trace([*awkward, "own_signal"], stacks=True)
    assert result.exit_code == 0
    assert any("SIGURG" in note for note in result.notes)
    assert result.sampled_share < 0.9


@pytest.mark.untimed
def test_a_long_run_is_thinned_and_still_adds_up(compiled):
    program = compiled(HERE / "long_run.c", "-O0", *SOURCES)
    count = 300_000  # 20 minutes of a busy core, and over 9 MB if all were kept
    settings = {**os.environ, "CLPROBE_STACKS": "1"}
    subprocess.run([program, "capture", str(count)], env=settings, check=True)
    samples = read_stack_samples(read(Path("capture").read_bytes()))
    assert Path("capture").stat().st_size < 5.5 * 2**20
    assert (2.0 ** samples["thinning"]).sum() == pytest.approx(count, rel=0.01)
