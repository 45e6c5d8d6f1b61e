"""Two cases, as a manager wants them: the load before and after, and one chart."""

from clprobe.findings.verdict import rate_differs
from clprobe.report import parts
from clprobe.report.blocks import Bar, Bars, Paragraph, percent
from clprobe.result import Case
from clprobe.words import duration, percentage, rounded


def headline(before: Case, after: Case) -> Paragraph:
    def load(case: Case, unit: str) -> str:
        text = percentage(case.load.avg.single_core_pct) + unit
        if case.load.avg.kdmips is not None:
            text += f" ({rounded(case.load.avg.kdmips)} KDMIPS)"
        if rate_differs(before, after):
            text += f" at {rounded(1000 / case.period_ms)} frames a second"
        return text

    return Paragraph(f"Before: {load(before, ' of one core')}. After: {load(after, '')}.", "answer")


def chart(before: Case, after: Case, labels: tuple[str, str]) -> Bars:
    """CPU a frame, which does not depend on the frame rate. Without frames, the load."""
    framed = bool(before.frames and after.frames)
    bars = []
    for label, case in zip(labels, (before, after), strict=True):
        sizes = parts.sizes(case)
        load = f"{percentage(case.load.avg.single_core_pct)} of one core"
        if framed:
            bars.append(Bar(label, sizes, [duration(case.cpu_ms.host_total)], load))
        else:
            loads = [(part, percent(size, case.period_ms) or 0.0) for part, size in sizes]
            bars.append(Bar(label, loads, [load]))
    return Bars(f"{'CPU a frame' if framed else 'Load'}, before and after", bars)
