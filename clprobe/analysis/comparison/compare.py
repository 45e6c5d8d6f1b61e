"""How two saved results differ, strategy by strategy.

Their rounds were not interleaved, so nothing is paired: intervals are Welch's, from the scatter of
each result's round means. What differs between whole runs, such as temperature, is not in them.
"""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy.special import stdtrit

from clprobe.analysis.comparison import common_frame
from clprobe.analysis.comparison.equal_rate import as_stated
from clprobe.analysis.comparison.equal_terms import by_name, in_common
from clprobe.findings.trust import doubts
from clprobe.findings.verdict import rate_differs
from clprobe.result import HOST_PARTS, Case, LoadFigure, Result

_ALPHA = 0.05
# Below a nanosecond a frame, a figure is rounding and a ratio to it means nothing.
_LEAST_MS = 1e-6


@dataclass(frozen=True)
class Change:
    """From old to new, in ms a frame. No interval with fewer than two rounds on either side."""

    old: float
    new: float
    estimate: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class StrategyChange:
    name: str
    host_cpu: Change  # in percent, like latency
    latency: Change | None
    parts: dict[str, Change]  # in ms, since a part may be zero


@dataclass(frozen=True)
class LoadChange:
    name: str
    old: LoadFigure
    new: LoadFigure


@dataclass(frozen=True)
class Difference:
    strategies: list[StrategyChange]
    loads: list[LoadChange]  # of every strategy in both results, with frames or without
    doubts: list[str]  # why a gate fails, whatever the figures
    unjudged: list[str]  # why a gate cannot tell
    warnings: list[str]
    compared_by: Literal["frame", "load"] = "frame"  # load: the results have no frame in common

    def fails(self, percent: float) -> bool:
        return bool(self.doubts or self.risen_above(percent))

    def risen_above(self, percent: float) -> list[StrategyChange]:
        """Beyond the noise, or by the bare figure where the noise is unknown."""
        return [each for each in self.strategies if _least(each.host_cpu) > percent]


def compare(old: Result, new: Result) -> Difference:
    before, after = by_name(old), by_name(new)
    choice = common_frame.choose({"old": [old], "new": [new]})
    by_load, pairs = not choice.has_loop, in_common(old, new)
    framed = {name: pair for name, pair in pairs.items() if all(map(_has_figures, pair))}
    loads = [LoadChange(name, a.load.avg, b.load.avg) for name, (a, b) in pairs.items()]
    # Each strategy is one more chance of a false alarm, so they share the 5%.
    strategies = [_strategy(name, *pair, _ALPHA / len(framed)) for name, pair in framed.items()]
    if choice.loop:  # each result has only the latency of its own frame
        strategies = [replace(each, latency=None) for each in strategies]

    unjudged = [
        f"{name} has no CPU time a frame in one result or both"
        for name in pairs
        if name not in framed
    ]
    unjudged += [
        f"{name} gave the wrong output"
        for name, pair in pairs.items()
        if any(case.output_verified is False for case in pair)
    ]
    if by_load:
        strategies = []
        unjudged.append(
            "a frame is not the same work in the two results. Trace both again with --frame "
            "KERNEL, naming the kernel that begins each frame"
        )
    if not pairs:
        names = (", ".join(cases) or "none" for cases in (before, after))
        unjudged.append("the results have no strategy in common (old: {}; new: {})".format(*names))

    doubted, warnings = [], list(_mismatches(old, new))
    for side, result, cases in (("old", old, before), ("new", new, after)):
        doubted += [f"The {side} result {doubt}." for doubt in doubts(result)]
        if pairs and (alone := [name for name in cases if name not in pairs]):
            warnings.append(f"Only in the {side} result, so not compared: {', '.join(alone)}.")
    if choice.loop:
        warnings.append(f"The results have several loops. A frame is one pass of {choice.loop}.")
    if any(
        case.background_pct and rate_differs(*pair) for pair in framed.values() for case in pair
    ):
        warnings.append(
            "Some CPU runs whatever the frame rate, so both results are stated at one rate: that "
            "given with --fps, or else the old one's."
        )
    by: Literal["frame", "load"] = "load" if by_load else "frame"
    return Difference(strategies, loads, doubted, unjudged, warnings, by)


