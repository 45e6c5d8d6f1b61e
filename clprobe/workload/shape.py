"""The outline of someone else's model, as far as a log or a trace reveals it."""

from dataclasses import dataclass

from clprobe.workload.program import Then

MAX_OPERATORS = 4096


@dataclass(frozen=True)
class ShapeOp:
    type: str  # MNN's operator type or an OpenCL kernel's name
    work: float  # relative to the other operators, in any unit
    then: Then | None = None


@dataclass(frozen=True)
class Shape:
    ops: tuple[ShapeOp, ...]
    frame_ms: float | None = None
    upload_bytes: int | None = None
    readback_bytes: int | None = None
    assumptions: tuple[str, ...] = ()  # whole sentences, for the report
    framework: str | None = None  # MNN, Paddle-Lite or LiteRT
    memory: str | None = None  # buffer or image, where the log shows it
    precision: str | None = None  # fp16 or fp32, as the logged run asked; a device may lack fp16
    has_events: bool = False  # its launches ask for events
