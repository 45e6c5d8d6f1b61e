"""`trace` on programs of the shapes that real applications have, against their own clocks."""

import json

import pytest

import clprobe
from benchmarks.shapes import LOOPS, SOURCE
from tests.support import assert_parts_add_up, finding_ids

pytestmark = pytest.mark.alone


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


# Those whose frames depend on what the library records. benchmarks/shapes.py tries them all.
@pytest.mark.parametrize(
    "shape", ["cascade", "new_threads", "handing_over", "tuning", "only_flushing", "flat_out"]
)
def test_every_frame_and_all_of_the_cpu_is_found(trace, shape):
    result, truth = trace(shape, 50)
    case = result.cases[0]
    assert [loop.kernels for loop in result.loops] == LOOPS[shape]
    assert frames_found(result) == 50
    assert case.frames >= 39
    assert case.kernels_per_frame == pytest.approx(truth["launches"] / 50, rel=0.1)
    assert case.process_cpu_ms == pytest.approx(truth["cpu_ms"], rel=0.1)
    assert case.period_ms == pytest.approx(truth["period_ms"], rel=0.1)
    assert_parts_add_up(case)
    assert min(result.coverage.cpu, result.coverage.kernels) > 0.95


@pytest.mark.parametrize(
    ("shape", "periods"),
    [("double_buffering", 2), ("waiting_for_each", 1), ("stages", 1), ("chained_stages", 1)],
)
def test_latency_is_from_a_frame_s_input_to_its_output(trace, shape, periods):
    result, truth = trace(shape, 30, {"kernel_us": 600, "write_us": 1000, "dma_us": 1000})
    case = result.cases[0]
    assert [loop.kernels for loop in result.loops] == LOOPS[shape]
    assert case.frame_ms.mean == pytest.approx(periods * case.period_ms, rel=0.1)
    assert case.period_ms == pytest.approx(truth["period_ms"], rel=0.1)


def test_a_named_kernel_begins_each_frame(trace):
    result, truth = trace("irregular", 42, frame="detect")
    assert frames_found(result) == 12 + 1  # it is launched in setting up, too
    assert result.cases[0].period_ms == pytest.approx(3.5 * truth["period_ms"], rel=0.15)


def test_only_the_thread_that_keeps_its_own_time_is_background(trace):
    result, _ = trace("helpers", 120, fps=10)
    case = result.cases[0]
    _, busy = sorted(each.cpu_ms for each in case.threads if each.role == "app")[-2:]
    assert case.background_pct == pytest.approx(100 * busy / case.period_ms, abs=1)
    following = case.cpu_ms.host_total - busy
    assert case.load_at_rate.single_core_pct == pytest.approx(
        case.background_pct + following, abs=1
    )


def test_a_pool_of_threads_takes_turns_and_keeps_its_figures(trace):
    result, _ = trace("pool", 80, {"spin": 1, "kernel_us": 600}, strategy="original,callback")
    spinning, sleeping = result.cases
    assert sleeping.vs_baseline.verdict == "lower"
    assert sleeping.cures["callback"].acted
    assert sleeping.cpu_ms.wait < spinning.cpu_ms.wait / 3
    for case in result.cases:  # what was planted, and what the pool and PoCL add to it
        assert 1.9 < case.cpu_ms.app < 2.6
        assert 1.1 < case.cpu_ms.enqueue < 1.8


def test_a_program_that_falls_back_to_the_cpu_has_its_load_and_no_frames(trace):
    result, truth = trace("falling_back", 25)
    case = result.cases[0]
    assert (case.frames, result.loops) == (0, [])
    assert case.cpu_ms.app == pytest.approx(25 * truth["cpu_ms"], rel=0.1)
    assert case.period_ms == pytest.approx(25 * truth["period_ms"], rel=0.15)
    assert "low-coverage" not in finding_ids(result)


def test_each_launch_gets_its_time_on_the_device(trace):
    knobs = {"named_us": "detect:200,track:900"}
    result, _ = trace("only_flushing", 25, knobs, device_times=True)
    assert [each.device_ms for each in result.operators] == pytest.approx(
        [0.2] * 8 + [0.9] * 4, rel=0.1
    )
    starts = [each.device_start_ms for each in result.operators]
    assert starts == sorted(starts)
    assert result.operators[-1].then == "flush"
    assert result.device_idle == pytest.approx(1 - 5.2 / result.cases[0].period_ms, abs=0.05)
    assert any("disturbed" in note for note in result.notes)
