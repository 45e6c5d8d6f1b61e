"""How a network is handed to the device: plainly, or the way that its source does it."""

from dataclasses import dataclass, replace

from clprobe.result import Device
from clprobe.workload.network import Network
from clprobe.workload.operations.convolution import Convolution
from clprobe.workload.program import Memory, Precision, Program, Then

# Context properties, by the extension that defines them: high performance, and low priority.
_ADRENO_HINTS = {"cl_qcom_perf_hint": (0x40C2, 0x40C3), "cl_qcom_priority_hint": (0x40C9, 0x40CC)}
# In buffers, MNN flushes after so many convolutions. In images it never does.
_FLUSH_EVERY_ON_ADRENO, _FLUSH_EVERY_ELSEWHERE = 10, 2


@dataclass(frozen=True)
class Habits:
    memory: Memory = "buffer"
    precision: Precision = "fp32"
    then: tuple[Then | None, ...] = ()  # for each operator, or for none
    flush_every: int = 0  # convolutions
    staged: bool = False  # transfers block, and go through CL_MEM_ALLOC_HOST_PTR buffers
    context_hints: tuple[int, ...] = ()  # pairs of a property and its value
    notes: tuple[str, ...] = ()  # whole sentences, for the report
    has_events: bool = False  # every launch asks for an event


def of_mnn(device: Device, memory: Memory | None, precision: Precision | None) -> Habits:
    """What MNN does on this device. `memory` and `precision` are None where it may choose."""
    is_adreno = device.model.startswith("Adreno")
    if memory is None:
        maker = f"{device.name} {device.vendor}".lower()
        likes_buffers = device.type != "gpu" or "mali" in maker or "intel" in maker
        memory = (
            "image" if device.max_image_width and (is_adreno or not likes_buffers) else "buffer"
        )
    precision = precision or ("fp16" if "cl_khr_fp16" in device.extensions else "fp32")
    every = _FLUSH_EVERY_ON_ADRENO if is_adreno else _FLUSH_EVERY_ELSEWHERE
    every = every if memory == "buffer" else 0
    offered = [name for name in _ADRENO_HINTS if is_adreno and name in device.extensions]

    flushes = f"a flush after every {every} convolutions" if every else "no flushes"
    hints = f", and the context hints of {' and '.join(offered)}" if offered else ""
    note = (
        f"It submits work as MNN does on this device: {memory}s, {precision}, {flushes}, "
        f"blocking transfers through host memory{hints}."
    )
    context_hints = tuple(word for name in offered for word in _ADRENO_HINTS[name])
    return Habits(memory, precision, (), every, True, context_hints, (note,))


def apply(habits: Habits, network: Network, program: Program) -> Program:
    """`program` is the lowered network: an operator's launch follows the input's conversion."""
    then = dict(enumerate(habits.then, 1))
    if habits.flush_every:
        operators = enumerate(network.operators, 1)
        convolutions = [n for n, each in operators if isinstance(each.operation, Convolution)]
        flushed = convolutions[habits.flush_every - 1 :: habits.flush_every]
        then.update(dict.fromkeys(flushed, "flush"))
    staged = (program.input, program.output) if habits.staged else ()
    return replace(
        program,
        launches=tuple(
            replace(each, then=then.get(n), has_event=habits.has_events)
            for n, each in enumerate(program.launches)
        ),
        allocations=tuple(
            replace(each, mappable=n in staged) for n, each in enumerate(program.allocations)
        ),
        blocking_upload=habits.staged,
        context_hints=habits.context_hints,
    )
