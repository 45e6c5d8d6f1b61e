"""The answer and the table that proves it: the first screen of every report."""

import math
from collections.abc import Sequence

from clprobe.report import details
from clprobe.report.blocks import (
    Block,
    Cell,
    Column,
    Paragraph,
    Row,
    Table,
    Tone,
    count,
    make_table,
)
from clprobe.report.events import event_table
from clprobe.result import HOST_PARTS, Case, Result

_TOP_ROWS = 5
_TOP_THREADS = 8
_LONGEST_WORKLOAD = 60
# A part gets a column of its own if it has this share of some strategy's total.
_NOTABLE_SHARE = 0.05
_SHORT_NAMES = {"driver_threads": "threads"}


def short_report(result: Result) -> list[Block]:
    """What run, trace and watch print as they end."""
    return [*answer(result), *_evidence(result), *caveats(result)]


def full_report(result: Result, events: Sequence[Table], drawings: bool = False) -> list[Block]:
    drawn: list[Block] = []
    if drawings:
        from clprobe.report import charts  # matplotlib takes a second to import

        drawn = charts.all_of(result)
    tables = [*details.measurements(result), *events, *details.background(result)]
    return [*answer(result), *proof(result), *caveats(result), *drawn, *tables]


def heading(result: Result) -> str:
    workload = result.workload
    name = workload.name
    if len(name) > _LONGEST_WORKLOAD:
        name = name[: _LONGEST_WORKLOAD - 1] + "…"
    parts = [
        result.device.name,
        f"{name} {workload.size}×{workload.size}" if workload.size else name,
    ]
    if workload.fps:
        parts.append(f"{workload.fps:g} fps")
    for case in result.cases[:1]:
        if not case.frames:
            parts.append(f"{case.period_ms / 1000:,.1f} s")
            continue
        parts.append(f"{count(case.kernels_per_frame, 'kernel')} a frame")
        by_rounds = result.command == "run" or len(result.cases) > 1
        parts.append(count(len(case.rounds), "round") if by_rounds else count(case.frames, "frame"))
    return " · ".join(filter(None, parts))


def answer(result: Result) -> list[Paragraph]:
    return [
        Paragraph(heading(result), "title"),
        *(Paragraph(text, "bad") for text in alerts(result)),
        *(Paragraph(line, "answer") for line in result.summary.splitlines() if line),
        *(Paragraph(finding.text) for finding in result.findings),
    ]


def alerts(result: Result) -> list[str]:
    """What must be known before any figure is believed."""
    texts = []
    if not result.complete:
        texts.append("Incomplete: the measurement ended early. This is the part that finished.")
    if wrong := [case.name for case in result.cases if case.output_verified is False]:
        texts.append(f"Wrong output from {', '.join(wrong)}: do not use it, whatever it saves.")
    return texts


def caveats(result: Result) -> list[Paragraph]:
    texts = [f"Skipped {skipped.name}: {skipped.reason}" for skipped in result.skipped]
    if result.exit_code:
        texts.append(f"The program exited with code {result.exit_code}.")
    return [Paragraph(text, "note") for text in [*texts, *result.notes]]


def proof(result: Result) -> list[Table]:
    """The table of strategies. A watched process has no phases to put in one."""
    return [_strategies(result)] if result.cases and result.command != "watch" else []


def _evidence(result: Result) -> list[Table]:
    tables = proof(result)
    if result.command == "trace":
        kinds = ("api", "kernel")
        tables += [event_table(result, kind, "cpu").head(_TOP_ROWS) for kind in kinds]
    if result.command == "watch":
        tables += [details.load(result), details.threads(result).head(_TOP_THREADS)]
    return [table for table in tables if table.rows]


