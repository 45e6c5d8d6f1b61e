"""The plan: all that an engine needs, as plain data. native/agent/plan.h is the C side."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from clprobe.formats.records import Phase
from clprobe.workload.program import Allocation, Launch

SLOTS = 2  # frames in flight; each slot has its own host copy, mapping and event
# Where flushes are booked. No other step uses this phase, so their cost can be told apart.
FLUSHING = Phase.OTHER_CALLS


class Op(IntEnum):
    """What a step does."""

    WRITE = 0  # the frame's input to `allocation`
    LAUNCH = 1
    REPLAY = 2  # `launches`, recorded before the first frame
    PROFILE = 3  # launch, finish, and record each kernel's timing
    FLUSH = 4
    FINISH = 5
    MARK = 6  # a marker becomes the slot's event
    BARRIER = 7  # the queue waits for the slot's event
    READ = 8  # unless blocking, its event becomes the slot's; MAP likewise
    MAP = 9
    UNMAP = 10  # if the slot is mapped
    CALLBACK = 11  # three ways to sleep until the slot's event has finished
    POLL = 12
    PREDICT = 13
    WAIT = 14  # clWaitForEvents
    ARGUMENTS = 15  # sets those of `launches` again, as many frameworks do; native engine only
    WATCH_CALLBACK = 16  # these two time a callback: see native/agent/lateness.h
    AWAIT_CALLBACK = 17


class Queue(IntEnum):
    MAIN = 0
    TRANSFER = 1
    THROTTLED = 2
    PROFILING = 3


@dataclass(frozen=True)
class Step:
    op: Op
    phase: Phase  # where its time is booked
    queue: Queue = Queue.MAIN
    allocation: int = 0
    blocking: bool = False
    launches: tuple[int, ...] = ()


Steps = tuple[Step, ...]
Purpose = Literal["strategy", "warm-up", "copy", "profile", "busy", "idle", "rest"]


@dataclass(frozen=True)
class Routine:
    """One way to run frames: submit frame n, then collect frame n - lag.

    Each strategy has a routine. So has each extra pass, which measures a copy on a drained queue,
    each kernel's cost, or which threads are busy or idle with the device, or after
    a strategy's turn. Engines ignore `name` and `purpose`.
    """

    name: str
    purpose: Purpose
    submit: tuple[Steps, ...]  # for each slot
    collect: tuple[Steps, ...] = ((),) * SLOTS
    lag: int = 0
    period_us: int = 0  # 0 runs back to back
    copy_routine: int | None = None  # the pass that says how much of this one's wait is a copy


@dataclass(frozen=True)
class Turn:
    """Some frames of one routine. An engine that has run them writes a BLOCK record."""

    routine: int  # its place in the plan's list, which a capture's records call `variant`
    round: int
    lead_in: int  # frames that are not measured
    frames: int


@dataclass(frozen=True)
class Example:
    input: bytes
    expected: bytes  # float32


@dataclass(frozen=True)
class Plan:
    platform: int
    device: int
    timeout_seconds: int
    cpus: tuple[int, ...]  # to pin the calling thread to
    source: str
    options: str
    allocations: tuple[Allocation, ...]
    launches: tuple[Launch, ...]
    examples: tuple[Example, ...]  # frames take them in turn
    routines: tuple[Routine, ...]
    turns: tuple[Turn, ...]
    context_hints: tuple[int, ...] = ()  # pairs of a property and its value; native engine only
