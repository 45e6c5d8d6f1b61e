"""A result as a document: the load, the cause, the change, the proof and the next command."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from clprobe.findings import verdict
from clprobe.findings.winner import best_saving
from clprobe.report.blocks import Bars, Block, Command, Paragraph, Table
from clprobe.report.sections import (
    before_after,
    breakdown,
    details,
    operators,
    story,
    strategies,
    threads,
)
from clprobe.report.sections.events import longest_calls
from clprobe.result import Finding, Result
from clprobe.words import counted, covered, rounded

_LONGEST_WORKLOAD = 60
# What keeps the short report to about one screen.
_FINDINGS_IN_FULL = 2
_TOP_THREADS = 8
_TOP_LOOPS = 5
_TOP_CALLS = 5
_TOP_LAUNCHES = 5
# These answer a question that the user may not have.
_ONLY_IN_FULL_REPORT = ("wait-billed-to-copy",)
# Without these, the opening's average would mislead.
_BESIDE_THE_AVERAGE = ("load-changed", "stalls")
# These take no share of the CPU, so they come late, but a title alone would not do.
_ALWAYS_IN_FULL = (
    "wrong-output",
    "memory-growth",
    "slow-start",
    "cure-not-applied",
    "replay-limited",
)
# Coverage goes without saying from here on.
_FULL_COVERAGE = 0.99
# In Result.keep, this marks a line for the shell.
_PROMPT = "$ "


def short_report(result: Result) -> list[Block]:
    """What a measuring command prints as it ends."""
    sampled = any(case.libraries for case in result.cases)  # whoever asked for it wants to see it
    return [
        *_with_commands(opening(result)),
        *(each for each in result.findings if each.id in _BESIDE_THE_AVERAGE),
        *_parts(result, in_depth=sampled),
        *_brief_findings(result),
        *_proof(result),
        *_keep(result),
        *caveats(result),
    ]


def full_report(result: Result, events: Sequence[Table], drawings: bool = False) -> list[Block]:
    """Only HTML shows drawings, and they take seconds to make."""
    drawn: list[Block] = []
    if drawings:
        from clprobe.report.charts import of_result as charts

        drawn = charts.all_of(result)
    return [
        *_opening_with_gain(result),
        *_parts(result, in_depth=True),
        *result.findings,
        strategies.proof(result),
        story.start_ups(result),
        *_keep(result),
        *caveats(result),
        *drawn,
        *details.tables(result, events),
    ]


def heading(result: Result) -> str:
    workload = result.workload
    name = workload.name
    if len(name) > _LONGEST_WORKLOAD:
        name = name[: _LONGEST_WORKLOAD - 1] + "…"
    words = [
        result.device.label,
        f"{name} {workload.size}×{workload.size}" if workload.size else name,
    ]
    if (case := verdict.baseline_of(result)) and case.frames:
        words.append(f"{counted(case.kernels_per_frame, 'kernel')} a frame")
        if case.period_ms > 0:
            words.append(f"{rounded(1000 / case.period_ms)} frames a second")
    return " · ".join(filter(None, words))


def opening(result: Result) -> list[Paragraph]:
    """Made from the cases, so that a result saved by an earlier release reads like a new one."""
    paragraphs = [Paragraph(heading(result), "title")]
    if not result.complete:
        ended = "Incomplete: the measurement ended early. This is the part that finished."
        paragraphs.append(Paragraph(ended, "bad"))
    lines = verdict.conclude(result).summary.splitlines()
    return [*paragraphs, *(Paragraph(line, "answer") for line in lines if line)]


def caveats(result: Result) -> list[Paragraph]:
    texts = [f"Skipped {skipped.name}: {skipped.reason}" for skipped in result.skipped]
    if result.exit_code:
        texts.append(f"The program exited with code {result.exit_code}.")
    is_told = any(finding.id == "low-coverage" for finding in result.findings)
    if result.coverage and result.coverage.least < _FULL_COVERAGE and not is_told:
        texts.append(f"The figures rest on {covered(result.coverage)}.")
    return [Paragraph(text, "note") for text in [*texts, *result.notes]]


def prose(result: Result) -> list[str]:
    """All that a report says in sentences, for formats that have no place for a document."""
    said: list[Paragraph | Finding] = [*opening(result), *result.findings, *caveats(result)]
    return [*(each.text for each in said), *result.keep]


def _opening_with_gain(result: Result) -> list[Block]:
    paragraphs = opening(result)
    if not (best := best_saving(result)):
        return [*_with_commands(paragraphs)]
    baseline = result.cases[0]
    first_answer = sum(each.tone != "answer" for each in paragraphs)
    paragraphs.insert(first_answer, before_after.headline(baseline, best))
    chart = before_after.chart(baseline, best, (baseline.name, best.name))
    return [*_with_commands(paragraphs), chart]


def _parts(result: Result, in_depth: bool) -> list[Bars]:
    """A watched process has threads, but no calls to divide its CPU among."""
    case = verdict.baseline_of(result)
    if case is None or result.command == "watch":
        return []
    return breakdown.by_part(result, case, in_depth)


def _brief_findings(result: Result) -> Iterator[Finding | Paragraph]:
    """The first few in full, and the titles of the rest. The opening has named the main cause."""
    cause = verdict.main_cause(result)
    elsewhere = (*_ONLY_IN_FULL_REPORT, *_BESIDE_THE_AVERAGE)
    wanted = [each for each in result.findings if each.id not in elsewhere]
    rest = []
    for position, finding in enumerate(wanted):
        if finding is cause and position == 0:
            yield replace(finding, title="")
        elif finding is cause or position < _FINDINGS_IN_FULL or finding.id in _ALWAYS_IN_FULL:
            yield finding
        else:
            rest.append(f"{finding.title}.")
    if rest:
        yield Paragraph(f"Also in the report: {' '.join(rest)}")


def _proof(result: Result) -> list[Table]:
    if result.command == "watch":
        return [threads.busiest(result).head(_TOP_THREADS), threads.of_kernel(result)]
    if result.command == "trace" and not any(case.frames for case in result.cases):
        return [] if result.start_up else [longest_calls(result).head(_TOP_CALLS)]
    several = [details.loops(result).head(_TOP_LOOPS)] if len(result.loops) > 1 else []
    # A trace has device times only on request.
    timed = [operators.slowest(result, _TOP_LAUNCHES)] if result.command == "trace" else []
    return [*several, *timed, strategies.proof(result), story.start_ups(result)]


def _keep(result: Result) -> Iterator[Block]:
    """A line that ends in a colon is the purpose of the command after it."""
    purpose = ""
    for line, following in zip_longest(result.keep, result.keep[1:], fillvalue=""):
        if line.startswith(_PROMPT):
            yield Command(line.removeprefix(_PROMPT), purpose)
            purpose = ""
        elif line.endswith(":") and following.startswith(_PROMPT):
            purpose = line.removesuffix(":")
        else:
            yield Paragraph(line)


def _with_commands(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph | Command]:
    """A sentence may end in a command, which must not be wrapped as prose is."""
    for paragraph in paragraphs:
        words, colon, command = paragraph.text.partition(": clprobe ")
        if colon and paragraph.tone == "answer":
            yield replace(paragraph, text=f"{words}:")
            yield Command(f"clprobe {command}")
        else:
            yield paragraph
