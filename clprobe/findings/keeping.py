"""How to have the recommended strategy for good."""

from collections.abc import Sequence

from clprobe.findings import commands
from clprobe.findings.evidence import Evidence, sentences
from clprobe.findings.remedies import added_cures, cures_of, in_framework, in_opencl
from clprobe.result import Finding
from clprobe.strategies.strategy import SLEEPING_WAITS


def keep(evidence: Evidence, findings: Sequence[Finding]) -> list[str]:
    """A line for the shell starts with `$ `."""
    result = evidence.result
    if not (case := next((c for c in result.cases[1:] if c.name == result.recommended), None)):
        return []
    if case.command:
        return ["Keep it by running:", f"$ {case.command}"]
    cures = added_cures(result, case)
    # A finding may have given a change's sentence already, and once is enough.
    advice = " ".join(each.text for each in findings)
    changes = [change for change in map(in_opencl, cures) if change not in advice]
    # No framework has a setting for its wait, which goes without saying beside a way to change it.
    settable = [cure for cure in cures if cure not in SLEEPING_WAITS or result.command == "run"]
    own = sentences(*changes, *(in_framework(evidence, cure) for cure in settable))
    if result.command == "run":
        lead = f"To keep it, change your own program as {case.name} does."
        return [sentences(lead, own)]
    if not cures_of(case):
        return ["Keep it by running the program without clprobe's library."]
    lines = ["Keep it, in a library for your release build:", f"$ {commands.ship(result)}"]
    if commands.program(result) and not commands.is_app(result):
        lines += ["To try it now:", *(f"$ {each}" for each in commands.preload(result, case.name))]
    lead = "Or change the program."
    if 0 < len(changes) < len(cures):
        lead = "Or change the program as the findings say, and in this way too:"
    return [*lines, sentences(lead, own)] if own else lines
