"""Filling in what the first release's results lack. They have the same format version."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace
from typing import Literal

from clprobe.result import Call, Case, Finding, Operator, Result


def migrate(result: Result, keys: Container[str]) -> Result:
    """`keys` are those that the file has at its top."""
    if "loops" in keys:
        return result
    return replace(
        result,
        cases=[_with_launches(case) for case in result.cases],
        findings=[_titled(finding) for finding in result.findings],
        operators=_with_flushes_and_waits(result),
    )


def _with_launches(case: Case) -> Case:
    """There was no table of calls, and all of enqueueing was put down to the launches."""
    if case.calls or not case.kernels_per_frame:
        return case
    times = case.cpu_ms.enqueue, case.wall_ms.get("enqueue", 0.0)
    return replace(case, calls=[Call("clEnqueueNDRangeKernel", case.kernels_per_frame, *times)])


def _titled(finding: Finding) -> Finding:
    return replace(finding, title=finding.title or finding.id.replace("-", " ").capitalize())


def _with_flushes_and_waits(result: Result) -> list[Operator]:
    """A trace counted these but did not place them, so they are spread evenly."""
    operators = list(result.operators)
    if result.command != "trace" or not result.cases:
        return operators
    calls = Counter[str]()
    for event in result.events:
        calls[event.name if event.kind == "api" else event.kind] += event.calls
    in_a_frame: dict[Literal["flush", "wait"], float] = {
        "flush": len(operators) * calls["clFlush"] / max(calls["kernel"], 1),
        "wait": result.cases[0].waits_per_frame,
    }
    for action, mean in in_a_frame.items():
        count = min(round(mean), len(operators))
        for nth in range(1, count + 1):
            place = nth * len(operators) // count - 1
            operators[place] = replace(operators[place], then=action)
    return operators
