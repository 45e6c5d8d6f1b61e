"""From invented programs to their figures, where the truth is exact."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from clprobe.analysis.attribution.coverage import coverage_of
from clprobe.analysis.attribution.inferences import name_after
from clprobe.analysis.attribution.process import measure_frames
from clprobe.analysis.attribution.turns import turn_of_frames
from clprobe.analysis.comparison.judge import judge
from clprobe.analysis.frames.steady import count_draining, find_steady
from clprobe.analysis.frames.work import INFERENCE
from clprobe.formats.capture.read import read
from clprobe.formats.records import Flag
from clprobe.report.sections.operators import slowest
from clprobe.result import Device
from clprobe.workload.traced import traced_shape
from tests.invented.captures import (
    COMPILING,
    CORES,
    DRIVER,
    ENQUEUE,
    MS,
    WAKE,
    Batch,
    Program,
    Rest,
    Work,
    analyse,
)
from tests.support import assert_parts_add_up, finding_ids

MODEL = Batch("ab" * 10)
TWO = ("original", "callback")


def cost(kernels):
    """Of a batch whose wait sleeps."""
    return (kernels * (ENQUEUE + DRIVER) + WAKE) / MS


def irregular(frames, seed=0):
    random = Random(seed)
    steps = ([Batch("d" * 40)] * (random.random() < 0.15) + [Batch("tttt")] for _ in range(frames))
    return [step for frame in steps for step in frame]


def generated(seed):
    """Up to three actors, each with up to three models, on a thread, a pool or ever new threads."""
    random, letters, actors = Random(seed), iter("abcdefghijklmnopqrstuvwxyz"), []
    for actor in range(random.randint(1, 3)):
        chances = [1, *random.choices([0.1, 0.3, 0.6, 1], k=random.randint(0, 2))]
        models = [next(letters) * random.randint(1, 20) + next(letters) for _ in chances]
        period, work = random.randint(10, 40), random.choice([0, 0.5, 3])
        pool, sizes = random.choice([0, 4, 10_000]), random.choice([1, 3, 1000])
        jitter, steps = random.choice([0, 0.8]), []
        for frame in range(2400 // period):
            tid = 1000 * (actor + 1) + frame % pool if pool else None
            steps.append(Work(work))
            for model, chance in zip(models, chances, strict=True):
                if random.random() < chance:
                    steps.append(Batch(model, upload=True, sizes=random.randrange(sizes), tid=tid))
            steps.append(Rest(period * (1 + random.uniform(-jitter, jitter)), since_last=True))
        actors.append(steps)
    return Program(actors, spins=random.random() < 0.5, sample_ms=random.choice([10, 30, 200]))


@pytest.mark.parametrize("seed", range(30))
def test_no_cpu_and_no_launch_goes_missing(seed):
    program = generated(seed)
    result = program.result()
    case = result.cases[0]
    assert case.load.avg.single_core_pct == pytest.approx(program.load, rel=0.05)
    assert case.load.avg.single_core_pct <= case.load.max.single_core_pct <= 100 * CORES
    assert_parts_add_up(case)
    launched = sum(loop.runs * loop.kernels for loop in result.loops)
    assert launched == pytest.approx(program.launches, rel=0.05)
    assert result.coverage.kernels > 0.95


def test_each_loop_has_its_own_figures():
    big = [Batch("b" * 20), Rest(100, since_last=True)] * 30
    small = [Rest(9), *[Work(1), Batch("ssss"), Rest(20, since_last=True)] * 150]
    small_row, big_row = Program([big, small]).result().loops
    assert (small_row.name, small_row.kernels, big_row.name, big_row.kernels) == ("s", 4, "b", 20)
    assert [small_row.per_second, big_row.per_second] == pytest.approx([50, 10], rel=0.04)
    assert [small_row.cpu_ms, big_row.cpu_ms] == pytest.approx([1 + cost(4), cost(20)], rel=0.02)
    assert big_row.latency_ms == pytest.approx(20 * 0.35, rel=0.15)


def test_work_that_never_recurs_is_counted_and_has_a_row():
    result = Program([[*[MODEL] * 20, Batch("z" * 200), *[MODEL] * 21]]).result()
    assert [(row.name, row.runs, row.kernels) for row in result.loops] == [
        ("a, b", 40, 20),
        ("other", 1, 200),
    ]
    assert result.cases[0].cpu_ms.host_total == pytest.approx(cost(20) + cost(200) / 40, rel=0.01)


@pytest.mark.parametrize("sample_ms", [0, 100])
def test_start_up_and_exit_stay_out_of_the_load_and_its_peak(sample_ms):
    tuning = [Batch(k, read=False, sizes=n, profiled=True) for k in "ab" for n in range(200)]
    steps = [*tuning, Work(200), *[MODEL, Rest(30, since_last=False)] * 28]
    result = Program([steps], sample_ms=sample_ms, exit_ms=100).result()
    case = result.cases[0]
    assert (case.frames, result.start_up.frames) == (27, 1)
    assert case.cpu_ms.host_total == pytest.approx(cost(20), rel=0.02)
    assert case.load.max.single_core_pct < 1.1 * case.load.avg.single_core_pct
    assert {row.name: row.calls for row in case.calls} == pytest.approx(
        {"clEnqueueNDRangeKernel": 20, "clFinish": 1}
    )
    assert {e.name: e.calls for e in result.steady_events if e.kind == "kernel"} == {
        "a": 270,
        "b": 270,
    }
    assert "clBuildProgram" in {event.name for event in result.events}
    assert (result.coverage.cpu, result.coverage.kernels) == (1, 1)


@pytest.mark.parametrize(
    ("first", "warm_up"),
    [
        ([MODEL, Work(50), MODEL, Work(50), MODEL], 3),
        ([MODEL, MODEL, Batch(MODEL.kernels, flags=Flag.BUILT)], 3),
        ([MODEL, MODEL, MODEL, Batch(MODEL.kernels, flags=Flag.LEARNED)], 4),
        ([MODEL, MODEL, MODEL, Rest(2000), MODEL], 4),
        ([Batch(MODEL.kernels, flags=Flag.BUILT)] * 100, 1),  # it compiles in most frames
    ],
)
def test_warm_up(first, warm_up):
    assert Program([[*first, *[MODEL] * 30]]).result().start_up.frames == warm_up


def test_cpu_after_the_last_frame_lowers_the_coverage():
    result = Program([[*[MODEL] * 101, Work(300)]], exit_ms=0).result()
    assert result.coverage.cpu == pytest.approx(100 * cost(20) / (100 * cost(20) + 300), rel=0.02)
    assert "low-coverage" in finding_ids(result)


@pytest.mark.parametrize("frames", [6, 100])
def test_an_interpreter_may_take_long_to_shut_down(frames):
    result = Program([[MODEL] * frames], loading_ms=600, exit_ms=300).result()
    assert (result.cases[0].frames, result.coverage.cpu) == (frames - 1, 1)


def test_a_model_that_follows_the_last_frame_does_not_lower_the_coverage():
    frames = [[Batch("tttt"), *[Batch("d" * 20)] * (n % 2 == 0)] for n in range(7)]
    assert Program([[step for frame in frames for step in frame]]).result().coverage.kernels == 1


def test_a_capture_that_filled_up_covers_only_its_share():
    whole = read(Program([[MODEL] * 101]).capture())
    full = replace(read(Program([[MODEL] * 41]).capture()), full=True, tallies=whole.tallies)
    coverage = coverage_of([measure_frames(full, find_steady(full), Device("GPU"), 0)])
    assert (coverage.cpu, coverage.kernels) == pytest.approx((0.4, 0.4))


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_frames_that_drain_a_pipeline_are_left_out(depth):
    frames = np.zeros(12, INFERENCE)
    frames["finish"] = 10 * np.arange(1, 13)
    frames["begin"] = frames["finish"] - 10 * depth + 1
    assert count_draining(frames, warm_up=depth) == depth - 1


def test_a_slow_model_before_a_fast_one_is_neither_warm_up_nor_drift():
    result = Program([[*[Batch("s" * 40)] * 20, *[Batch("ff")] * 100]]).result()
    assert result.start_up.frames == 1
    assert "drift" not in finding_ids(result)


def test_loading_a_model_late_is_in_the_load_but_not_in_the_model_s_row():
    program = Program([[*[MODEL] * 50, Work(300), *[Batch("late")] * 10]], exit_ms=0)
    result = program.result()
    assert result.cases[0].load.avg.single_core_pct == pytest.approx(program.load, rel=0.02)
    assert result.loops[1].cpu_ms == pytest.approx(cost(4), rel=0.02)


def test_models_that_alternate_with_a_rest_between_them_are_two_loops():
    steps = [Batch("aa", upload=True), Rest(20), Batch("bbbb", upload=True), Rest(20)]
    result = Program([steps * 30]).result()
    assert [(row.name, row.kernels) for row in result.loops] == [("b", 4), ("a", 2)]
    assert "round-trips" not in result.cases[0].habits


def test_a_loop_s_name_fits_in_a_table():
    assert name_after(["convolution_1x1_tiled"] * 3 + ["pooling", "add"]) == (
        "convolution_1x1_tiled and 2 more"
    )
    assert name_after(list("aabcd")) == "a, b and 2 more"


def test_kernels_that_only_try_the_device_are_no_frames():
    result = Program([[*[Batch("a")] * 5, *[Work(20), Rest(60)] * 30]], exit_ms=0).result()
    assert (result.cases[0].frames, result.loops) == (0, [])
    assert result.cases[0].load.avg.single_core_pct == pytest.approx(25, rel=0.05)
    assert result.start_up.cpu_ms == pytest.approx(COMPILING / MS, rel=0.02)


def test_a_growing_capture_has_no_steady_state_while_it_tunes():
    tuning = [Batch("a", read=False, sizes=n) for n in range(100)]
    assert find_steady(read(Program([tuning]).capture())) is None
    capture = read(Program([[*tuning, *[MODEL] * 5]]).capture())
    assert find_steady(capture).start == capture.batches["done"][100]


def test_one_strategy_has_rounds_that_agree_although_its_frames_differ():
    case = Program([irregular(400)]).result().cases[0]
    assert len(case.rounds) == 20
    assert sum(each.frames for each in case.rounds) == case.frames
    costs = [each.cpu_ms.host_total for each in case.rounds]
    assert costs == pytest.approx([case.cpu_ms.host_total] * 20, rel=0.05)


REGULAR = [*[Batch("d" * 40), *[Batch("tttt")] * 11] * 40]  # always in the same strategy's turn
BURSTS = [[Batch("aa"), Rest(100, since_last=True)] * 60 for _ in range(8)]


@pytest.mark.parametrize(
    "actors",
    [[irregular(500)], [REGULAR], BURSTS, [irregular(300), [MODEL, Rest(30)] * 25]],
    ids=["irregular", "in step with the turns", "bursts", "two threads"],
)
def test_strategies_that_cost_the_same_get_the_same_true_figures(actors):
    program = Program(actors, TWO, sample_ms=0)
    first, second = program.result().cases
    assert second.vs_baseline.verdict in ("equivalent", "inconclusive")
    assert second.cpu_ms.host_total == pytest.approx(first.cpu_ms.host_total, rel=0.05)
    for case in first, second:
        assert case.load.avg.single_core_pct == pytest.approx(program.load, rel=0.07)
        assert case.load.max.single_core_pct < 2 * program.load


@pytest.mark.parametrize(
    "actors",
    [
        [[MODEL] * 100],
        [irregular(300)],
        [[*[Batch("a", read=False)] * 19, Batch("a")] * 100],
        [[MODEL] * 100, [Batch("c" * 10)] * 100],
    ],
    ids=["plain", "irregular", "a wait after each kernel", "overlapping"],
)
def test_no_strategy_gets_any_of_another_s_spin(actors):
    spinning, sleeping = Program(actors, TWO, spins=True).result().cases
    assert sleeping.vs_baseline.verdict == "lower"
    assert sleeping.cpu_ms.wait == pytest.approx(sleeping.waits_per_frame * WAKE / MS, rel=0.15)
    assert spinning.cpu_ms.wait == pytest.approx(spinning.wall_ms["wait"], rel=0.03)
    assert sleeping.cures["callback"].applied >= sleeping.frames
    assert spinning.cures == {}


def test_a_frame_whose_wait_came_in_the_next_turn_counts_for_neither():
    batches = np.zeros(6, INFERENCE)
    batches["begin"] = 1 + 10 * np.arange(6)
    batches["end"], batches["done"] = batches["begin"] + 2, batches["begin"] + 9
    starts = np.array([0, batches["end"][3] + 1])
    assert turn_of_frames(batches["done"], batches, starts).tolist() == [0, 0, -1, 1, 1]


def test_making_a_recording_is_no_cost_a_frame():
    steps = [MODEL] * 8 + [Work(50), Batch(MODEL.kernels, flags=Flag.LEARNED)] + [MODEL] * 33
    for case in Program([steps], TWO, sample_ms=0).result().cases:
        assert case.cpu_ms.host_total == pytest.approx(cost(20), rel=0.02)


def test_a_second_model_s_recording_is_no_cost_a_frame_either():
    second = Batch("cd" * 10)
    steps = [MODEL] * 55 + [Work(50), Batch(second.kernels, flags=Flag.LEARNED)] + [second] * 50
    for case in Program([steps], TWO, sample_ms=0).result().cases:
        assert case.cpu_ms.host_total == pytest.approx(cost(20), rel=0.02)


def test_one_strategy_s_recording_does_not_cost_the_other_its_first_turn():
    steps = [MODEL] * 8 + [Batch(MODEL.kernels, flags=Flag.LEARNED)] + [MODEL] * 60
    assert Program([steps], TWO).result().cases[0].rounds[0].index == 0


@pytest.mark.parametrize("interruption", [Rest(1500), Work(400)], ids=["idling", "loading"])
def test_an_interruption_falls_on_all_strategies_alike(interruption):
    program = Program([[*[MODEL] * 63, interruption, *[MODEL] * 60]], TWO, sample_ms=0)
    first, second = program.result().cases
    assert second.vs_baseline.verdict == "equivalent"
    for case in first, second:
        assert case.load.avg.single_core_pct == pytest.approx(program.load, rel=0.03)
        assert_parts_add_up(case)


def test_round_trips_are_those_within_a_frame():
    frame = [Batch("aa", upload=True), Work(2), Batch("bbb", upload=True), Batch("cccc"), Work(5)]
    habits = Program([frame * 30]).result().cases[0].habits
    assert habits == pytest.approx({"round-trips": 1, "round-trip-cpu-ms": 2, "waits": 3}, rel=0.04)


def test_operators_say_what_follows_each_launch():
    result = Program([[Batch("ab", read=False), Batch("c")] * 10]).result()
    assert [(each.name, each.then) for each in result.operators] == [
        ("a", None),
        ("b", "wait"),
        ("c", "read"),
    ]
    assert np.allclose([each.enqueue_cpu_ms for each in result.operators], ENQUEUE / MS)


def test_operators_include_a_model_that_runs_now_and_then():
    result = Program([[Batch("ddd"), *[Batch("tt")] * 10] * 20]).result()
    assert [(op.name, op.loop) for op in result.operators] == [("t", 0)] * 2 + [("d", 1)] * 3
    assert result.operators[-1].per_frame == pytest.approx(0.1, rel=0.06)
    a_frame = sum(op.per_frame * op.enqueue_cpu_ms for op in result.operators)
    assert a_frame == pytest.approx(result.cases[0].cpu_ms.enqueue, rel=0.01)
    assert [op.type for op in traced_shape(result).ops] == ["t", "t"]


def test_processes_that_take_their_own_turns_add_up_in_load_and_peak():
    programs = [Program([[Batch("a" * n)] * (4000 // n)], TWO, sample_ms=0) for n in (20, 31)]
    for case in analyse(*(each.capture() for each in programs)).cases:
        for load in case.load.avg, case.load.max:
            assert load.single_core_pct == pytest.approx(sum(p.load for p in programs), rel=0.04)


def test_the_peaks_of_processes_add_up():
    program = Program([[*[MODEL, Rest(20)] * 40, *[MODEL] * 200]])
    one, both = (analyse(*[program.capture()] * count).cases[0].load.max for count in (1, 2))
    assert both.single_core_pct == pytest.approx(2 * one.single_core_pct)


def test_processes_are_added_up_and_so_is_one_without_frames():
    looping, helping = Program([[MODEL] * 201]), Program([[Work(1), Rest(1)] * 800])
    result = analyse(looping.capture(), looping.capture(), helping.capture())
    assert result.cases[0].frames == 400
    expected = 2 * looping.load + helping.load
    assert result.cases[0].load.avg.single_core_pct == pytest.approx(expected, rel=0.05)


def test_captures_of_different_strategies_are_not_blended():
    captures = [Program([[MODEL] * 30], (name,), spins=True).capture() for name in TWO]
    spinning, sleeping = (result := analyse(*captures)).cases
    assert (spinning.name, sleeping.name, sleeping.vs_baseline) == (*TWO, None)
    assert sleeping.cpu_ms.host_total == pytest.approx(cost(20), rel=0.02)
    assert spinning.cpu_ms.host_total > 4 * cost(20)
    assert any("different strategies" in note for note in result.notes)

    result = analyse(captures[0], Program([[Work(100)]], ("poll",)).capture())
    assert result.cases[0].cpu_ms == spinning.cpu_ms
    assert any("Left out" in note for note in result.notes)


def test_launches_are_weighed_by_how_often_their_loop_runs():
    result = Program([[Batch("dd"), *[Batch("tt")] * 10] * 20]).result()
    times = zip(result.operators, [1, 1, 1, 200], strict=True)
    result = judge(replace(result, operators=[replace(op, device_ms=ms) for op, ms in times]))
    (finding,) = (each for each in result.findings if each.id == "slow-kernel")
    assert "launch 2 of 2" in finding.text
    name, loop, position, *_, share = slowest(result).rows[0].cells
    assert (name, loop, position, share) == ("d", 2, 2, pytest.approx(90, abs=1))
