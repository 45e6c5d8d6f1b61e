"""What --workload names: a built-in network, or a stand-in for the model in a log or a trace."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from clprobe.errors import UsageError
from clprobe.logs.shape import read_shape
from clprobe.storage import results
from clprobe.workload.builtin import NETWORKS
from clprobe.workload.network import Network
from clprobe.workload.shape import Shape, ShapeOp
from clprobe.workload.standin import assumptions, standin


@dataclass(frozen=True)
class Source:
    name: str
    build: Callable[[int], Network]  # from a size
    frame_ms: float | None = None
    notes: tuple[str, ...] = ()


def find_source(workload: str | os.PathLike[str]) -> Source:
    if isinstance(workload, str) and workload in NETWORKS:
        return Source(workload, NETWORKS[workload])
    path = Path(workload)
    if not os.path.isfile(path):  # noqa: PTH113 - Path's raises on a name that is too long
        raise UsageError(
            f"--workload {workload} is not a file, nor one of {', '.join(NETWORKS)}. "
            "A file may be an MNN log or the result of a trace."
        )
    shape = _shape_of_trace(path) if _is_json(path) else read_shape(path)
    preface = (
        f"This is a stand-in for the model in {path.name}, not the model itself: "
        f"{len(shape.ops)} operators of the same mix, with made-up weights and wiring."
    )
    note = " ".join([preface, *shape.assumptions, *assumptions(shape)])
    return Source(f"stand-in for {path.name}", partial(standin, shape), shape.frame_ms, (note,))


def _is_json(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(256).replace(b"\0", b"")  # UTF-16 too
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"{")


def _shape_of_trace(path: Path) -> Shape:
    result = results.load(path)
    if result.command != "trace" or not result.operators or not result.cases:
        raise UsageError(
            f"{path} holds no traced frame. Make one with `clprobe trace -- PROGRAM`, with a "
            "program that runs its model in a loop."
        )
    return Shape(
        ops=tuple(ShapeOp(each.name, each.type, each.work_items) for each in result.operators),
        frame_ms=result.cases[0].frame_ms.p50 or None,
        upload_bytes=result.workload.upload_bytes or None,
        readback_bytes=result.workload.readback_bytes or None,
        assumptions=(
            "Work is shared out by each kernel's work-items, since a trace has no device times.",
            "Two layout conversions are added to the traced kernels.",
        ),
    )
