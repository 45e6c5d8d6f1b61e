"""The launches of one frame: what each costs the host to enqueue, and the device to run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from clprobe.report.blocks import Column, Row, Table, make_table, percent
from clprobe.result import Operator, Result

_COSTS = (
    Column("enqueue CPU ms", "{:.3f}"),
    Column("device ms", "{:.3f}"),
    Column("of device", "{:.1f}%"),
)


def in_order(result: Result) -> Table:
    return _table(result, "Operators, in launch order", range(len(result.operators)))


def slowest(result: Result, most: int = 10) -> Table:
    """Launches that share a kernel's name differ in their position and size."""
    times = {i: op.device_ms for i, op in enumerate(result.operators) if op.device_ms is not None}
    positions = sorted(times, key=lambda position: -times[position])[:most]
    table = _table(result, "The slowest launches on the device", positions)
    return replace(table, notes=list(_notes(result)))


def by_type(result: Result) -> Table:
    groups = defaultdict(list)
    for operator in result.operators:
        groups[operator.type].append(operator)
    whole = _device_total(result.operators)
    costs = [
        (
            _device_total(ops),
            sum(op.per_frame * op.enqueue_cpu_ms for op in ops),
            name,
            sum(op.per_frame for op in ops),
        )
        for name, ops in groups.items()
    ]
    rows = [
        Row([name, round(launches, 2), cpu, device if whole else None, percent(device, whole)])
        for device, cpu, name, launches in sorted(costs, reverse=True)
    ]
    return make_table(
        "Operators by type", [Column("type"), Column("launches", "{:g}"), *_COSTS], rows
    )


def _table(result: Result, title: str, positions: Iterable[int]) -> Table:
    columns = [Column("operator"), Column("loop", "{}"), Column("position", "{}"), Column("type")]
    columns += [Column("work items", "{:,}"), *_COSTS]
    whole = _device_total(result.operators)
    loops = [op.loop for op in result.operators]
    rows = []
    for position in positions:
        op = result.operators[position]
        share = None if op.device_ms is None else percent(op.per_frame * op.device_ms, whole)
        loop = op.loop + 1 if loops[-1] else None
        place = position - loops.index(op.loop) + 1
        which = (op.name, loop, place, None if op.type == op.name else op.type, op.work_items)
        rows.append(Row([*which, op.enqueue_cpu_ms, op.device_ms, share]))
    return make_table(title, columns, rows)


def _notes(result: Result) -> Iterator[str]:
    if result.device_idle is not None:
        yield f"The device is idle for {result.device_idle:.0%} of a frame."
    if any(op.loop for op in result.operators):
        yield "Loops are numbered in the order of their table."
    if result.command == "run":
        yield "Timed in a pass of their own."


def _device_total(operators: Iterable[Operator]) -> float:
    """In an average frame."""
    return sum(op.per_frame * (op.device_ms or 0) for op in operators)
