"""A network lowered to OpenCL, as plain data: all that a plan needs to know of it."""

from dataclasses import dataclass
from typing import Literal

Memory = Literal["buffer", "image"]
Precision = Literal["fp32", "fp16"]
# What the host does after a launch, before the next. A read waits too.
Then = Literal["flush", "wait", "read"]


@dataclass(frozen=True)
class Allocation:
    """A buffer, or with `image` a 2D RGBA image of floats or halves."""

    size: int  # bytes
    data: bytes = b""  # a buffer's first contents: all of it, or nothing
    image: tuple[int, int] | None = None  # width, height
    half: bool = False  # an image's channel type
    mappable: bool = False  # CL_MEM_ALLOC_HOST_PTR


@dataclass(frozen=True)
class Launch:
    """One kernel over a 2D range. Its arguments are the allocations, then 32-bit integers."""

    name: str
    type: str  # the operator's type, in MNN's words
    function: str
    allocations: tuple[int, ...]  # indices into Program.allocations
    integers: tuple[int, ...]
    global_size: tuple[int, int]
    local_size: tuple[int, int]  # (0, 0) leaves it to the driver
    then: Then | None = None
    has_event: bool = False  # the launch asks for one, and releases it unread


@dataclass(frozen=True)
class Program:
    """Only the first launch reads `input` and only the last writes `output`: float32 buffers."""

    source: str
    options: str
    allocations: tuple[Allocation, ...]
    launches: tuple[Launch, ...]
    input: int
    output: int
    blocking_upload: bool = False
    context_hints: tuple[int, ...] = ()  # pairs of a property and its value
