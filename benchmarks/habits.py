"""Whether findings are right, and their advice works. The known-cost driver is a simulation.

Each habit is planted in a small program, which is traced as it is and then changed as the finding
advises. A figure is the CPU left after the change, or 100% if the finding was wrong or stayed.
"""

import os
import tempfile
from pathlib import Path
from unittest import mock

import clprobe
from benchmarks.figure import Figure
from clprobe.findings.verdict import main_cause
from clprobe.result import Result
from tests import driver
from tests.integration.findings.planted import GPU, HABITS, SOURCE, Planted

_MOST_LEFT = 60
# The same, where the change is the strategy that the finding names.
_STRATEGIES = {
    "poll": ("plain", Planted({"spin": 1}, "spinning-wait", "clEnqueueReadBuffer")),
    "flush=10": ("flushes", HABITS["flushes"]),
    "args": ("arguments", HABITS["arguments"]),
    "replay": ("plain", Planted({"kernel_thread_us": 200}, "driver-threads", "known-cost")),
}


def _left(planted: Planted, strategy: str | None, before: Result, after: Result) -> float:
    cause = main_cause(before)
    is_right = cause and (cause.id, cause.cause) == (planted.id, planted.cause)
    if not cause or not is_right or (strategy and cause.strategy != strategy):
        return 100
    if any(finding.id == planted.id for finding in after.findings):
        return 100
    return 100 * after.cases[0].cpu_ms.host_total / before.cases[0].cpu_ms.host_total


def measure() -> list[Figure]:
    trials = [(habit, planted, None) for habit, planted in HABITS.items()]
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        program = str(driver.build(SOURCE, Path(scratch)))
        for habit, planted, strategy in [*trials, *((*v, k) for k, v in _STRATEGIES.items())]:
            command = [program, habit, str(planted.frames)]
            environment = driver.known_cost_environment(Path(scratch), **(GPU | planted.knobs))
            with mock.patch.dict(os.environ, environment):
                before = clprobe.trace(command)
                if strategy:
                    after = clprobe.trace(command, strategy=strategy)
                else:
                    after = clprobe.trace([*command, "cured"])
            name = f"{planted.id}, cured by {strategy}" if strategy else f"{planted.id} ({habit})"
            left = _left(planted, strategy, before, after)
            figures.append(Figure(name, left, "%", at_most=_MOST_LEFT))
    return figures
