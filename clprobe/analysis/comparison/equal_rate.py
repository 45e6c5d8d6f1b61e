"""Comparing cases as if they all ran at one frame rate.

A cure that speeds a loop up spreads the background over more frames, which saves nothing. So each
case is charged what its frames cost, and its background for as long as a frame lasts at that rate.
"""

from collections.abc import Sequence
from dataclasses import replace

from clprobe import stats
from clprobe.analysis.attribution.load import load_figure
from clprobe.analysis.comparison import background
from clprobe.analysis.comparison.background import has_rate
from clprobe.formats.capture.runtimes import kernels_run_in
from clprobe.result import HOST_PARTS, Case, Conditions, LoadFigure, Result, Round

_KEEPS_UP = 1.02  # a paced program runs a little slower than its clock


def at_equal_rate(result: Result) -> Result:
    """Fills in each case's background, its load at the common rate, and its comparison."""
    cases, fps = with_background(result).cases, result.conditions.fps
    by_load = result.compared_by == "load"
    if not by_load and (rate := fps or next((rate_of(c) for c in cases if has_rate(c)), None)):
        cases = [
            replace(case, load_at_rate=load_at(case, rate, result.conditions))
            if has_rate(case)
            else case
            for case in cases
        ]
    else:
        cases = [replace(case, load_at_rate=None) for case in cases]
    with_device = kernels_run_in(result.device) in HOST_PARTS
    return replace(result, cases=compare_cases(cases, with_device, fps, by_load))


def with_background(result: Result) -> Result:
    same_program = result.command != "versus"
    return replace(result, cases=background.with_background(result.cases, same_program))


def rate_of(case: Case) -> float:
    return 1000 / case.period_ms


def load_at(case: Case, fps: float, conditions: Conditions) -> LoadFigure:
    """The load that the case's costs would make at this frame rate. It must have frames."""
    following = case.load.avg.single_core_pct - case.background_pct
    return load_figure(case.background_pct + following * fps / rate_of(case), conditions)


def keeps_up(case: Case, fps: float) -> bool:
    """Whether it was seen to reach this frame rate, or would if it did not rest between frames."""
    working_ms = min(case.frame_ms.mean, case.period_ms)
    return fps * working_ms <= 1000 * _KEEPS_UP


def background_ms(case: Case, each: Round, period_ms: float) -> float:
    """What a frame of this round gains in background, or loses, if frames last `period_ms`."""
    if not case.background_pct:
        return 0.0
    # The background is in these two parts, and varies from round to round as they do.
    own, usual = (cpu.app + cpu.driver_threads for cpu in (each.cpu_ms, case.cpu_ms))
    share = min(case.background_pct / 100 * case.period_ms / usual, 1) if usual else 0
    return share * own * (period_ms / (each.period_ms or case.period_ms) - 1)


def compare_cases(
    cases: Sequence[Case], with_device: bool, fps: float | None = None, by_load: bool = False
) -> list[Case]:
    """Adds each one's comparison with the first, at `fps` or else at the first one's frame rate.

    `with_device` is for runtimes that compute on the calling thread. There a wait only moves work
    between threads, so nothing less than the whole process can be compared.
    """

    def cost(case: Case, each: Round) -> float:
        cpu = each.cpu_ms.host_total + each.cpu_ms.device_workers * with_device
        if by_load:
            return cpu / (each.period_ms or case.period_ms)
        return cpu + background_ms(case, each, 1000 / fps if fps else cases[0].period_ms)

    def compared(case: Case) -> Case:
        baseline = {each.index: each for each in cases[0].rounds}
        pairs = [(baseline[each.index], each) for each in case.rounds if each.index in baseline]
        if not pairs or case.failure or cases[0].failure:
            return replace(case, vs_baseline=None)
        costs = [(cost(cases[0], a), cost(case, b)) for a, b in pairs]
        latencies = [(a.frame_ms, b.frame_ms) for a, b in pairs]
        return replace(case, vs_baseline=stats.compare(costs, latencies, len(cases) - 1))

    return [*cases[:1], *map(compared, cases[1:])]
