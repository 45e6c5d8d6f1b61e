"""The outline of someone else's model, as far as a log or a trace reveals it."""

from dataclasses import dataclass

MAX_OPERATORS = 4096


@dataclass(frozen=True)
class ShapeOp:
    name: str
    type: str  # MNN's operator type or an OpenCL kernel's name
    work: float  # relative to the other operators, in any unit


@dataclass(frozen=True)
class Shape:
    ops: tuple[ShapeOp, ...]
    frame_ms: float | None = None
    upload_bytes: int | None = None
    readback_bytes: int | None = None
    assumptions: tuple[str, ...] = ()  # whole sentences, for the report
