"""The event table that framework users know, with CPU time beside wall time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from clprobe.findings.verdict import name_of
from clprobe.report.blocks import Column, Row, Table, make_table, percent
from clprobe.result import Event, Result

_TITLES = {"phase": "Phases", "api": "API calls", "kernel": "Kernel enqueues"}
_WHOLE = {"run": "the whole measurement", "trace": "the whole program, start-up included"}
_ORDERS: dict[str, Callable[[Event], float]] = {
    "total": lambda event: -event.total_ms,
    "calls": lambda event: -event.calls,
    "max": lambda event: -event.max_ms,
    "average": lambda event: -_average(event),
    "first-end": lambda event: event.first_end_ms,
    "cpu": lambda event: -event.cpu_ms,
}
_COLUMNS = (
    Column("Event"),
    Column("Thread", "{}"),
    Column("Calls", "{}"),
    Column("Total", "{:.2f}"),
    Column("Min", "{:.3f}"),
    Column("Max", "{:.3f}"),
    Column("Ave", "{:.3f}"),
    Column("Ratio", "{:.1f}%"),
    Column("CPU", "{:.2f}"),
)
_LEGEND = "Total, Min, Max and Ave are wall time; Ratio is the share of this table's Total."


def event_tables(result: Result, sort: str = "total", by_thread: bool = False) -> list[Table]:
    """A table for each kind, since each kind covers the same time again."""
    steady = result.steady_events
    scope = "the steady state" if steady else _WHOLE.get(result.command, _WHOLE["trace"])
    if steady and len(result.cases) > 1:
        scope += f" with {name_of(result.cases[0])}"
    tables = [
        _table(f"{title}, ms over {scope}", steady or result.events, kind, sort, by_thread)
        for kind, title in _TITLES.items()
    ]
    if steady:
        title = "With start-up: API calls, ms over the whole program"
        tables.append(_table(title, result.events, "api", sort, by_thread))
    filled = [table for table in tables if table.rows]
    return [replace(first, notes=[_LEGEND]) for first in filled[:1]] + filled[1:]


def longest_calls(result: Result) -> Table:
    """Where a program without frames spent its time."""
    table = _table("The longest calls, ms over the whole program", result.events, "api", "total")
    return replace(table, notes=[_LEGEND])


def _table(
    title: str, recorded: Sequence[Event], kind: str, sort: str, by_thread: bool = False
) -> Table:
    groups = defaultdict(list)
    for event in recorded:
        if event.kind == kind:
            groups[event.tid if by_thread else 0, event.name].append(event)
    events = sorted(map(_merge, groups.values()), key=_ORDERS[sort])
    if by_thread:
        events.sort(key=lambda event: event.tid)
    whole = sum(event.total_ms for event in events)
    rows = [_row(event, whole, by_thread) for event in events]
    return make_table(title, _COLUMNS, rows)


def _row(event: Event, whole: float, by_thread: bool) -> Row:
    wall = (event.total_ms, event.min_ms, event.max_ms, _average(event))
    tid = event.tid if by_thread else None
    return Row([event.name, tid, event.calls, *wall, percent(event.total_ms, whole), event.cpu_ms])


def _merge(events: Sequence[Event]) -> Event:
    return replace(
        events[0],
        calls=sum(event.calls for event in events),
        cpu_ms=sum(event.cpu_ms for event in events),
        total_ms=sum(event.total_ms for event in events),
        min_ms=min(event.min_ms for event in events),
        max_ms=max(event.max_ms for event in events),
        first_end_ms=min(event.first_end_ms for event in events),
    )


def _average(event: Event) -> float:
    return event.total_ms / event.calls if event.calls else 0.0
