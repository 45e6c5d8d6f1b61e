"""Comparing equal work, on invented programs: background, stages, named and common frames."""

from dataclasses import replace
from random import Random

import pytest

from clprobe.analysis.comparison import common_frame
from clprobe.analysis.comparison.compare import compare
from clprobe.analysis.comparison.judge import judge
from clprobe.errors import UsageError
from clprobe.formats.records import Flag
from clprobe.report.sections.before_after import headline
from clprobe.result import Thread
from tests.invented.captures import DEVICE, DRIVER, ENQUEUE, MS, WAKE, Batch, Program, Rest, Work

MODEL = Batch("a" + "bc" * 9 + "d")


def cost(kernels, enqueue_ms=ENQUEUE / MS):
    return kernels * (enqueue_ms + DRIVER / MS) + WAKE / MS


def latency(kernels):
    return kernels * (ENQUEUE + DEVICE) / MS


def beside_background(frames, **options):
    """An unpaced loop, and a thread that takes 40% of a core for as long as that runs."""
    alone = Program([[MODEL] * frames], device_ms=0.04, **options)
    ticks = int((alone.end - alone.start) / MS / 5)
    return Program([[MODEL] * frames, [Work(2), Rest(3)] * ticks], device_ms=0.04, **options)


def test_running_faster_does_not_turn_the_background_into_a_saving():
    options = {"strategies": ("original", "replay"), "enqueue_ms": {"original": 0.2}}
    result = beside_background(600, **options).result()
    slow, fast = result.cases
    assert [slow.background_pct, fast.background_pct] == pytest.approx([40, 40], abs=3)
    background = 0.4 * slow.period_ms
    truth = (cost(20) + background) / (cost(20, 0.2) + background)
    assert fast.vs_baseline.cpu_ratio == pytest.approx(truth, abs=0.02)
    assert fast.vs_baseline.low < truth < fast.vs_baseline.high
    loads = [case.load_at_rate.single_core_pct for case in result.cases]
    assert loads[0] == pytest.approx(slow.load.avg.single_core_pct)
    assert loads[1] / loads[0] == pytest.approx(fast.vs_baseline.cpu_ratio)
    assert f"Both are at {1000 / slow.period_ms:.0f} frames" in headline(slow, fast).text


def test_fps_gives_the_load_at_that_rate():
    (case,) = beside_background(300).result(fps=30).cases
    assert case.load_at_rate.single_core_pct == pytest.approx(40 + 3 * cost(20), abs=1)


def with_threads(*threads, period_ms=10.0, **changes):
    """A case whose caller takes 2 ms a frame. A thread is its role, its CPU and its sleeps."""
    case = PLAIN.cases[0]
    app, driver = (sum(ms for role, ms, _ in threads if role == r) for r in ("app", "driver"))
    cpu = replace(case.cpu_ms, app=app, driver_threads=driver, host_total=2 + app + driver)
    load = replace(case.load.avg, single_core_pct=100 * cpu.host_total / period_ms)
    return replace(
        case,
        cpu_ms=cpu,
        period_ms=period_ms,
        load=replace(case.load, avg=load),
        threads=[Thread(n, "", role, ms, sleeps=s) for n, (role, ms, s) in enumerate(threads)],
        **changes,
    )


PLAIN = Program([[MODEL] * 12]).result()


@pytest.mark.parametrize(
    ("threads", "background"),
    [
        ([("app", 4, 1.02)], 0),  # it prepares each frame
        ([("app", 1, 0.25)] * 4, 0),  # and so does this pool
        ([("app", 4, 1.6)], 40),
        ([("app", 4, 19.0), ("app", 3, 1.0)], 40),
        ([("app", 10, 0.0)], 100),
        ([("driver", 10, 0.0)], 100),
        ([("driver", 6, 1.0)], 0),  # it spins only while there is work
    ],
)
def test_at_one_rate_a_thread_follows_the_frames_if_it_wakes_with_them(threads, background):
    (case,) = judge(replace(PLAIN, cases=[with_threads(*threads)])).cases
    assert case.background_pct == pytest.approx(background)


def test_a_thread_that_spins_at_two_rates_is_background_though_its_sleeps_are_unknown():
    slow, fast = (with_threads(("driver", ms, None), period_ms=ms) for ms in (20.0, 8.0))
    slow, fast = judge(replace(PLAIN, cases=[slow, fast])).cases
    assert [slow.background_pct, fast.background_pct] == pytest.approx([100, 100])
    assert fast.vs_baseline.cpu_ratio == pytest.approx(1)


@pytest.mark.parametrize("sleeps", [1.3, None], ids=["also for a lock", "unknown"])
def test_a_helper_that_the_caller_waits_for_follows_the_frames(sleeps):
    case = with_threads(("app", 4, sleeps), wall_ms={**PLAIN.cases[0].wall_ms, "app": 4.1})
    assert judge(replace(PLAIN, cases=[case])).cases[0].background_pct == 0


def test_a_driver_s_thread_that_never_runs_out_of_work_is_no_background():
    case = with_threads(("driver", 3.5, 0.0), period_ms=3.5)  # two frames are in flight
    assert judge(replace(PLAIN, cases=[case])).cases[0].background_pct == 0


