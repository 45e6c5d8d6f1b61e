"""Findings about a "CPU Load Analysis" block."""

import statistics
from collections.abc import Iterator

from clprobe.logs.breakdown import Breakdown
from clprobe.logs.table import CpuLoad, LoadBlock, Log, Times
from clprobe.logs.words import ms
from clprobe.result import Finding
from clprobe.words import listed

_NEARLY_A_CORE_PCT = 80


def load_a_frame(breakdown: Breakdown) -> Finding | None:
    table = breakdown.table
    if not table.load:
        return None
    text, average = _describe(table.load), table.load.avg
    if not (average and table.frame_ms):
        return _finding(text)
    cpu_ms = average.single_core_pct / 100 * table.frame_ms
    text += f" If the loop ran back to back, that is about {ms(cpu_ms)} ms of CPU a frame"
    enqueue_ms = table.all_rows_ms if table.times is Times.ENQUEUE and table.ops else None
    if enqueue_ms is None:
        return _finding(f"{text}.", cpu_ms)
    if enqueue_ms >= cpu_ms / 2:
        text += f", and enqueueing ({ms(enqueue_ms)} ms) can explain the larger part."
        return _finding(text, cpu_ms)
    spin = (
        "That is enough for a wait that spins all the time."
        if average.single_core_pct >= _NEARLY_A_CORE_PCT
        else "A wait that spun all the time would cost a whole core."
    )
    text += (
        f", most of it ({ms(cpu_ms - enqueue_ms)} ms) outside enqueueing: in the wait, the copies, "
        f"the driver's threads or the application. {spin}"
    )
    return _finding(text, cpu_ms)


def unmatched(log: Log) -> Iterator[Finding]:
    if not log.loads or any(table.load for table in log.tables):
        return
    averages = [block.avg.single_core_pct for block in log.loads if block.avg]
    text = _describe(log.loads[-1])
    if len(averages) > 1:
        text = (
            f"The load averages {statistics.fmean(averages):.2f}% of one core over "
            f"{len(averages):,} readings, from {min(averages):.2f}% to {max(averages):.2f}%."
        )
    yield _finding(
        f"{text} It cannot be tied to one run's frame time, so the cost of a frame is unknown."
    )


def _finding(text: str, cpu_ms: float | None = None) -> Finding:
    return Finding("cpu-load", text, cpu_ms, title="What the CPU spends")


def _describe(block: LoadBlock) -> str:
    readings = (("on average", block.avg), ("at its peak", block.max))
    return f"The load is {listed([_reading(load, when) for when, load in readings if load])}."


def _reading(load: CpuLoad, when: str) -> str:
    kdmips = f" ({load.kdmips:g} KDMIPS)" if load.kdmips else ""
    return f"{load.single_core_pct:.2f}% of one core{kdmips} {when}"
