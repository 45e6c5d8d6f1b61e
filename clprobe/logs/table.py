"""What the readers find in a log. Plain data; docs/logs.md describes the JSON made from it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

import msgspec

CPU = "CPU"
OPENCL = "OpenCL"
UNKNOWN_TYPE = "Unknown"
_GPU_BACKENDS = ("GPU", OPENCL, "OpenGL", "Vulkan", "Metal", "CUDA", "WebGPU")


class Times(Enum):
    """What the time in a table's rows is."""

    WORK = "work"  # wall time from an operator's start until its work is done
    ENQUEUE = "enqueue"  # wall time to hand an operator to the GPU, without its work
    DEVICE = "device"  # the GPU's own time for a kernel
    ENQUEUE_AND_DEVICE = "enqueue and device"  # the first in total_ms, the second in gpu_ms
    PREPARATION = "preparation"  # getting the model or its operators ready to run


class Activity(Enum):
    """What the operators of one type spend their time on."""

    COMPUTING = ""
    WAITING = "waiting"
    TRANSFER = "transfer"  # between the CPU's memory and the GPU's
    LAYOUT = "copying"  # into another order, in the same memory
    CONTAINER = "holds others"
    START_UP = "start-up"


@dataclass(frozen=True, eq=False)
class LogFormat:
    """What one profiler's rows mean. Only its own reader knows more about a profiler than this."""

    tool: str  # its name in the JSON
    name: str
    framework: str
    blind_spot: str  # what its tables cannot show
    activities: Mapping[Activity, re.Pattern[str]]  # the types that do not compute, matched whole
    per_frame: bool = True  # rows are the operators of one frame, not totals of a whole program
    stalls: bool = False  # it waits after each row, so the frame is longer than in real use
    enqueue_advice: str = ""  # how to turn its framework's recordings on
    on_opencl: str = "PROGRAM"  # a command line that runs the tool on OpenCL, at full speed


class LogOp(msgspec.Struct, omit_defaults=True, gc=False):
    """One row. A Struct, since a large log has a million of these."""

    name: str
    type: str
    thread: int | None
    calls: int
    total_ms: float
    flops_pct: float | None = None
    max_ms: float | None = None  # the longest single call
    gpu_ms: float | None = None
    inside: str | None = None  # of a nested row: the top-level row that holds its time


@dataclass(frozen=True)
class CpuLoad:
    single_core_pct: float
    multi_core_pct: float | None
    kdmips: float | None


@dataclass
class LoadBlock:
    avg: CpuLoad | None = None
    max: CpuLoad | None = None


@dataclass(frozen=True)
class Fallback:
    """Work that was meant for OpenCL, and ran elsewhere."""

    of_whole_model: str | None = None  # why all of it ran on the CPU
    on_cpu: int = 0  # or else how many operators did
    on_gpu: int | None = None
    types: tuple[str, ...] = ()  # of the operators that the GPU's backend refused
    to_opengl: bool = False


@dataclass(frozen=True)
class Settings:
    """How the model was run, as far as the log shows it."""

    backend: str | None = None
    memory: str | None = None  # buffer or image
    precision: str | None = None  # fp16 or fp32
    input_elements: int | None = None
    model: str | None = None  # the name of its file
    setup: str | None = None  # what tells runs on one backend apart, such as "4 threads"
    fallback: Fallback | None = None
    may_record: bool = True  # the framework's recordings are off, and the GPU may have them


@dataclass(slots=True, eq=False)
class LogTable:
    format: LogFormat
    title: str
    offset: int  # in the cleaned text, to keep the tables of all readers in order
    settings: Settings = Settings()
    times: Times = Times.WORK
    ops: list[LogOp] = field(default_factory=list)
    nested: list[LogOp] = field(default_factory=list)  # their time is in ops already
    grouped: bool = False  # a row stands for all the operators of a kind
    counted: bool = True  # the rows say how many operators they stand for
    in_run_order: bool = False
    same_time_as: "LogTable | None" = None  # the table that shows this time, and is explained

    # Damage. Each gap or doubt is a clause for a finding.
    unreadable_rows: int = 0
    gaps: list[str] = field(default_factory=list)  # signs that rows are missing
    doubts: list[str] = field(default_factory=list)  # figures that contradict each other

    # What the log says beside the rows, where it does.
    stated_ms: float | None = None  # the sum of all rows, read or not
    stated_gpu_ms: float | None = None
    frame_ms: float | None = None
    runs: int | None = None
    tick_ms: int | None = None  # set where the clock is too coarse to rank the rows
    counts_warm_up: bool = False  # the rows hold more runs than they were divided by
    start_up_ms: float | None = None
    overhead_ms: float | None = None  # the framework's own part of the rows
    transfer_ms: float | None = None  # the part of the rows spent copying to and from the GPU
    # Set where profiling runs the GPU's operators again: their time in the rows, or 0 if unknown.
    repeated_ms: float | None = None
    load: LoadBlock | None = None

    @property
    def complete(self) -> bool:
        return not (self.gaps or self.unreadable_rows)

    @property
    def losses(self) -> list[str]:
        rows = f"{self.unreadable_rows:,} row{'' if self.unreadable_rows == 1 else 's'}"
        return [f"{rows} could not be read", *self.gaps] if self.unreadable_rows else self.gaps

    @property
    def read_ms(self) -> float:
        return sum(op.total_ms for op in self.ops)

    @property
    def all_rows_ms(self) -> float | None:
        """None if rows are missing and the log does not say how much time they hold."""
        if self.complete:
            return self.read_ms
        return None if self.stated_ms is None else max(self.read_ms, self.stated_ms)

    @property
    def accelerated(self) -> bool:
        return self.times is Times.ENQUEUE or self.settings.backend not in (None, CPU)

    @property
    def on_gpu(self) -> bool:
        return self.accelerated and self.settings.backend in (None, *_GPU_BACKENDS)

    @property
    def may_be_opencl(self) -> bool:
        """A GPU backend without a name most likely is."""
        return self.accelerated and self.settings.backend in (None, "GPU", OPENCL)


@dataclass(frozen=True)
class Log:
    tables: list[LogTable]
    loads: list[LoadBlock]
    unreadable_loads: int
    gpu: str | None  # a --device value, where the log names a GPU family


class Group(msgspec.Struct, gc=False):
    """The rows of one type."""

    type: str
    calls: int = 0
    total_ms: float = 0.0
    max_ms: float = 0.0
    gpu_ms: float = 0.0
    flops_pct: float = 0.0


def by_type(ops: list[LogOp]) -> list[Group]:
    groups: dict[str, Group] = {}
    for op in ops:
        group = groups.get(op.type)
        if group is None:
            group = groups[op.type] = Group(op.type)
        group.calls += op.calls
        group.total_ms += op.total_ms
        group.gpu_ms += op.gpu_ms or 0.0
        group.flops_pct += op.flops_pct or 0.0
        if op.max_ms and op.max_ms > group.max_ms:
            group.max_ms = op.max_ms
    return list(groups.values())


def pair(summary: LogTable, detail: LogTable) -> None:
    """Mark two views of the same time, so that only the fuller one is explained."""
    if summary.complete or summary.read_ms >= detail.read_ms:
        detail.same_time_as = summary
    else:
        summary.same_time_as = detail