@pytest.mark.parametrize(
    ("command", "fast_ms", "backgrounds"),
    [
        ("trace", 4, [0, 0]),
        ("trace", 2, [40, 40]),
        ("trace", 3, [20, 20]),
        ("versus", 4, [0, 0]),
        ("versus", 2, [40, 40]),
        ("versus", 3, [40, 60]),  # the programs may have different helpers
    ],
)
def test_two_rates_show_what_a_thread_follows(command, fast_ms, backgrounds):
    cases = [with_threads(("app", 4, 1.5)), with_threads(("app", fast_ms, 1.5), period_ms=5.0)]
    result = judge(replace(PLAIN, command=command, cases=cases))
    assert [case.background_pct for case in result.cases] == pytest.approx(backgrounds, abs=1e-6)


def test_compare_does_not_credit_a_faster_loop_with_the_background():
    old, new = (beside_background(300, enqueue_ms={"original": ms}).result() for ms in (0.2, 0.05))
    background = 0.4 * old.cases[0].period_ms
    truth = (cost(20) + background) / (cost(20, 0.2) + background)
    (change,) = compare(old, new).strategies
    assert change.host_cpu.estimate == pytest.approx(100 * (truth - 1), abs=2)
    assert change.parts["app"].estimate == pytest.approx(0, abs=0.1)


STAGES = [Batch("aaa", read=False, upload=True), Batch("bbb", read=False), Batch("ccc")]


@pytest.mark.parametrize("rest", [0, 20])
@pytest.mark.parametrize("read", [True, False])
def test_latency_reaches_over_a_queue_for_each_stage(rest, read):
    frame = [replace(each, queue=n, read=read and each.read) for n, each in enumerate(STAGES)]
    result = Program([[*frame, Rest(rest)] * 30]).result()
    assert [loop.kernels for loop in result.loops] == [9]
    assert result.cases[0].frame_ms.mean == pytest.approx(latency(9), rel=0.01)


def test_two_queues_that_take_frames_in_turn_stay_apart():
    frames = [replace(each, queue=n) for n in (0, 1) for each in STAGES]
    assert Program([frames * 20]).result().cases[0].kernels_per_frame == 9


def on_threads(stages, gap_ms):
    rest, step = Rest(30 - latency(3)), latency(3) + gap_ms
    return Program([[Rest(n * step), *[each, rest] * 30] for n, each in enumerate(stages)]).result()


@pytest.mark.parametrize(
    ("read", "gap_ms", "expected"),
    [
        (False, 3, latency(9) + 6),  # the results stay on the device
        (True, 0.1, latency(9) + 0.2),  # each thread waits for the one before
        (True, 3, latency(3)),  # three models that only share a frame rate
    ],
)
def test_latency_reaches_over_a_thread_for_each_stage(read, gap_ms, expected):
    result = on_threads([replace(each, read=each.read or read) for each in STAGES], gap_ms)
    assert result.cases[0].frame_ms.p50 == pytest.approx(expected, rel=0.01)
    assert result.cases[0].period_ms == pytest.approx(30, rel=0.01)


def cascade(faces, period_ms=66, seed=0):
    random, steps = Random(seed), []
    for _ in range(40):
        found = [Batch("ccccc", upload=True)] * (faces + random.randint(-2, 2))
        steps += [Batch("d" * 24, upload=True), *found, Rest(period_ms, since_last=True)]
    return Program([steps], device_ms=0.1)


def test_a_frame_lasts_until_the_last_model_that_it_calls_for():
    (case,) = cascade(12).result().cases
    assert case.period_ms == pytest.approx(66, rel=0.01)
    assert case.frame_ms.mean == pytest.approx((24 + 12 * 5) * 0.15, rel=0.03)


@pytest.mark.parametrize(
    ("steps", "kernel", "kernels"),
    [
        ([Batch("dddd"), *[Batch("tt")] * 10], "d", 24),
        ([Batch("dddd"), Batch("tt"), Batch("tt"), Batch("e")], "t", 4.5),
        ([Batch("abcabcabc")], "a", 3),  # it reads every third frame
        ([Batch("abac")], "a", 4),  # the first kernel comes again within the frame
        ([Batch(each, read=each == "c") for each in "abac"], "a", 4),
        ([Batch("xaab")], "a", 4),
        ([Batch("aaa", read=False)] * 4 + [Batch("aaa")], "a", 3),
    ],
)
def test_a_named_kernel_overrides_the_guess(steps, kernel, kernels):
    result = Program([steps * 30]).result(frame=kernel)
    (case,) = result.cases
    assert case.cpu_ms.enqueue == pytest.approx(kernels * ENQUEUE / MS, rel=0.03)
    assert result.coverage.kernels > 0.95


def test_a_named_kernel_s_tuning_is_still_start_up():
    tuning = [Batch("a", read=False, sizes=n, profiled=True) for n in range(50)]
    assert Program([[*tuning, *[MODEL] * 20]]).result(frame="a").cases[0].frames == 19


