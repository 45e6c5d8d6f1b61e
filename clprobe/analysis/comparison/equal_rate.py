"""Comparing cases as if they all ran at one frame rate.

A cure that speeds a loop up spreads the background over more frames, which saves nothing. So each
case is charged what its frames cost, and its background for as long as a frame lasts at that rate.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from clprobe import stats
from clprobe.analysis.attribution.load import load_figure
from clprobe.analysis.comparison import background
from clprobe.analysis.comparison.background import has_rate
from clprobe.formats.capture.runtimes import kernels_run_in
from clprobe.result import (
    HOST_PARTS,
    Case,
    Comparison,
    Conditions,
    CpuMs,
    LoadFigure,
    Result,
    Round,
)

_NO_LOAD = 1e-9
_KEEPS_UP = 1.02  # a paced program runs a little slower than its clock


def at_equal_rate(result: Result) -> Result:
    """Fills in each case's background, its load at the common rate, and its comparison."""
    cases, fps = with_background(result).cases, result.conditions.fps
    by_load = result.compared_by == "load"
    rate = fps or next((rate_of(case) for case in cases if has_rate(case)), 0)
    cases = [
        replace(case, load_at_rate=load_at(case, rate, result.conditions))
        if has_rate(case) and not by_load
        else replace(case, load_at_rate=None)
        for case in cases
    ]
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


def stated_rate(case: Case) -> float:
    """The frame rate that the case's `load_at_rate` is for, or else its own."""
    measured, stated = (
        figure.single_core_pct - case.background_pct
        for figure in (case.load.avg, case.load_at_rate or case.load.avg)
    )
    return rate_of(case) * (stated / measured if min(measured, stated) > _NO_LOAD else 1)


def as_stated(case: Case) -> Case:
    """With the CPU a frame that belongs to its `load_at_rate`."""
    return at_period(case, 1000 / stated_rate(case)) if case.load_at_rate else case


def keeps_up(case: Case, fps: float) -> bool:
    """Whether it was seen to reach this frame rate, or would if it did not rest between frames."""
    working_ms = min(case.frame_ms.mean, case.period_ms)
    return fps * working_ms <= 1000 * _KEEPS_UP


def at_period(case: Case, period_ms: float) -> Case:
    """The case with the CPU a frame that it would take, in all and in each round, at this pace."""
    if not case.background_pct:
        return case
    spinning = min(background.spinning_pct(case), case.background_pct)
    if case.cpu_ms.driver_threads > case.cpu_ms.app:  # a spin may have been found without sleeps
        spinning = max(spinning, case.background_pct - 100 * case.cpu_ms.app / case.period_ms)
    shares = {
        part: load / 100 * case.period_ms / (getattr(case.cpu_ms, part) or math.inf)
        for part, load in (("app", case.background_pct - spinning), ("driver_threads", spinning))
    }

    def paced(cpu: CpuMs, own_period_ms: float) -> CpuMs:
        gain = period_ms / own_period_ms - 1
        more = {part: gain * share * getattr(cpu, part) for part, share in shares.items()}
        more["host_total"] = sum(more.values())
        return replace(cpu, **{part: getattr(cpu, part) + ms for part, ms in more.items()})

    rounds = [
        replace(r, cpu_ms=paced(r.cpu_ms, r.period_ms or case.period_ms)) for r in case.rounds
    ]
    return replace(case, cpu_ms=paced(case.cpu_ms, case.period_ms), rounds=rounds)


def compare_cases(
    cases: Sequence[Case], with_device: bool, fps: float | None = None, by_load: bool = False
) -> list[Case]:
    """Adds each one's comparison with the first, at `fps` or else at the first one's frame rate.

    `with_device` is for runtimes that compute on the calling thread. There a wait only moves work
    between threads, so nothing less than the whole process can be compared.
    """

    def cost(case: Case, of: Case | Round) -> float:
        cpu = of.cpu_ms.host_total + of.cpu_ms.device_workers * with_device
        return cpu / (of.period_ms or case.period_ms) if by_load else cpu

    def paced(case: Case) -> Case:
        return case if by_load else at_period(case, 1000 / fps if fps else cases[0].period_ms)

    def comparison(first: Case, case: Case) -> Comparison | None:
        baseline = {each.index: each for each in first.rounds}
        pairs = [(baseline[each.index], each) for each in case.rounds if each.index in baseline]
        if not pairs or case.failure or first.failure:
            return None
        costs = [(cost(first, a), cost(case, b)) for a, b in pairs]
        latencies = [(a.frame_ms, b.frame_ms) for a, b in pairs]
        means = (cost(first, first), cost(case, case)), (_latency(first), _latency(case))
        return stats.compare(costs, latencies, len(cases) - 1, means)

    others = (replace(c, vs_baseline=comparison(paced(cases[0]), paced(c))) for c in cases[1:])
    return [*cases[:1], *others]


def _latency(case: Case) -> float:
    """Without frames, the time that the whole program took."""
    return case.frame_ms.mean if case.frames else case.period_ms
