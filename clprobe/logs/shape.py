"""The outline of the model in an MNN log, for `run --workload`."""

from pathlib import Path

from clprobe.errors import UsageError
from clprobe.logs.reader import FORMATS, read_bytes, read_log
from clprobe.logs.table import Log, Op, Table
from clprobe.logs.timeprofile import BY_OPERATOR, BY_TYPE
from clprobe.logs.v2basic import UNKNOWN_TYPE
from clprobe.logs.words import count, listed
from clprobe.workload.shape import MAX_OPERATORS, Shape, ShapeOp

# Ample for that many rows, and little enough to be read at once.
MAX_BYTES = 8 * 2**20

_FLOAT_BYTES = 4
_LIMIT = f"A workload has at most {MAX_OPERATORS:,} operators. "


def read_shape(path: Path) -> Shape:
    runs = _runs(read_log(read_bytes(path, MAX_BYTES, _LIMIT)), path)
    table = next((run for run in runs if run.complete), runs[0])
    operators = sum(op.calls for op in table.ops)
    if not 0 < operators <= MAX_OPERATORS:
        raise UsageError(
            f"{path} has {count(operators, 'operator')}. {_LIMIT}Use the log of one model."
        )

    work, basis = _work(table)
    ops = [each for op, its in zip(table.ops, work, strict=True) for each in _spread(op, its)]
    assumptions = [basis, *_assumptions(table)]
    if len(runs) > 1:
        place = next(place for place, run in enumerate(runs, 1) if run is table)
        assumptions.append(f"The log holds {len(runs):,} runs; this is run {place}.")
    return Shape(
        ops=tuple(ops),
        frame_ms=table.frame_ms,
        upload_bytes=_FLOAT_BYTES * table.input_elements if table.input_elements else None,
        assumptions=tuple(assumptions),
    )


def _runs(log: Log, path: Path) -> list[Table]:
    """One table for each MNN run: its operators if they are all there, else its types."""
    tables = [table for table in log.tables if table.is_mnn and table.ops]
    if not tables:
        found = FORMATS[log.tables[0].tool].name if log.tables else "CPU load"
        raise UsageError(
            f"{path} has {found} but no table of MNN operators. A workload needs the output of "
            "MNNV2Basic.out or timeProfile.out, or the result of `clprobe trace`. "
            "`clprobe explain` can read this log."
        )
    details = {
        id(table.same_time_as): table
        for table in tables
        if table.title == BY_OPERATOR and table.complete and _has_all_operators(table)
    }
    return [details.get(id(table), table) for table in tables if not table.same_time_as]


def _has_all_operators(table: Table) -> bool:
    """A missing row may be too cheap to show in the sum of times."""
    types = table.same_time_as
    return types is not None and len(table.ops) >= sum(op.calls for op in types.ops)


def _work(table: Table) -> tuple[list[float], str]:
    """Each row's work, and a sentence on where that comes from."""
    if any(op.flops_pct for op in table.ops):
        flops = [op.flops_pct or 0.0 for op in table.ops]
        return flops, "Work is shared out by the flops that the log gives."
    # A row holds the operator's work only if the tool waited for it.
    waited = table.tool == "mnn-timeprofile" or table.backend or table.complete
    if waited and table.read_ms and not (table.enqueue_only or table.tick_ms):
        times = [op.total_ms for op in table.ops]
        return times, "The log gives no flops, so work is shared out by the operators' times."
    return (
        [float(op.calls) for op in table.ops],
        "The log gives no flops, and its times do not show the work, so it is shared out equally.",
    )


def _spread(op: Op, work: float) -> list[ShapeOp]:
    if op.calls == 1:
        return [ShapeOp(op.name, op.type, work)]
    return [ShapeOp(f"{op.name}_{n}", op.type, work / op.calls) for n in range(1, op.calls + 1)]


def _assumptions(table: Table) -> list[str]:
    sentences = ["The log is sorted, so the order of the operators is unknown."]
    if table.title == BY_TYPE:
        sentences.append(
            "The log has no complete table of operators, so those of a type share its work equally."
        )
    if not table.complete:
        unread = [f"{count(table.unreadable_rows, 'row')} could not be read"]
        reasons = listed([*(unread if table.unreadable_rows else []), *table.gaps])
        sentences.append(f"The log is cut ({reasons}), so only what it shows is included.")
    if table.doubts:
        sentences.append(f"The log contradicts itself ({listed(table.doubts)}).")
    if any(op.type == UNKNOWN_TYPE for op in table.ops):
        sentences.append("The log does not give every operator's type.")
    if table.frame_ms is None:
        sentences.append("The log gives no frame time.")
    elif table.tool == "mnn-timeprofile":
        sentences.append("The frame time is timeProfile.out's, which waits after each operator.")
    if table.input_elements:
        sentences.append("The input is taken to be 32-bit floats.")
    return sentences
