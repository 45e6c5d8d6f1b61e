"""What the readers find in a log. Plain data; docs/logs.md describes the JSON made from it."""

from dataclasses import dataclass, field

import msgspec


class Op(msgspec.Struct, omit_defaults=True, gc=False):
    """One row. MNN's figures are for one frame, Paddle's for the whole profile.

    A Struct, since a large log has a million of these.
    """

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


@dataclass(slots=True)
class Table:
    tool: str  # a key of reader.FORMATS
    title: str
    offset: int  # in the cleaned text, to keep the tables of all readers in order
    ops: list[Op] = field(default_factory=list)
    nested: list[Op] = field(default_factory=list)  # their time is in ops already
    stated_ms: float | None = None  # what all rows add up to, by the log's own account
    same_time_as: "Table | None" = None  # the table that shows this time, and is explained

    # Damage. Each gap or doubt is a clause for a finding.
    unreadable_rows: int = 0
    gaps: list[str] = field(default_factory=list)  # signs that rows are missing
    doubts: list[str] = field(default_factory=list)  # figures that contradict each other

    # MNN only.
    frame_ms: float | None = None
    runs: int | None = None
    tick_ms: int | None = None  # set where the clock is too coarse to rank the rows
    backend: str | None = None
    enqueue_only: bool = False  # the rows time the enqueueing of operators, not their work
    input_elements: int | None = None
    load: LoadBlock | None = None

    # Paddle only.
    overhead_ms: float | None = None

    @property
    def is_mnn(self) -> bool:
        return self.tool.startswith("mnn-")

    @property
    def complete(self) -> bool:
        return not (self.gaps or self.unreadable_rows)

    @property
    def read_ms(self) -> float:
        return sum(op.total_ms for op in self.ops)

    @property
    def whole_ms(self) -> float:
        """What shares are shares of. Missing rows must not make the others look larger."""
        return self.read_ms if self.complete else max(self.read_ms, self.stated_ms or 0.0)


@dataclass(frozen=True)
class Log:
    tables: list[Table]
    loads: list[LoadBlock]
    unreadable_loads: int
    gpu: str | None  # a --device value, where the log names a GPU family


class Group(msgspec.Struct, gc=False):
    """The rows of one type."""

    type: str
    calls: int = 0
    total_ms: float = 0.0
    max_ms: float = 0.0
    flops_pct: float = 0.0


def by_type(ops: list[Op]) -> list[Group]:
    """The costliest first."""
    groups: dict[str, Group] = {}
    for op in ops:
        group = groups.get(op.type)
        if group is None:
            group = groups[op.type] = Group(op.type)
        group.calls += op.calls
        group.total_ms += op.total_ms
        group.flops_pct += op.flops_pct or 0.0
        if op.max_ms and op.max_ms > group.max_ms:
            group.max_ms = op.max_ms
    return sorted(groups.values(), key=lambda group: group.total_ms, reverse=True)


def pair(summary: Table, detail: Table) -> None:
    """Mark two views of the same time, so that only the fuller one is explained."""
    if summary.complete or summary.read_ms >= detail.read_ms:
        detail.same_time_as = summary
    else:
        summary.same_time_as = detail
