"""What `clprobe compare` prints."""

from dataclasses import asdict

from clprobe.analysis.comparison.compare import Change, Difference, StrategyChange
from clprobe.analysis.comparison.equal_terms import in_common
from clprobe.findings.verdict import cause_line
from clprobe.report.blocks import Block, Cell, Column, Paragraph, Row, Table, Tone, make_table
from clprobe.report.documents import overview
from clprobe.report.parts import NAMES
from clprobe.report.sections import before_after
from clprobe.result import Result
from clprobe.words import milliseconds, uncapitalised

_WEAKER = (
    "Separate runs are weaker evidence than interleaved ones: the intervals hold the noise within "
    "each run, but not a change of temperature or background load between them."
)
_VERBS = {"higher": "rose", "lower": "fell", "noise unknown": "changed"}
_TONES: dict[str, Tone] = {"higher": "bad", "lower": "good"}
# A part is listed if it has this share of the strategy's total, before or after.
_NOTABLE_SHARE = 0.01


def report(old: Result, new: Result, difference: Difference, limit: float | None) -> list[Block]:
    cautions = [*difference.warnings, *(f"Note that {why}." for why in difference.unjudged)]
    if unknown := [each.name for each in difference.strategies if each.host_cpu.low is None]:
        cautions.append(
            f"The noise is unknown for {', '.join(unknown)}: an interval takes at least two rounds "
            "in each result, so any change there may be chance."
        )
    # A gate's verdict names the doubts itself.
    alerts = difference.doubts if limit is None else []
    return [
        Paragraph(f"old: {overview.heading(old)}", "title"),
        Paragraph(f"new: {overview.heading(new)}", "title"),
        *(Paragraph(text, "bad") for text in alerts),
        *_opening(old, new, difference, verdict(difference, limit)),
        *map(Paragraph, cautions),
        _loads(difference),
        _totals(difference),
        _parts(difference),
        Paragraph(_WEAKER, "note"),
    ]


def as_data(difference: Difference, limit: float | None) -> dict[str, object]:
    passed = None if limit is None else not difference.fails(limit) and not difference.unjudged
    return {"passed": passed, **asdict(difference)}


def _opening(old: Result, new: Result, difference: Difference, answer: Paragraph) -> list[Block]:
    """Before and after for the first strategy that both results have, as a rule the baseline."""
    pairs = in_common(old, new)
    if not pairs:
        return [answer]
    name, (before, after) = next(iter(pairs.items()))
    sides = (("old", old, before), ("new", new, after))
    causes = {
        side: cause_line(result)
        for side, result, case in sides
        if case.name == result.cases[0].name
    }
    lines = [
        *(
            f"In the {side} result, {uncapitalised(cause)}"
            for side, cause in causes.items()
            if cause
        ),
        *(_largest_change(each) for each in difference.strategies if each.name == name),
    ]
    labels = (f"{name}, old", f"{name}, new") if len(pairs) > 1 else ("old", "new")
    headline = before_after.headline(before, after)
    return [
        # A gate's failure must not hide behind figures that may look good.
        *([answer, headline] if answer.tone == "bad" else [headline, answer]),
        *(Paragraph(line, "answer") for line in lines if line),
        before_after.chart(before, after, labels, difference.compared_by == "frame"),
    ]


def _largest_change(strategy: StrategyChange) -> str:
    if _verdict(strategy.host_cpu) == "within noise":
        return ""
    part, change = max(strategy.parts.items(), key=lambda item: abs(item[1].estimate))
    old, new = milliseconds(change.old), milliseconds(change.new)
    if old == new:
        return ""
    return f"The part that changed most is {NAMES[part]}: from {old} to {new} of CPU a frame."


def verdict(difference: Difference, limit: float | None) -> Paragraph:
    strategies = difference.strategies
    if limit is not None and difference.fails(limit):
        risen = difference.risen_above(limit)
        rise = f"Failed: host CPU rose more than {limit:g}% in {_list(risen)}."
        return Paragraph(" ".join([rise if risen else "Failed.", *difference.doubts]), "bad")
    if limit is not None and difference.unjudged:
        return Paragraph("No verdict on host CPU a frame.", "bad")
    if difference.compared_by == "load":
        return Paragraph("The results have no frame in common, so only load is compared.", "answer")
    if not strategies:
        return Paragraph("Without frames, only the load can be compared.", "answer")
    sentences = [
        f"Host CPU a frame {verb} {_amount(moved, named=len(strategies) > 1)}."
        for outcome, verb in _VERBS.items()
        if (moved := [each for each in strategies if _verdict(each.host_cpu) == outcome])
    ] or ["No measurable difference in host CPU a frame."]
    if limit is not None:
        sentences.insert(0, f"Passed: no rise is shown to be above {limit:g}%.")
    return Paragraph(" ".join(sentences), "answer")


def _amount(moved: list[StrategyChange], named: bool) -> str:
    if named or moved[0].host_cpu.low is None:
        return f"in {_list(moved)}"
    return f"by {abs(moved[0].host_cpu.estimate):.1f}%"


def _list(strategies: list[StrategyChange]) -> str:
    changes = (f"{each.host_cpu.estimate:+.1f}%".replace("-", "−") for each in strategies)
    return ", ".join(
        f"{each.name} ({text})" for each, text in zip(strategies, changes, strict=True)
    )


def _verdict(change: Change) -> str:
    if change.low is None or change.high is None:
        return "noise unknown"
    return "higher" if change.low > 0 else "lower" if change.high < 0 else "within noise"


def _columns(change_format: str) -> list[Column]:
    return [
        *(Column(name, "{:.2f}", "ms a frame") for name in ("old", "new")),
        Column("change", change_format),
        *(Column(name, change_format, "95% interval") for name in ("low", "high")),
        Column("verdict"),
    ]


def _cells(change: Change) -> list[Cell]:
    return [change.old, change.new, change.estimate, change.low, change.high, _verdict(change)]


def _totals(difference: Difference) -> Table:
    rows = []
    for each in difference.strategies:
        tone = _TONES.get(_verdict(each.host_cpu), "plain")
        rows.append(Row([each.name, "host CPU", *_cells(each.host_cpu)], tone))
        if each.latency:
            rows.append(Row(["", "latency", *_cells(each.latency)]))
    columns = [Column("strategy"), Column(""), *_columns("{:+.1f}%")]
    return make_table("By strategy", columns, rows)


def _parts(difference: Difference) -> Table:
    rows = []
    for each in difference.strategies:
        least = _NOTABLE_SHARE * min(each.host_cpu.old, each.host_cpu.new)
        parts = [item for item in each.parts.items() if max(item[1].old, item[1].new) >= least]
        for index, (part, change) in enumerate(parts):
            rows.append(Row(["" if index else each.name, part, *_cells(change)]))
    columns = [Column("strategy"), Column("part"), *_columns("{:+.2f}")]
    return make_table("Host CPU by part", columns, rows)


def _loads(difference: Difference) -> Table:
    columns = [Column("strategy")]
    columns += [Column(side, "{:.1f}%", "of 1 core") for side in ("old", "new")]
    columns += [Column(side, "{:.2f}", "KDMIPS") for side in ("old", "new")]
    rows = []
    for each in difference.loads:
        old, new = each.old, each.new
        rows.append(
            Row([each.name, old.single_core_pct, new.single_core_pct, old.kdmips, new.kdmips])
        )
    return make_table("Average load", columns, rows)
