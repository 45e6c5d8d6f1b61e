"""Why a result's figures must not pass a gate, however good they look."""

from clprobe.result import Result
from clprobe.words import covered

# Figures that leave out more than a tenth of the program could hide any regression.
LEAST_COVERAGE = 0.9
# Why a strategy is skipped, where one start could not keep the strategies apart.
PAID_FOR_ANOTHER = "its turns all paid for what another strategy left running"
# How the reason begins where a strategy is skipped because the program failed under it.
HARM = "with it, the program "
_FALLBACK_FINDINGS = ("no-opencl-calls", "no-kernels")


def doubts(result: Result) -> list[str]:
    """Each goes on from "The result", as in "is incomplete"."""
    found = []
    if not result.complete:
        found.append("is incomplete, because the measurement ended early")
    if fell_back(result):
        found.append("is of a program that fell back to the CPU, or never used the device")
    if result.coverage and result.coverage.least < LEAST_COVERAGE:
        found.append(f"has low coverage: its figures rest on {covered(result.coverage)}")
    for case in filter(lambda case: case.failure, result.cases):
        kind = "command" if case.command else "strategy"
        found.append(f"has a {kind} that failed: {case.name} {case.failure}")
    return found


def fell_back(result: Result) -> bool:
    """It launched no kernel, or only a few while it started, as a framework does to probe."""
    # Without frames, only a program that went on without the device has a start-up.
    left_early = result.start_up is not None and not any(case.frames for case in result.cases)
    return left_early or any(finding.id in _FALLBACK_FINDINGS for finding in result.findings)


def unseparated(result: Result) -> list[str]:
    """The strategies that an after-effect left without a figure, or without an interval."""
    if not result.after_effects:
        return []
    unsure = (c for c in result.cases[1:] if c.vs_baseline is None or c.vs_baseline.low is None)
    return [
        *(case.name for case in unsure if not case.failure),
        *(each.name for each in result.skipped if each.reason == PAID_FOR_ANOTHER),
    ]