def _has_figures(case: Case) -> bool:
    return case.frames > 0 and case.cpu_ms.host_total > _LEAST_MS


def _least(change: Change) -> float:
    return change.estimate if change.low is None else change.low


@dataclass(frozen=True)
class _Sample:
    mean: float
    rounds: Sequence[float]


def _strategy(name: str, old: Case, new: Case, alpha: float) -> StrategyChange:
    old, new = as_stated(old), as_stated(new)

    def cpu(part: str) -> tuple[_Sample, _Sample]:
        return _cpu(old, part), _cpu(new, part)

    timed = min(old.frame_ms.mean, new.frame_ms.mean) > _LEAST_MS
    return StrategyChange(
        name,
        host_cpu=_relative(*cpu("host_total"), alpha),
        latency=_relative(_latency(old), _latency(new), alpha) if timed else None,
        parts={part: _absolute(*cpu(part), alpha) for part in HOST_PARTS},
    )


def _cpu(case: Case, part: str) -> _Sample:
    rounds = [getattr(each.cpu_ms, part) for each in case.rounds if each.frames]
    return _Sample(getattr(case.cpu_ms, part), rounds)


def _latency(case: Case) -> _Sample:
    return _Sample(case.frame_ms.mean, [each.frame_ms for each in case.rounds if each.frames])


def _absolute(old: _Sample, new: _Sample, alpha: float) -> Change:
    estimate = new.mean - old.mean
    margin = _margin(old.rounds, new.rounds, alpha)
    if margin is None:
        return Change(old.mean, new.mean, estimate, None, None)
    return Change(old.mean, new.mean, estimate, estimate - margin, estimate + margin)


def _relative(old: _Sample, new: _Sample, alpha: float) -> Change:
    """The error of a mean's logarithm is its relative error, which holds with rounds of zero."""
    ratio = new.mean / old.mean
    margin = _margin([x / old.mean for x in old.rounds], [x / new.mean for x in new.rounds], alpha)
    if margin is None:
        return Change(old.mean, new.mean, 100 * (ratio - 1), None, None)
    factor = math.exp(min(margin, 20))  # two wild rounds would overflow it
    percents = (100 * (each - 1) for each in (ratio, ratio / factor, ratio * factor))
    return Change(old.mean, new.mean, *percents)


def _margin(old: Sequence[float], new: Sequence[float], alpha: float) -> float | None:
    """Half of Welch's interval for the difference of two means."""
    if min(len(old), len(new)) < 2:
        return None
    sides = [(statistics.variance(side) / len(side), len(side) - 1) for side in (old, new)]
    variance = sum(part for part, _ in sides)
    if not 0 < variance < math.inf:
        return 0.0 if variance == 0 else None
    freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in sides)
    return float(stdtrit(freedom, 1 - alpha / 2)) * math.sqrt(variance)


def _mismatches(old: Result, new: Result) -> Iterator[str]:
    before, after = _setting(old), _setting(new)
    for name, value in before.items():
        if value != after[name]:
            yield f"The {name} differs: {value or 'none'} before, {after[name] or 'none'} now."


def _setting(result: Result) -> dict[str, object]:
    """What changes the figures without any change to the code under test."""
    workload = result.workload
    return {
        "command": result.command,
        "device": result.device.label,
        "driver": " ".join(filter(None, (result.device.platform, result.device.driver))),
        "workload": workload.name,
        "workload's size": workload.size,
        "workload's memory": workload.memory,
        "workload's precision": workload.precision,
        "workload's frame rate": workload.fps,
        "engine": result.conditions.engine,
        "number of cores": result.conditions.cores,
        "pinning to cores": result.conditions.pinned_cpus,
    }
