"""Findings about the host's part in a frame that runs on a GPU."""

import heapq
import statistics

from clprobe.logs.breakdown import Breakdown
from clprobe.logs.table import Activity, Times
from clprobe.logs.words import ms, short
from clprobe.result import Finding
from clprobe.words import counted, listed

_FILLS_THE_FRAME = 0.8
# An enqueue stands out from noise if it passes all three: times the median, share and length.
_OUTLIER_RATIO = 10
_OUTLIER_SHARE = 0.05
_OUTLIER_MS = 0.2
_OUTLIERS_NAMED = 3


def enqueue_times_only(breakdown: Breakdown) -> Finding | None:
    table = breakdown.table
    if table.times is not Times.ENQUEUE or not table.ops:
        return None
    text = "The rows are enqueue times, not GPU times"
    rows_ms, frame_ms = table.all_rows_ms, table.frame_ms
    if rows_ms is None or not frame_ms:
        text += "."
    elif rows_ms < _FILLS_THE_FRAME * frame_ms:
        text += (
            f": they explain only {ms(rows_ms)} of the {ms(frame_ms)} ms a frame. The other "
            f"{ms(frame_ms - rows_ms)} ms go to the wait and to transfers."
        )
    else:
        advice = table.format.enqueue_advice * (table.may_be_opencl and table.settings.may_record)
        text += (
            f", yet they take {ms(rows_ms)} ms of a {ms(frame_ms)} ms frame: enqueueing is the "
            f"bottleneck, or the driver blocks. {advice}"
        ).rstrip()
    if not table.settings.backend:
        text += " (The log names no backend, but on the CPU the rows would fill the frame.)"
    return Finding("enqueue-times-only", text, title="The table does not show the GPU's work")


def slow_enqueue(breakdown: Breakdown) -> Finding | None:
    table = breakdown.table
    if table.times is not Times.ENQUEUE or table.tick_ms or table.grouped or not table.ops:
        return None
    usual = statistics.median(op.total_ms for op in table.ops)
    frame_ms = table.frame_ms or breakdown.whole_ms
    least = max(_OUTLIER_RATIO * usual, _OUTLIER_SHARE * frame_ms, _OUTLIER_MS)
    slowest = heapq.nlargest(_OUTLIERS_NAMED, table.ops, key=breakdown.cost)
    if not (slow := [op for op in slowest if op.total_ms >= least]):
        return None
    return Finding(
        "slow-enqueue",
        f"The median row is {ms(usual)} ms, but "
        f"{listed([f'{short(op.name)} takes {ms(op.total_ms)} ms' for op in slow])}. Such an "
        "operator may run on the CPU, or wait there for the GPU. A trace tells which.",
        cause=slow[0].name,
        title="Something blocks while the frame is enqueued",
    )


def enqueue_cost(breakdown: Breakdown) -> Finding | None:
    table = breakdown.table
    if table.times is not Times.ENQUEUE_AND_DEVICE:
        return None
    host_ms, device_ms = table.all_rows_ms or table.read_ms, breakdown.whole_ms
    text = (
        f"A frame's operators take {ms(host_ms)} ms on the host and {ms(device_ms)} ms on the "
        "device."
    )
    kernels = [
        op
        for op in table.ops
        if op.gpu_ms is not None and breakdown.activity(op) is not Activity.TRANSFER
    ]
    if launches := sum(op.calls for op in kernels):
        enqueue_ms = sum(op.total_ms for op in kernels)
        text += (
            f" Enqueueing {counted(launches, 'kernel')} accounts for {ms(enqueue_ms)} ms of the "
            f"host's time, {ms(enqueue_ms / launches)} ms each. Fewer launches would cut that, "
            "and faster kernels would not."
        )
    return Finding("enqueue-cost", text, title="What the host spends on launching kernels")


def outside_kernels(breakdown: Breakdown) -> Finding | None:
    table = breakdown.table
    rows_ms, frame_ms = table.all_rows_ms, table.frame_ms
    if not (table.accelerated and breakdown.ranks_work and rows_ms and frame_ms):
        return None
    # A delegate's own row holds both of its inferences.
    again_ms = 0 if table.nested else table.repeated_ms or 0
    if rows_ms + again_ms >= _FILLS_THE_FRAME * frame_ms:
        return None
    again = f", and the profiler's second inference {ms(again_ms)} ms" if again_ms else ""
    profiler = ", and to the profiler itself" if table.format.stalls or again_ms else ""
    return Finding(
        "outside-kernels",
        f"The rows explain only {ms(rows_ms)} of the {ms(frame_ms)} ms a frame{again}. The other "
        f"{ms(frame_ms - rows_ms - again_ms)} ms go to enqueueing, waiting and "
        f"transfers{profiler}.",
        title="Part of the frame is in no row",
    )


def profiled_twice(breakdown: Breakdown) -> Finding | None:
    table = breakdown.table
    if table.repeated_ms is None or not table.frame_ms:
        return None
    rows = f" The GPU's rows add up to {ms(table.repeated_ms)} ms." if table.repeated_ms else ""
    return Finding(
        "profiled-twice",
        "To time its operators, the GPU delegate runs the model a second time in each frame, and "
        f"more often on Mali and PowerVR. So the frame's {ms(table.frame_ms)} ms are too long."
        f"{rows} Run again without profiling operators for the true frame time.",
        title="Profiling lengthens the frame",
    )
