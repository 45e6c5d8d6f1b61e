"""Holding a result against an absolute budget."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from clprobe.analysis.comparison.background import has_rate
from clprobe.analysis.comparison.equal_rate import load_at, with_background
from clprobe.errors import UsageError
from clprobe.findings.trust import doubts
from clprobe.result import Case, Result

_NO_FRAMES = "the result has no frames. Run the model in a loop, or use --max-load"
_NO_KDMIPS = "the result has no KDMIPS. Measure again with --soc or --kdmips"
_NO_P99 = "the result has no p99. Measure again, with the model in a loop"
_NO_MEMORY = "the result has too few readings of memory. Use trace or watch, for a few seconds"
_NO_START_UP = "the result has no start-up. Use trace, with the model in a loop"


class Quantity(NamedTuple):
    label: str
    unit: str
    of: Callable[[Result, Case], float | None]
    if_missing: str = ""
    follows_rate: bool = False  # --fps changes it


def _memory_growth(result: Result, case: Case) -> float | None:
    """Memory is the whole process's, so it is known only for the baseline."""
    memory = result.memory if case.name == result.cases[0].name else None
    return memory.growth_mb_a_minute if memory and memory.growing_to_ms is not None else None


def _start_up(result: Result, case: Case) -> float | None:
    """Strategies share one start-up, and each command of `versus` has its own."""
    is_shared = result.command != "versus" or case.name == result.cases[0].name
    start_up = case.start_up or (result.start_up if is_shared else None)
    return start_up.wall_ms if start_up else None


# By the flag that limits each.
QUANTITIES = {
    "max-load": Quantity(
        "load", "% of one core", lambda _, case: case.load.avg.single_core_pct, follows_rate=True
    ),
    "max-peak-load": Quantity(
        "peak load", "% of one core", lambda _, case: case.load.max.single_core_pct
    ),
    "max-cpu-ms": Quantity(
        "CPU a frame", " ms", lambda _, c: c.cpu_ms.host_total if c.frames else None, _NO_FRAMES
    ),
    "max-kdmips": Quantity(
        "load", " KDMIPS", lambda _, case: case.load.avg.kdmips, _NO_KDMIPS, follows_rate=True
    ),
    "max-frame-ms": Quantity(
        "latency", " ms", lambda _, case: case.frame_ms.mean if case.frames else None, _NO_FRAMES
    ),
    "max-p99-ms": Quantity(
        "p99 of frames", " ms", lambda _, case: case.frame_ms.p99 if case.frames else None, _NO_P99
    ),
    "max-memory-growth": Quantity("memory's growth", " MB a minute", _memory_growth, _NO_MEMORY),
    "max-start-up-ms": Quantity("start-up", " ms", _start_up, _NO_START_UP),
}


@dataclass(frozen=True)
class Limit:
    name: str  # a key of QUANTITIES
    limit: float
    value: float | None  # None where the result lacks the figure
    passed: bool


@dataclass(frozen=True)
class Judgement:
    passed: bool
    case: str | None  # the one that was judged
    limits: list[Limit]
    doubts: list[str]
    cases_within: list[str]  # others that would keep the budget
    fps: float | None = None  # the frame rate that the average load is for, if not the measured one

    @property
    def exceeded(self) -> list[Limit]:
        return [each for each in self.limits if each.value is not None and not each.passed]

    @property
    def unjudged(self) -> list[Limit]:
        return [each for each in self.limits if each.value is None]


def judge(result: Result, budget: Mapping[str, float], fps: float | None = None) -> Judgement:
    """The baseline decides: it is the program as it stands, and the rest are only trials.

    With `fps`, the average load is that which the measured costs would make at that frame rate.
    """
    found = doubts(result)
    if wrong := [case.name for case in result.cases if case.output_verified is False]:
        found.append(f"has the wrong output from {', '.join(wrong)}")
    if not result.cases:
        return Judgement(False, None, [], found or ["has no figures"], [], fps)
    if fps and not found and not has_rate(result.cases[0]):
        raise UsageError("--fps needs frames, and the result has none. Leave it out.")
    if fps:
        result = with_background(result)

    def limits(case: Case) -> list[Limit]:
        if fps and has_rate(case):
            case = replace(case, load=replace(case.load, avg=load_at(case, fps, result.conditions)))
        values = {name: QUANTITIES[name].of(result, case) for name in budget}
        return [
            Limit(name, budget[name], value, value is not None and value <= budget[name])
            for name, value in values.items()
        ]

    baseline, *others = result.cases
    own = [] if baseline.failure else limits(baseline)
    within = [case.name for case in others if not case.failure and _keeps(limits(case))]
    return Judgement(not found and _keeps(own), baseline.name, own, found, within, fps)


def _keeps(limits: list[Limit]) -> bool:
    return all(each.passed for each in limits)
