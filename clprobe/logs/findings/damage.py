"""Findings about how far a log's figures can be trusted."""

from collections.abc import Callable, Iterator

from clprobe.logs.breakdown import Breakdown
from clprobe.logs.table import Log, LogTable
from clprobe.logs.words import ms
from clprobe.result import Finding
from clprobe.words import counted, listed

_TABLES_NAMED = 3


def coarse_clock(breakdown: Breakdown) -> Finding | None:
    table = breakdown.table
    if not table.tick_ms:
        return None
    zeros = sum(not op.total_ms for op in table.ops)
    return Finding(
        "coarse-clock",
        f"The clock ticks at {table.tick_ms} ms, so the ranking is noise: a row shows how many "
        f"ticks happened to fall in it during {counted(table.runs or 1, 'run')}, and {zeros:,} of "
        f"{len(table.ops):,} rows caught none. Only their sum means something; a ranking needs "
        "thousands of runs.",
        title="The clock is too coarse for single operators",
    )


def warm_up_counted(breakdown: Breakdown) -> Finding | None:
    table = breakdown.table
    if not (table.counts_warm_up and table.stated_ms and table.frame_ms):
        return None
    return Finding(
        "warm-up-counted",
        f"The rows add up to {ms(table.stated_ms)} ms, more than the {ms(table.frame_ms)} ms "
        "frame, because old versions of this tool counted the warm-up runs in them. Trust the "
        "rows' proportions, and the frame time.",
        title="The rows include the warm-up",
    )


def of_log(log: Log) -> Iterator[Finding]:
    losses = _by_table(log, "is incomplete", lambda table: table.losses)
    if log.unreadable_loads:
        losses.append(f"{counted(log.unreadable_loads, 'line')} of CPU load could not be read.")
    if losses:
        text = " ".join([*losses, "It is read as far as it goes."])
        yield Finding("incomplete-log", text, title="Part of the log is missing")
    if doubts := _by_table(log, "contradicts itself", lambda table: table.doubts):
        text = " ".join([*doubts, "Check it against the original."])
        yield Finding("figures-disagree", text, title="The log's figures disagree")


def frame_time_only(log: Log) -> Iterator[Finding]:
    if log.tables and not any(table.ops or table.settings.fallback for table in log.tables):
        yield Finding(
            "frame-time-only",
            "The log has no table of operators, so it shows how long a frame takes but not why.",
            title="Only the frame time is known",
        )


def _by_table(log: Log, verdict: str, reasons: Callable[[LogTable], list[str]]) -> list[str]:
    several = len(log.tables) > 1
    sentences = [
        f"{f'Table {number}' if several else 'The log'} {verdict}: {listed(clauses)}."
        for number, table in enumerate(log.tables, 1)
        if (clauses := reasons(table))
    ]
    if more := len(sentences[_TABLES_NAMED:]):
        sentences[_TABLES_NAMED:] = [f"The like holds for {counted(more, 'more table')}."]
    return sentences
