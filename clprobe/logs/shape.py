"""The outline of the model in a log, for `run --workload`."""

from collections.abc import Iterator
from pathlib import Path

from clprobe.errors import UsageError
from clprobe.logs.breakdown import Breakdown
from clprobe.logs.reader import read_file
from clprobe.logs.table import CPU, OPENCL, UNKNOWN_TYPE, Activity, Log, LogOp, LogTable, Times
from clprobe.words import counted, listed
from clprobe.workload.shape import MAX_OPERATORS, Shape, ShapeOp

# Ample for that many rows, and little enough to be read at once.
MAX_BYTES = 8 * 2**20

_FLOAT_BYTES = 4
_FRAGMENT_SHARE = 0.5
_LIMIT = f"A workload has at most {MAX_OPERATORS:,} operators. "


def read_shape(path: Path) -> Shape:
    log = read_file(path, MAX_BYTES, _LIMIT)
    if not (tables := model_tables(log)):
        found = log.tables[0].format.name if log.tables else "CPU load"
        raise UsageError(
            f"{path} has {found} but no table of a model's operators. `clprobe explain` can read "
            "it. A workload needs such a table from MNN, TFLite or Paddle-Lite, or the result of "
            "`clprobe trace -- PROGRAM`."
        )
    table, breakdown = tables[0], Breakdown(tables[0])
    rows = _kernels(breakdown)
    operators = sum(op.calls for op in rows)
    if not 0 < operators <= MAX_OPERATORS:
        raise UsageError(
            f"{path} has {counted(operators, 'operator')}. {_LIMIT}Use the log of one model."
        )

    work, basis = _work(breakdown, rows)
    shared = zip(rows, work, strict=True)
    ops = [ShapeOp(op.type, its / op.calls) for op, its in shared for _ in range(op.calls)]
    frame_ms, timing = _frame(breakdown)
    settings = table.settings
    return Shape(
        ops=tuple(ops),
        frame_ms=frame_ms,
        upload_bytes=_FLOAT_BYTES * settings.input_elements if settings.input_elements else None,
        assumptions=(*_choice(tables), basis, *_assumptions(table), *timing),
        framework=table.format.framework,
        memory=settings.memory if table.may_be_opencl else None,
        precision=settings.precision if table.may_be_opencl else None,
    )


def model_tables(log: Log) -> list[LogTable]:
    """One table for each run of a model, the best for a stand-in first."""
    usable = [table for table in log.tables if _lists_operators(table)]
    details = {table.same_time_as: table for table in usable if _has_all_operators(table)}
    runs = [details.get(table, table) for table in usable if not table.same_time_as]
    return sorted(
        runs,
        key=lambda table: (
            not table.may_be_opencl,
            not table.accelerated,
            table.settings.backend == CPU,
            not table.complete,
        ),
    )


def is_fragment(table: LogTable) -> bool:
    """Whether the rows read are so little of the model that a stand-in says little about it."""
    if table.times is Times.ENQUEUE and table.all_rows_ms is None:
        return sum(op.flops_pct or 0.0 for op in table.ops) < 100 * _FRAGMENT_SHARE
    return table.read_ms < _FRAGMENT_SHARE * (table.all_rows_ms or table.frame_ms or 0.0)


def _lists_operators(table: LogTable) -> bool:
    if not (table.format.per_frame and table.counted) or table.times is Times.PREPARATION:
        return False
    return bool(_kernels(Breakdown(table)))


def _kernels(breakdown: Breakdown) -> list[LogOp]:
    """A stand-in makes its own transfers, and a container's operators are listed apart."""
    rows = [*breakdown.table.ops, *breakdown.table.nested]
    samples = {op.type: op for op in rows}
    others = (Activity.TRANSFER, Activity.CONTAINER)
    left_out = {kind for kind, op in samples.items() if breakdown.activity(op) in others}
    return [op for op in rows if op.calls and op.type not in left_out]


def _has_all_operators(table: LogTable) -> bool:
    """Whether it can replace its summary. A missing row may be too cheap to show in the sums."""
    summary = table.same_time_as
    if summary is None or table.grouped or not (table.complete and table.read_ms):
        return False
    return sum(op.calls for op in table.ops) >= sum(op.calls for op in summary.ops)


def _work(breakdown: Breakdown, rows: list[LogOp]) -> tuple[list[float], str]:
    """Each row's work, and a sentence on where that comes from."""
    table = breakdown.table
    if breakdown.on_device and breakdown.read_ms:
        return [breakdown.cost(op) for op in rows], "Work is shared out by the device's times."
    if any(op.flops_pct for op in rows):
        flops = [op.flops_pct or 0.0 for op in rows]
        return flops, "Work is shared out by the flops that the log gives."
    # A cut table without a backend could hold enqueue times, for all that it shows.
    surely_work = table.format.stalls or table.settings.backend or table.all_rows_ms
    if surely_work and breakdown.ranks_work and breakdown.read_ms:
        times = [op.total_ms for op in rows]
        return times, "The log gives no flops, so work is shared out by the operators' times."
    return (
        [float(op.calls) for op in rows],
        "The log gives no flops, and its times do not show the work, so it is shared out equally.",
    )


def _frame(breakdown: Breakdown) -> tuple[float | None, list[str]]:
    """How long the stand-in's frame should take, and what there is to say about that."""
    table = breakdown.table
    if breakdown.ranks_work and is_fragment(table):
        return breakdown.read_ms or None, ["The frame time is that of the rows read alone."]
    if table.repeated_ms and not table.nested:
        return breakdown.whole_ms, ["The frame time is the sum of the rows: profiling doubled it."]
    if table.frame_ms:
        slowed = ["The frame time is the profiler's, which waits after each operator."]
        return table.frame_ms, slowed if table.format.stalls else []
    if breakdown.ranks_work and breakdown.known_whole_ms:
        return breakdown.whole_ms, ["The log gives no frame time, so the sum of its rows is taken."]
    return None, ["The log gives no frame time."]


def _choice(tables: list[LogTable]) -> Iterator[str]:
    chosen = tables[0]
    backend = chosen.settings.backend
    if len(tables) > 1:
        place = 1 + sum(table.offset < chosen.offset for table in tables)
        where = f", on {backend}" if backend else ""
        yield f"The log holds {len(tables):,} runs; this is run {place}{where}."
    if backend and not chosen.may_be_opencl:
        yield f"The log's times are from {backend}, and may be quite different on {OPENCL}."


def _assumptions(table: LogTable) -> Iterator[str]:
    if not table.in_run_order:
        yield "The log is sorted, so the order of the operators is unknown."
    if table.grouped:
        yield "The log has no whole table of operators, so those of a type share its work equally."
    if not table.complete:
        yield f"The log is cut ({listed(table.losses)}), so only what it shows is included."
    if table.doubts:
        yield f"The log contradicts itself ({listed(table.doubts)})."
    if any(op.type == UNKNOWN_TYPE for op in table.ops):
        yield "The log does not give every operator's type."
    if table.settings.input_elements:
        yield "The input is taken to be 32-bit floats."
