"""`trace` on programs of the shapes that real applications have, against their own clocks."""

import json
import os
from pathlib import Path

import pytest

import clprobe
from tests.support import assert_parts_add_up, finding_ids

pytestmark = pytest.mark.alone

SOURCE = Path(__file__).parent / "programs" / "shapes.c"


@pytest.fixture
def trace(known, compiled, capfd):
    """Gives the result, and what the program says of itself."""

    def run(shape, frames, knobs=None, **options):
        known(**{"enqueue_us": 100, "kernel_us": 300, **(knobs or {})})
        result = clprobe.trace([compiled(SOURCE), shape, str(frames)], **options)
        assert result.exit_code == 0
        return result, json.loads(capfd.readouterr().out)

    return run


def frames_found(result):
    return result.cases[0].frames + result.start_up.frames


@pytest.mark.parametrize(
    ("shape", "loops"),
    [
        ("irregular", [3, 30]),
        ("cascade", [12, 4]),
        ("phases", [8, 24]),
        ("two_threads", [3, 18]),
        ("pool", [12]),
        ("new_threads", [12]),
        ("handing_over", [12]),
        ("changing_sizes", [12]),
        ("decoding", [24]),
        ("tuning", [12]),
        ("waiting_for_each", [12]),
        ("double_buffering", [12]),
        ("only_flushing", [12]),
        ("flat_out", [12]),
    ],
)
def test_every_frame_and_all_of_the_cpu_is_found(trace, shape, loops):
    result, truth = trace(shape, 70)
    case = result.cases[0]
    assert [loop.kernels for loop in result.loops] == loops
    # A pipeline's last frame launches nothing, and is left out.
    assert frames_found(result) == 70 - (shape == "double_buffering")
    assert case.frames >= 55
    assert case.kernels_per_frame == pytest.approx(truth["launches"] / 70, rel=0.1)
    assert case.process_cpu_ms == pytest.approx(truth["cpu_ms"], rel=0.1)
    assert case.period_ms == pytest.approx(truth["period_ms"], rel=0.1)
    assert_parts_add_up(case)
    assert min(result.coverage.cpu, result.coverage.kernels) > 0.95
    assert len(case.rounds) >= 10


def test_latency_under_double_buffering_is_from_input_to_output(trace):
    result, truth = trace("double_buffering", 60)
    case = result.cases[0]
    assert case.frame_ms.mean == pytest.approx(truth["latency_ms"], rel=0.1)
    assert case.frame_ms.mean > 1.5 * case.period_ms


@pytest.mark.parametrize("shape", ["irregular", "pool", "handing_over", "waiting_for_each"])
def test_comparing_ends_in_a_verdict(trace, shape):
    knobs = {"spin": 1, "kernel_us": 600}
    result, _ = trace(shape, 100, knobs, strategy="original,callback")
    spinning, sleeping = result.cases
    assert sleeping.vs_baseline.verdict == "lower"
    assert sleeping.cpu_ms.wait < spinning.cpu_ms.wait / 3
    assert sleeping.cpu_ms.enqueue == pytest.approx(spinning.cpu_ms.enqueue, rel=0.25)
    assert sleeping.cures["callback"].acted


def test_taking_turns_does_not_change_a_pool_s_figures(trace):
    result, truth = trace("pool", 100, strategy="original,callback")
    for case in result.cases:
        assert case.process_cpu_ms == pytest.approx(truth["cpu_ms"], rel=0.1)
        assert case.period_ms == pytest.approx(truth["period_ms"], rel=0.15)
        assert case.cpu_ms.app == pytest.approx(2, rel=0.15)


def test_threads_that_wake_together_have_a_true_peak(trace):
    result, truth = trace("bursts", 200, strategy="original,callback")
    load = 100 * truth["cpu_ms"] / truth["period_ms"]
    for case in result.cases:
        assert 100 * case.process_cpu_ms / case.period_ms == pytest.approx(load, rel=0.25)
        assert case.load.max.single_core_pct < min(2 * load, 100 * os.cpu_count())


def test_a_program_that_falls_back_to_the_cpu_has_its_load_and_no_frames(trace):
    result, truth = trace("falling_back", 40)
    case = result.cases[0]
    assert (case.frames, result.loops) == (0, [])
    assert case.cpu_ms.app == pytest.approx(40 * truth["cpu_ms"], rel=0.1)
    assert case.period_ms == pytest.approx(40 * truth["period_ms"], rel=0.15)
    assert "low-coverage" not in finding_ids(result)


def test_each_launch_gets_its_time_on_the_device(trace):
    knobs = {"named_us": "detect:200,track:900"}
    result, _ = trace("only_flushing", 40, knobs, device_times=True)
    assert [each.device_ms for each in result.operators] == pytest.approx(
        [0.2] * 8 + [0.9] * 4, rel=0.1
    )
    starts = [each.device_start_ms for each in result.operators]
    assert starts == sorted(starts)
    assert result.operators[-1].then == "flush"
    assert result.device_idle == pytest.approx(1 - 5.2 / result.cases[0].period_ms, abs=0.05)
    assert any("disturbed" in note for note in result.notes)
