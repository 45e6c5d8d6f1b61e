"""The tables that set strategies side by side, and prove the answer."""

from collections.abc import Sequence

from clprobe.findings.verdict import change_in_cpu, idle_cures, is_paced, rate_differs
from clprobe.report.blocks import Cell, Column, Row, Table, Tone, as_change, make_table
from clprobe.result import Case, Result
from clprobe.words import rounded

_LONGEST_IN_HEADING = 16
_MOST_OBSTACLES = 30
_NO_BOUND = 11  # an interval that reaches this ratio is not worth its figures
_IN_WORDS = {"equivalent": "no difference", "inconclusive": "within the noise"}


def subject(result: Result) -> Column:
    """The column that names the cases."""
    return Column({"watch": "process", "versus": "command"}.get(result.command, "strategy"))


def proof(result: Result) -> Table:
    """Empty for a single case, whose figures the answer has given already."""
    cases = result.cases if len(result.cases) > 1 else []
    baseline = cases[0].name if cases else ""
    framed = any(case.frames for case in cases)
    paced = any(case.frames and is_paced(case) for case in cases)
    rate = _common_rate(result) if cases else None
    rows = []
    for case in cases:
        figures: list[Cell] = [
            case.cpu_ms.host_total,
            case.frame_ms.mean if case.frames else None,
            case.period_ms if paced or not case.frames else None,
            case.load.avg.single_core_pct,
            case.load_at_rate.single_core_pct if rate and case.load_at_rate else None,
            (case.load_at_rate if rate and case.load_at_rate else case.load.avg).kdmips,
        ]
        if case.failure:
            figures = [None] * len(figures)
        name = case.name + "†" * (framed and _has_only_totals(case))
        rows.append(Row([name, *figures, _change(case)], _tone(case, result)))
    compared = "load" if result.compared_by == "load" else "CPU"
    columns = [
        subject(result),
        Column("CPU, ms", _format([case.cpu_ms.host_total for case in cases])),
        Column("frame, ms", _format([case.frame_ms.mean for case in cases])),
        Column("period, ms" if framed else "elapsed, ms", _format([c.period_ms for c in cases])),
        Column("1 core", "{:.1f}%"),
        Column(f"at {rounded(rate or 0)} fps", "{:.1f}%"),
        Column("KDMIPS", "{:.2f}"),
        Column(
            f"{compared} vs {baseline if len(baseline) <= _LONGEST_IN_HEADING else 'the first'}"
        ),
    ]
    return make_table("", columns, rows, _legend(cases, framed, paced, bool(rate)))


def _common_rate(result: Result) -> float | None:
    """The frame rate at which loads are compared, unless it is each case's own anyway."""
    baseline, *others = result.cases
    if result.compared_by == "load" or not any(case.load_at_rate for case in result.cases):
        return None
    if result.conditions.fps:
        return result.conditions.fps
    differs = any(rate_differs(case, baseline) for case in others if not case.failure)
    return 1000 / baseline.period_ms if differs else None


def against_baseline(result: Result) -> Table:
    columns = [subject(result), Column("verdict")]
    for group in ("host CPU", "latency"):
        columns += [Column(name, "{:+.1f}%", group) for name in ("change", "low", "high")]
    rows = []
    for case in result.cases:
        if versus := case.vs_baseline:
            cpu = (versus.cpu_ratio, versus.low, versus.high)
            latency = (versus.latency_ratio, versus.latency_low, versus.latency_high)
            verdict = _objection(case) or versus.verdict
            rows.append(Row([case.name, verdict, *map(as_change, cpu + latency)]))
    return make_table("Against the baseline, with 95% intervals", columns, rows)


def cures(result: Result) -> Table:
    columns = [subject(result), Column("cure"), Column("applied", "{:,}")]
    columns += [Column("declined", "{:,}"), Column("commonest reason")]
    rows = [
        Row([case.name, name, cure.applied, cure.declined, cure.reason])
        for case in result.cases
        for name, cure in case.cures.items()
    ]
    return make_table("How often each cure acted, in the steady state", columns, rows)


def obstacles(result: Result) -> Table:
    """Where a cure was not tried, what would have kept `replay` from acting."""
    columns = [subject(result), Column("kernel"), Column("argument", "{}"), Column("reason")]
    rows = [
        Row([case.name, each.kernel or None, each.argument, each.reason, each.count])
        for case in result.cases
        for found in [case.obstacles, *(cure.obstacles for cure in case.cures.values())]
        for each in found
    ]
    title = "Launches that could not be replayed"
    return make_table(title, [*columns, Column("launches", "{:,}")], rows).head(_MOST_OBSTACLES)


def outputs(result: Result) -> Table:
    verdicts = {True: "the same", False: "CHANGED", None: "not checked"}
    rows = [
        Row([case.name, verdicts[case.output_verified], case.output_check])
        for case in result.cases
        if case.output_check
    ]
    columns = [subject(result), Column("outputs"), Column("what was compared")]
    return make_table("Outputs, against those without a cure", columns, rows)


def commands(result: Result) -> Table:
    """What the names in a `versus` stand for."""
    named = [case for case in result.cases if case.command not in (None, case.name)]
    rows = [Row([case.name, case.command]) for case in named]
    return make_table("Commands", [Column("name"), Column("command")], rows)


def _format(values: Sequence[float]) -> str:
    largest = max(values, default=0)
    return "{:,.1f}" if largest >= 10 else "{:.2f}" if largest >= 0.1 else "{:.3f}"


def _has_only_totals(case: Case) -> bool:
    return not case.frames and not case.failure


def _objection(case: Case) -> str | None:
    """What to say of a case in place of its verdict."""
    if case.failure:
        return "FAILED"
    if case.output_verified is False:
        return "WRONG OUTPUT"
    if case.vs_baseline and case.vs_baseline.verdict in _IN_WORDS and (idle := idle_cures(case)):
        return "did not act" if len(idle) == len(case.cures) else f"{', '.join(idle)} did not act"
    return None


def _change(case: Case) -> str | None:
    versus = case.vs_baseline
    if (objection := _objection(case)) or versus is None:
        return objection
    if versus.low is None or versus.high is None:
        return "too few rounds"
    if versus.verdict == "inconclusive" and versus.high < _NO_BOUND:
        # The interval shows why a larger difference than another row's can be less sure.
        low, high = (f"{as_change(bound):+.0f}" for bound in (versus.low, versus.high))
        return f"{_IN_WORDS[versus.verdict]} ({low} to {high}%)".replace("-", "−")
    if versus.verdict in _IN_WORDS:
        return _IN_WORDS[versus.verdict]
    change, interval = change_in_cpu(versus)
    return f"{'−' if versus.cpu_ratio < 1 else '+'}{change} ({interval})"


def _tone(case: Case, result: Result) -> Tone:
    if case.failure or case.output_verified is False:
        return "bad"
    return "good" if case.name == result.recommended else "plain"


def _legend(cases: Sequence[Case], framed: bool, paced: bool, at_one_rate: bool) -> list[str]:
    notes = []
    if any((_change(case) or "").endswith(")") for case in cases):
        notes.append("In brackets: 95% intervals.")
    if at_one_rate:
        what = "Changes and KDMIPS" if cases[0].load.avg.kdmips else "Changes"
        notes.append(f"{what} are at that one frame rate.")
    if paced:
        notes.append("A frame is timed from input to output, a period from start to start.")
    if framed and any(map(_has_only_totals, cases)):
        notes.append("† No frames: these are totals over the period.")
    return notes
