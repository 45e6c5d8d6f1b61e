"""What `clprobe check` prints."""

from clprobe.analysis.comparison.budget import QUANTITIES, Judgement, Limit
from clprobe.analysis.comparison.equal_rate import keeps_up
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
    if judgement.fps and judgement.limits:
        notes += _on_rate(result, judgement.fps, judgement.limits)
    return [
        Paragraph(overview.heading(result), "title"),
        _answer(judgement),
        Table("", columns, [_row(each, judgement.fps) for each in judgement.limits], notes),
    ]


def _on_rate(result: Result, fps: float, limits: list[Limit]) -> list[str]:
    notes = []
    if not all(QUANTITIES[each.name].follows_rate for each in limits):
        notes.append("--fps changes only the average load; the other figures are as measured.")
    if result.cases[0].frames and not keeps_up(result.cases[0], fps):
        notes.append(f"Its frames take too long for {fps:g} a second.")
    return notes


def _label(limit: Limit, fps: float | None) -> str:
    quantity = QUANTITIES[limit.name]
    at_rate = fps and quantity.follows_rate
    return f"{quantity.label} at {fps:g} frames a second" if at_rate else quantity.label


def _answer(judgement: Judgement) -> Paragraph:
    reasons = [f"the result {doubt}" for doubt in judgement.doubts]
    for each in judgement.exceeded:
        measured, allowed = _amounts(each)
        reasons.append(f"the {_label(each, judgement.fps)} is {measured}, over {allowed}")
    if reasons:
        return Paragraph(f"Failed: {'; '.join(reasons)}.", "bad")
    if judgement.unjudged:
        return Paragraph("No verdict: the result lacks a figure that the budget limits.", "bad")
    return Paragraph("Passed: the result is within the budget.", "answer")


def _row(limit: Limit, fps: float | None) -> Row:
    verdict = "within" if limit.passed else "not measured" if limit.value is None else "OVER"
    cells = [_label(limit, fps), *_amounts(limit), verdict]
    return Row(cells, "plain" if limit.passed else "bad")


def _amounts(limit: Limit) -> tuple[str, str]:
    unit, value = QUANTITIES[limit.name].unit, limit.value
    if value is None:
        return "", f"{limit.limit:g}{unit}"
    # Enough decimals that a figure just over its limit is not printed as equal to it.
    decimals = next((n for n in range(2, 7) if limit.passed or round(value, n) > limit.limit), 7)
    return f"{value:,.{decimals}f}{unit}", f"{limit.limit:g}{unit}"
