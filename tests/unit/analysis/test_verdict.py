from dataclasses import replace

import pytest

from clprobe.analysis.attribution.load import SOCS, load_figure
from clprobe.findings.verdict import conclude
from clprobe.findings.winner import best_saving
from clprobe.result import Comparison, Conditions, Cure, Device, Finding, Load, Spread
from tests.invented import factory


def costing(name, cpu_ms, period=50.0, **more):
    load = factory.load(100 * cpu_ms / period)
    figures = {"cpu_ms": factory.cpu(enqueue=cpu_ms), "load": Load(load, load)}
    times = {"frame_ms": Spread(50, 50, 50, 50), "period_ms": period}
    return replace(factory.case(frames=1), name=name, **figures, **times, **more)


def rival(name, verdict, cpu, latency=1.0, noise=0.01, **more):
    versus = Comparison(
        verdict, cpu, cpu - noise, cpu + noise, latency, latency - 0.01, latency + 0.01
    )
    return costing(name, 12.5 * cpu, vs_baseline=versus, **more)


def concluded(*rivals, baseline=None, findings=(), **more):
    cases = [baseline or costing("original", 12.5), *rivals]
    return conclude(replace(factory.trace(), cases=cases, findings=[*findings], **more))


def test_a_single_strategy_gets_its_load_and_no_verdict():
    result = concluded()
    assert result.summary == (
        "This program uses 25% of one core (3.3 KDMIPS): 12.5 ms of CPU in each 50.0 ms frame."
    )
    assert result.recommended is None


@pytest.mark.parametrize(("cpu_ms", "lines"), [(10.0, ["It spins: 80% of the CPU."]), (1.0, [])])
def test_a_cause_follows_the_load_if_it_weighs(cpu_ms, lines):
    findings = [
        Finding("low-coverage", "", title="Mind"),
        Finding("a", "", cpu_ms, title="It spins"),
    ]
    assert concluded(findings=findings).summary.splitlines()[1:] == lines


def test_a_paced_program_s_period_is_not_called_its_frame_time():
    summary = concluded(baseline=costing("original", 12.5, period=100)).summary
    assert summary.endswith("12.5 ms of CPU a frame, with a frame every 100.0 ms.")


def test_totals_are_never_said_to_be_a_frame_s():
    summary = concluded(baseline=costing("original", 500, period=2000, frames=0)).summary
    assert "500.0 ms of CPU in 2.0 s." in summary and "totals" in summary
    watched = conclude(factory.watch()).summary
    assert watched.startswith("camera uses 24% of one core") and "33% at its peak" in watched


def test_the_cheapest_strategy_that_is_not_slow_wins():
    result = concluded(rival("slow", "lower", 0.1, 1.5), rival("good", "lower", 0.4, 1.02))
    assert result.recommended == "good"
    assert result.summary.splitlines()[1] == (
        "Use good: it takes 60% less CPU a frame (95% interval 59–61%). "
        "The load becomes 10% (1.3 KDMIPS), and frames are 1.0 ms slower (2.0%)."
    )


@pytest.mark.parametrize(("cpu", "recommended"), [(0.24, "cure"), (0.9, None)])
def test_only_a_large_saving_is_worth_slower_frames(cpu, recommended):
    assert concluded(rival("cure", "lower", cpu, latency=1.1)).recommended == recommended


def test_a_saving_bought_with_much_latency_is_told_with_its_price():
    result = concluded(rival("slow", "lower", 0.1, latency=1.5))
    assert (result.recommended, best_saving(result).name) == (None, "slow")
    assert "90% less CPU" in result.summary and "25.0 ms slower (50%)" in result.summary
    assert "Keep" not in result.summary


def test_the_load_of_a_faster_loop_is_stated_at_the_baseline_s_rate():
    faster = rival("replay", "lower", 0.5, 0.5, period=25, load_at_rate=factory.load(12.5))
    assert "becomes 12% (1.6 KDMIPS) at the same 20 frames a second" in concluded(faster).summary


def test_fps_gives_the_load_at_that_rate_and_says_if_it_is_out_of_reach():
    def load_line(fps):
        baseline = costing("original", 12.5, load_at_rate=factory.load(1.25 * fps))
        return concluded(baseline=baseline, conditions=Conditions(fps=fps)).summary

    assert load_line(8).endswith("At 8 frames a second it would use 10% of one core (1.3 KDMIPS).")
    assert load_line(40).endswith("its frames take too long for that rate.")


def test_a_lower_load_alone_wins_nothing():
    lighter = rival("b", "lower", 0.4, command="./b")
    result = concluded(lighter, command="versus", compared_by="load")
    assert result.recommended is None
    assert "only their load is compared: b uses 10%" in result.summary
    assert "--frame" in result.summary


