"""The device under examination, what is known of it so far, and how the agent is run on it."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from clprobe.bench.choose import Choice
from clprobe.bench.engines.launch import Outcome, run_plan
from clprobe.bench.job import Job, Model
from clprobe.bench.workloads import Source
from clprobe.formats.checkup import Check
from clprobe.plan.plan import Plan
from clprobe.plan.schedule import Schedule, make_plan
from clprobe.result import Device, Result, Workload
from clprobe.strategies import strategy
from clprobe.target import measuring
from clprobe.words import capitalised
from clprobe.workload.habits import Habits
from clprobe.workload.network import Network

REPORT_IT = "Send the saved file with a bug report."
# Seconds that one call may take. The first start may have to compile everything. After it, a hang
# should not use up the minute, so a call gets little more than that whole start took.
_FIRST_PATIENCE, _LEAST_PATIENCE = 40, 5

T = TypeVar("T")


class Failure(Exception):
    """The check failed. The message is the evidence."""

    def __init__(self, evidence: str, next_step: str) -> None:
        super().__init__(evidence)
        self.next_step = next_step


class Skip(Exception):
    """The check cannot say anything here. The message is the reason."""


@dataclass
class DeviceUnderTest:
    choice: Choice
    checks: dict[str, Check] = field(default_factory=dict)
    _results: dict[Callable[..., Any], Any] = field(default_factory=dict)
    _patience: int | None = None

    @property
    def device(self) -> Device:
        return self.choice.device

    def once(self, experiment: Callable[["DeviceUnderTest"], T]) -> T:
        """Several checks can read one experiment."""
        if experiment not in self._results:
            self._results[experiment] = experiment(self)
        done: T = self._results[experiment]
        return done

    def if_done(self, experiment: Callable[["DeviceUnderTest"], T]) -> T | None:
        return self._results.get(experiment)

    def has(self, status: str, name: str) -> bool:
        return self.checks[name].status == status

    def needs(self, *names: str) -> None:
        if lacking := [name for name in names if not self.has("passed", name)]:
            check = self.checks[lacking[0]]
            raise Skip(check.detail if check.status == "skipped" else f"It needs {check.name}.")

    def model(
        self, build: Callable[[int], Network], size: int, habits: Habits | None = None
    ) -> Model:
        source = Source(build.__name__, build)
        return Job(self.choice, source, habits or Habits(), Schedule(1, 1), measuring.silent).model(
            size
        )

    def plan(self, model: Model, names: Sequence[str], schedule: Schedule) -> Plan:
        strategies = [strategy.parse(name) for name in names]
        return make_plan(model.program, model.examples, self.device, strategies, schedule)

    def run(
        self, plan: Plan, settings: Mapping[str, str] | None = None, compiles: bool = False
    ) -> Outcome:
        """In a process of its own, so that a crash ends nothing else.

        `compiles` says that the driver has not seen these kernels, and may take long over them.
        """
        patience = _FIRST_PATIENCE if compiles or not self._patience else self._patience
        began = time.monotonic()
        plan = replace(plan, timeout_seconds=patience)
        outcome = run_plan(self.choice.target, "native", plan, settings=settings)
        if outcome.interrupted:
            raise KeyboardInterrupt
        if self._patience is None:
            self._patience = min(_LEAST_PATIENCE + math.ceil(time.monotonic() - began), patience)
        return outcome

    def draft(self, name: str = "none", model: Model | None = None) -> Result:
        conditions, notes = measuring.conditions(self.choice.target.facts, "native", None, None)
        workload = Workload(name)
        if model:
            workload = Workload(name, model.size, "buffer", "fp32", tolerance=model.tolerance)
        return Result(
            "run", bool(model), "", self.device, workload, conditions, [], [], notes=notes
        )


Test = Callable[[DeviceUnderTest], str]


def what_stopped(outcome: Outcome) -> str:
    """The driver's part in it, without advice about flags that `doctor` does not have."""
    if log := outcome.capture.values("build-log"):
        return f"The driver could not build the kernels: {log[0].strip()}"
    if not outcome.fault:
        return outcome.problem or ""
    return " ".join([f"{capitalised(outcome.fault)}.", *outcome.said])
