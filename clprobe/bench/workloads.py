"""What --workload names: a built-in network, or a stand-in for the model in a log or a trace."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

from clprobe.errors import UsageError
from clprobe.formats import results
from clprobe.result import Device
from clprobe.workload.builtin import NETWORKS
from clprobe.workload.habits import Habits, of_mnn
from clprobe.workload.network import Network
from clprobe.workload.program import Memory, Precision
from clprobe.workload.shape import Shape
from clprobe.workload.standin import assumptions, standin
from clprobe.workload.traced import traced_shape


@dataclass(frozen=True)
class Source:
    name: str
    build: Callable[[int], Network]  # from a size
    shape: Shape = Shape(ops=())  # of a stand-in  # noqa: RUF009 - it is frozen
    framework: str | None = None
    notes: tuple[str, ...] = ()


def find_source(workload: str | os.PathLike[str]) -> Source:
    if isinstance(workload, str) and workload in NETWORKS:
        return Source(workload, NETWORKS[workload])
    path = Path(workload)
    if not os.path.isfile(path):  # noqa: PTH113 - Path's raises on a name that is too long
        raise UsageError(
            f"--workload {workload} is not a file, nor one of {', '.join(NETWORKS)}. "
            "A file may be a profiler's log or the result of a trace."
        )
    if results.holds_json(path):
        return _of_trace(path)
    from clprobe.logs.shape import read_shape  # its readers are slow to load

    shape = read_shape(path)
    return _stand_in(path, shape, shape.framework)


def choose_habits(
    source: Source, device: Device, engine: str, memory: str | None, precision: str | None
) -> Habits:
    """The flags come first, then what the source's log says, then what its framework would do."""
    shape, notes = source.shape, []
    if memory is None:
        memory = shape.memory
        if memory == "image" and not device.max_image_width:
            memory = "buffer"
            notes.append("The source ran in images, which this device lacks.")
    if precision is None:
        precision = shape.precision
        if precision == "fp16" and "cl_khr_fp16" not in device.extensions:
            precision = "fp32"
            notes.append("The source asked for fp16, which this device lacks.")

    if shape.framework == "MNN":
        habits = of_mnn(device, cast(Memory | None, memory), cast(Precision | None, precision))
    else:
        then = tuple(op.then for op in shape.ops)
        habits = Habits(
            cast(Memory, memory or "buffer"), cast(Precision, precision or "fp32"), then
        )
    if habits.context_hints and engine != "native":
        habits = replace(habits, context_hints=())
        notes.append("Those hints are left out: pyopencl cannot give them, --engine native can.")
    return replace(habits, notes=(*habits.notes, *notes), has_events=shape.has_events)


def _of_trace(path: Path) -> Source:
    result = results.load(path)
    if result.command != "trace" or not result.operators or not result.cases:
        raise UsageError(
            f"{path} holds no traced frame. Make one with `clprobe trace -- PROGRAM`, with a "
            "program that runs its model in a loop."
        )
    return _stand_in(path, traced_shape(result), result.workload.framework)


def _stand_in(path: Path, shape: Shape, framework: str | None) -> Source:
    preface = (
        f"This is a stand-in for the model in {path.name}, not the model itself: "
        f"{len(shape.ops)} operators of the same mix, with made-up weights and wiring."
    )
    notes = (preface, *shape.assumptions, *assumptions(shape))
    return Source(f"stand-in for {path.name}", partial(standin, shape), shape, framework, notes)