@pytest.mark.parametrize(
    ("both", "noise", "winner"),
    [(0.39, 0.01, "replay"), (0.36, 0.01, "replay+args"), (0.36, 0.1, "replay")],
)
def test_among_like_savings_the_simpler_wins(both, noise, winner):
    rivals = rival("replay+args", "lower", both, noise=noise), rival("replay", "lower", 0.4)
    assert concluded(*rivals).recommended == winner


def test_a_sure_saving_can_be_too_small_to_recommend():
    result = concluded(rival("callback", "lower", 0.97))
    assert result.recommended is None and "too little to be worth a change" in result.summary


def test_no_measurable_difference_admits_to_its_noise():
    result = concluded(rival("same", "inconclusive", 0.995))
    assert result.recommended is None
    assert "no measurable difference" in result.summary and "noise" not in result.summary
    unsure = concluded(rival("noisy", "inconclusive", 0.9, noise=0.3))
    assert "could hide a saving of 40%" in unsure.summary


@pytest.mark.parametrize(("verdict", "applied"), [("equivalent", 3), ("lower", 0)])
def test_a_cure_that_did_not_act_is_not_judged(verdict, applied):
    result = concluded(rival("replay", verdict, 0.9, cures={"replay": Cure(applied, 100)}))
    assert result.recommended is None
    assert "could not act" in result.summary and "no measurable" not in result.summary


def test_a_failed_command_never_wins_and_is_named():
    crashed = rival("b", "lower", 0.1, command="./b", failure="exited with code 3")
    result = concluded(crashed, rival("c", "lower", 0.8, command="./c"), command="versus")
    assert result.recommended == "c"
    assert result.summary.endswith("b failed: it exited with code 3.")


def test_a_command_without_a_name_stands_out_from_the_sentence():
    result = concluded(rival("./a -x", "lower", 0.5, command="./a -x"), command="versus")
    assert result.recommended == "./a -x" and "Use `./a -x`: it" in result.summary


def test_nothing_wins_against_a_failed_baseline():
    baseline = costing("a", 12.5, command="./a", failure="fell back to the CPU")
    result = concluded(rival("b", "lower", 0.4, command="./b"), baseline=baseline, command="versus")
    assert result.recommended is None
    assert result.summary.startswith("b uses 10%") and "a failed" in result.summary


def test_in_run_a_wrong_output_stops_every_recommendation():
    rivals = rival("a", "lower", 0.1, output_verified=False), rival("b", "lower", 0.5)
    result = concluded(*rivals, command="run")
    assert result.recommended is None and "Wrong output from a" in result.summary


def test_in_a_trace_only_the_wrong_cure_is_out():
    wrong = {"output_verified": False, "output_check": "they differ"}
    result = concluded(
        rival("poll+replay", "lower", 0.05, **wrong),
        rival("replay", "lower", 0.1, **wrong),
        rival("poll", "lower", 0.5, output_check="all 9 were the same"),
    )
    assert result.recommended == "poll"
    assert result.summary.splitlines()[2:] == [
        "Do not use replay, which gives wrong outputs: they differ.",
        "The outputs of poll were checked: all 9 were the same.",
    ]


@pytest.mark.parametrize("latency", [1.0, 1.5])
def test_an_unchecked_winner_says_so_in_the_same_sentence(latency):
    summary = concluded(rival("poll", "lower", 0.1, latency, output_verified=None)).summary
    _, change, check = summary.splitlines()
    assert change.partition(". The load")[0].endswith("its outputs were not checked")
    assert check.startswith("To check them: clprobe trace --strategy auto --among poll -- ")


def test_a_runtime_that_computes_in_the_wait_is_compared_as_a_whole():
    summary = concluded(rival("poll", "lower", 0.5), device=Device("made up", type="cpu")).summary
    assert "50% less CPU in the whole process" in summary


@pytest.mark.parametrize("device", [Device("made up", type="cpu"), Device("made up", type="gpu")])
def test_a_load_without_the_kernels_work_says_so_whatever_the_device_claims_to_be(device):
    case = costing("original", 12.5)
    case = replace(case, cpu_ms=replace(case.cpu_ms, device_workers=40))
    summary = concluded(baseline=case, device=device).summary
    assert summary.endswith("apart from the kernels' own work.")


def test_the_founding_case_s_load():
    soc = SOCS["sa8155p"]
    figure = load_figure(26.10, Conditions(cores=soc.cores, kdmips_total=soc.kdmips))
    assert figure.multi_core_pct == pytest.approx(3.26, abs=0.005)
    assert figure.kdmips == pytest.approx(3.42, abs=0.01)
    assert load_figure(26.10, Conditions(cores=8)).kdmips is None
