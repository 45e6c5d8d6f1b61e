"""Two cases, as a manager wants them: the load before and after, and one chart."""

import math

from clprobe.analysis.comparison.equal_rate import as_stated, rate_of, stated_rate
from clprobe.findings.verdict import rate_differs, stated_load
from clprobe.report import parts
from clprobe.report.blocks import Bar, Bars, Paragraph, percent
from clprobe.result import Case
from clprobe.words import duration, percentage, rounded


def headline(before: Case, after: Case) -> Paragraph:
    """At one frame rate, where the two can be compared by the frame."""
    at_one_rate = bool(before.load_at_rate and after.load_at_rate)

    def load(case: Case, unit: str) -> str:
        figure = stated_load(case) if at_one_rate else case.load.avg
        kdmips = "" if figure.kdmips is None else f" ({rounded(figure.kdmips)} KDMIPS)"
        text = percentage(figure.single_core_pct) + unit + kdmips
        if not at_one_rate and rate_differs(before, after):
            text += f" at {rounded(rate_of(case))} frames a second"
        return text

    text = f"Before: {load(before, ' of one core')}. After: {load(after, '')}."
    if at_one_rate and any(map(_is_restated, (before, after))):
        text += f" Both are at {rounded(stated_rate(before))} frames a second."
    return Paragraph(text, "answer")


def _is_restated(case: Case) -> bool:
    return not math.isclose(stated_rate(case), rate_of(case), rel_tol=0.05)


def chart(before: Case, after: Case, labels: tuple[str, str], by_frame: bool = True) -> Bars:
    """CPU a frame; or the load, without frames that mean the same in both."""
    framed = by_frame and bool(before.frames and after.frames)
    bars = []
    for label, case in zip(labels, map(as_stated, (before, after)), strict=True):
        sizes = parts.sizes(case)
        figure = stated_load(case) if framed else case.load.avg
        load = f"{percentage(figure.single_core_pct)} of one core"
        if framed:
            bars.append(Bar(label, sizes, [duration(case.cpu_ms.host_total)], load))
        else:
            loads = [(part, percent(size, case.period_ms) or 0.0) for part, size in sizes]
            bars.append(Bar(label, loads, [load]))
    return Bars(f"{'CPU a frame' if framed else 'Load'}, before and after", bars)
