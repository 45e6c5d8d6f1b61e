"""What `clprobe check` prints."""

from clprobe.analysis.comparison.budget import QUANTITIES, Judgement, Limit
from clprobe.report.blocks import Block, Column, Paragraph, Row, Table
from clprobe.report.documents import overview
from clprobe.result import Result
from clprobe.words import listed


def report(result: Result, judgement: Judgement) -> list[Block]:
    columns = [Column(""), Column("measured", "{}"), Column("budget", "{}"), Column("verdict")]
    notes = []
    if len(result.cases) > 1:
        notes.append(f"Only {judgement.case}, the baseline, is judged.")
    if judgement.exceeded and judgement.cases_within and not judgement.doubts:
        notes.append(f"{listed(judgement.cases_within)} would keep the budget.")
    return [
        Paragraph(overview.heading(result), "title"),
        _answer(judgement),
        Table("", columns, list(map(_row, judgement.limits)), notes),
    ]


def _answer(judgement: Judgement) -> Paragraph:
    reasons = [f"the result {doubt}" for doubt in judgement.doubts]
    for each in judgement.exceeded:
        measured, allowed = _amounts(each)
        reasons.append(f"the {QUANTITIES[each.name].label} is {measured}, over {allowed}")
    if reasons:
        return Paragraph(f"Failed: {'; '.join(reasons)}.", "bad")
    if judgement.unjudged:
        return Paragraph("No verdict: the result lacks a figure that the budget limits.", "bad")
    return Paragraph("Passed: the result is within the budget.", "answer")


def _row(limit: Limit) -> Row:
    verdict = "within" if limit.passed else "not measured" if limit.value is None else "OVER"
    cells = [QUANTITIES[limit.name].label, *_amounts(limit), verdict]
    return Row(cells, "plain" if limit.passed else "bad")


def _amounts(limit: Limit) -> tuple[str, str]:
    unit, value = QUANTITIES[limit.name].unit, limit.value
    if value is None:
        return "", f"{limit.limit:g}{unit}"
    # Enough decimals that a figure just over its limit is not printed as equal to it.
    decimals = next((n for n in range(2, 7) if limit.passed or round(value, n) > limit.limit), 7)
    return f"{value:,.{decimals}f}{unit}", f"{limit.limit:g}{unit}"
