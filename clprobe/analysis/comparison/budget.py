"""Holding a result against an absolute budget."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from clprobe.findings.trust import doubts
from clprobe.result import Case, Result

_NO_FRAMES = "the result has no frames. Run the model in a loop, or use --max-load"
_NO_KDMIPS = "the result has no KDMIPS. Measure again with --soc or --kdmips"


class Quantity(NamedTuple):
    label: str
    unit: str
    of: Callable[[Case], float | None]
    if_missing: str = ""


# By the flag that limits each.
QUANTITIES = {
    "max-load": Quantity("load", "% of one core", lambda case: case.load.avg.single_core_pct),
    "max-cpu-ms": Quantity(
        "CPU a frame", " ms", lambda c: c.cpu_ms.host_total if c.frames else None, _NO_FRAMES
    ),
    "max-kdmips": Quantity("load", " KDMIPS", lambda case: case.load.avg.kdmips, _NO_KDMIPS),
    "max-frame-ms": Quantity(
        "latency", " ms", lambda case: case.frame_ms.mean if case.frames else None, _NO_FRAMES
    ),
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

    @property
    def exceeded(self) -> list[Limit]:
        return [each for each in self.limits if each.value is not None and not each.passed]

    @property
    def unjudged(self) -> list[Limit]:
        return [each for each in self.limits if each.value is None]


def judge(result: Result, budget: Mapping[str, float]) -> Judgement:
    """The baseline decides: it is the program as it stands, and the rest are only trials."""
    found = doubts(result)
    if wrong := [case.name for case in result.cases if case.output_verified is False]:
        found.append(f"has the wrong output from {', '.join(wrong)}")
    if not result.cases:
        return Judgement(False, None, [], found or ["has no figures"], [])
    baseline, *others = result.cases
    limits = [] if baseline.failure else _limits(baseline, budget)
    within = [case.name for case in others if not case.failure and _keeps(_limits(case, budget))]
    return Judgement(not found and _keeps(limits), baseline.name, limits, found, within)


def _limits(case: Case, budget: Mapping[str, float]) -> list[Limit]:
    values = {name: QUANTITIES[name].of(case) for name in budget}
    return [
        Limit(name, budget[name], value, value is not None and value <= budget[name])
        for name, value in values.items()
    ]


def _keeps(limits: list[Limit]) -> bool:
    return all(each.passed for each in limits)