@pytest.mark.parametrize(
    ("kernel", "problem"), [("D", "no kernel named 'D'"), ("w", "'w' does not begin three frames")]
)
def test_a_kernel_that_begins_no_frames_is_refused_with_the_candidates(kernel, problem):
    program = Program([[Batch("w"), *[Batch("dd"), *[Batch("t")] * 3] * 20]])
    with pytest.raises(UsageError, match=f"{problem}.*Its kernels are t(,| and) d") as error:
        program.result(frame=kernel)
    assert error.value.result.cases[0].frames == 59  # the measurement is not lost


def choice_for(*programs):
    return common_frame.choose({str(n): [each.result()] for n, each in enumerate(programs)})


@pytest.mark.parametrize(("few", "many"), [(9, 12), (9, 40), (35, 45)])
def test_more_faces_cost_more_whichever_frames_were_guessed(few, many):
    programs = cascade(few), cascade(many, seed=1)
    choice = choice_for(*programs)
    assert (choice.by, choice.kernel) == ("frame", "d" if many > 30 else None)
    truth = (cost(24) + many * cost(5)) / (cost(24) + few * cost(5))
    old, new = (each.result(frame=choice.kernel).cases[0].cpu_ms.host_total for each in programs)
    assert new / old == pytest.approx(truth, rel=0.05)
    (change,) = compare(*(each.result() for each in programs)).strategies
    assert 1 + change.host_cpu.estimate / 100 == pytest.approx(truth, rel=0.05)


def test_without_a_common_frame_only_load_is_compared():
    programs = cascade(10, period_ms=0), cascade(12, period_ms=0)
    choice = choice_for(*programs)
    assert choice.by == "load"
    assert "--frame d" in choice.notes[0]
    difference = compare(*(each.result() for each in programs))
    assert (difference.compared_by, difference.strategies) == ("load", [])
    assert "--frame" in difference.unjudged[0]
    named = compare(*(each.result(frame="d") for each in programs))
    assert named.strategies[0].host_cpu.low > 5


def test_a_slow_clock_beside_an_unpaced_loop_is_not_taken_for_the_frame():
    def program(work_ms):
        unpaced = [Work(work_ms), Batch("tttt")] * round(1000 / (work_ms + latency(4)))
        return Program([unpaced, [Batch("dddddd"), Rest(100, since_last=True)] * 10])

    assert choice_for(program(2), program(4)).by == "load"


def tracking(every, period_ms, tracker="tttt"):
    frame = [Batch(tracker), Rest(period_ms, since_last=True)]
    return Program([[Batch("d" * 20), *frame * every] * 12])


@pytest.mark.parametrize(
    "programs",
    [
        lambda: (Program([[MODEL] * 20]), Program([[Batch("xy")] * 20])),
        lambda: (tracking(5, 30), tracking(10, 30)),
        lambda: (tracking(5, 0), tracking(5, 0, "tt")),
    ],
    ids=["two models", "one camera", "the same mix"],
)
def test_frames_that_mean_the_same_are_kept(programs):
    assert choice_for(*programs()) == common_frame.Choice()


@pytest.mark.parametrize("strategies", [("original",), ("original", "poll")])
def test_the_slowest_frames_include_the_work_before_their_first_launch(strategies):
    stalled = [Work(400), replace(MODEL, flags=Flag.BUILT)]
    result = Program([([MODEL, Rest(5)] * 39 + stalled) * 5], strategies).result()
    assert result.start_up.frames < 10
    for case in result.cases:
        assert case.frame_ms.p95 == pytest.approx(latency(20))
        assert case.frame_ms.p99 == pytest.approx(400 + latency(20), rel=0.01)


def test_rest_is_no_part_of_the_slowest_frames():
    (case,) = Program([[*[MODEL] * 20, Rest(400), Work(1), *[MODEL] * 20]]).result().cases
    assert case.frame_ms.max == pytest.approx(1 + latency(20), rel=0.01)


@pytest.mark.parametrize(
    ("cure", "sleeps", "share_when_fast", "background"),
    [
        ("replay", None, 0.9, 90),
        ("replay", None, 0.6, 0),
        ("replay", 0.0, 0.9, 90),
        ("replay", 0.0, 0.6, 0),
        ("poll+replay", 0.0, 0.0, 90),
    ],
)
def test_a_driver_s_thread_that_less_work_relieves_was_overloaded_and_is_no_background(
    cure, sleeps, share_when_fast, background
):
    options = {"strategies": ("original", cure), "enqueue_ms": {"original": 0.2}}
    result = Program([[MODEL] * 200], device_ms=0.04, **options).result()

    def with_driver(case, share):
        thread = Thread(9, "submit", "driver", share * case.period_ms, sleeps=sleeps)
        load = replace(case.load.avg, single_core_pct=case.load.avg.single_core_pct + 100 * share)
        return replace(case, threads=[thread], load=replace(case.load, avg=load))

    cases = map(with_driver, result.cases, (0.9, share_when_fast))
    judged = judge(replace(result, cases=list(cases)))
    assert judged.cases[0].background_pct == pytest.approx(background)
    assert judged.cases[1].background_pct == pytest.approx(background * (share_when_fast > 0))