def _strategies(result: Result) -> Table:
    cases = result.cases
    parts = _notable_parts(result)
    largest = max(case.cpu_ms.host_total for case in cases)
    decimals = 1 if largest >= 10 else 2 if largest >= 0.1 else 3
    framed = any(case.frames for case in cases)
    paced = any(_period_differs(case) for case in cases)

    splits = [_split(case, parts, decimals) for case in cases]
    has_other = any(split[-1] for split in splits)
    rows = []
    for case, (*figures, other) in zip(cases, splits, strict=True):
        marks = "*" * case.split_estimated + "†" * (framed and not case.frames)
        cells: list[Cell] = [case.name + marks, *figures, other if has_other else None]
        cells += [case.frame_ms.mean if case.frames else None, case.period_ms if paced else None]
        cells += [case.load.avg.single_core_pct, case.load.avg.kdmips, _verdict(case)]
        rows.append(Row(cells, _tone(case, result)))

    cpu = "host CPU, ms a frame" if framed else "host CPU, ms in all"
    names = ["total", *(_SHORT_NAMES.get(part, part) for part in parts), "other"]
    time_format = "{:.1f}" if max(case.period_ms for case in cases) >= 10 else "{:.2f}"
    columns = [
        Column("strategy"),
        *(Column(name, f"{{:.{decimals}f}}", cpu) for name in names),
        Column("frame", time_format, "ms"),
        Column("period" if framed else "elapsed", time_format, "ms"),
        Column("1 core", "{:.1f}%", "load"),
        Column("KDMIPS", "{:.2f}", "load"),
        Column(f"vs {cases[0].name}"),
    ]
    return make_table("", columns, rows, _legend(cases, framed, paced))


def _notable_parts(result: Result) -> list[str]:
    always = ("enqueue", "wait", "app") if result.command == "trace" else ("enqueue", "wait")
    return [
        part
        for part in HOST_PARTS
        if part in always
        or (part not in ("other_calls", "unattributed") and _is_notable(part, result.cases))
    ]


def _is_notable(part: str, cases: Sequence[Case]) -> bool:
    return any(
        getattr(case.cpu_ms, part) > _NOTABLE_SHARE * case.cpu_ms.host_total for case in cases
    )


def _split(case: Case, parts: Sequence[str], decimals: int) -> list[float]:
    """The total, the parts and the rest, rounded so that the printed figures add up."""
    scale = 10**decimals
    total = round(case.cpu_ms.host_total * scale)
    exact = [getattr(case.cpu_ms, part) * scale for part in parts]
    units = [round(value) for value in exact]
    # The rest takes up the rounding. Where that would make it negative, parts round down instead.
    rounded_up = [i for i in range(len(units)) if units[i] > exact[i]]
    rounded_up.sort(key=lambda i: exact[i] - units[i])
    for i in rounded_up[: max(0, sum(units) - total)]:
        units[i] -= 1
    return [value / scale for value in (total, *units, total - sum(units))]


def _period_differs(case: Case) -> bool:
    return not case.frames or not math.isclose(case.period_ms, case.frame_ms.mean, rel_tol=0.05)


def _verdict(case: Case) -> str | None:
    versus = case.vs_baseline
    if case.output_verified is False:
        return "WRONG OUTPUT"
    if versus is None:
        return None
    if versus.verdict not in ("lower", "higher") or versus.low is None or versus.high is None:
        return versus.verdict
    near, far = sorted(abs(100 * (ratio - 1)) for ratio in (versus.low, versus.high))
    sign = "−" if versus.cpu_ratio < 1 else "+"
    return f"{sign}{abs(100 * (versus.cpu_ratio - 1)):.0f}% ({near:.0f}–{far:.0f}%)"


def _tone(case: Case, result: Result) -> Tone:
    if case.output_verified is False:
        return "bad"
    return "good" if case.name == result.recommended else "plain"


def _legend(cases: Sequence[Case], framed: bool, paced: bool) -> list[str]:
    notes = []
    if any(case.split_estimated for case in cases):
        notes.append("* The split of a blocking transfer into wait and copy is estimated.")
    if framed and not all(case.frames for case in cases):
        notes.append("† No frames: these are totals over the period.")
    if any(case.vs_baseline and case.vs_baseline.verdict in ("lower", "higher") for case in cases):
        notes.append("In brackets: 95% intervals.")
    if framed and paced:
        notes.append("A frame is timed from input to output, a period from start to start.")
    return notes
