"""A plan as the native agent reads it: 32-bit little-endian words, then their CRC."""

import struct
import zlib
from collections.abc import Callable, Sequence
from typing import TypeVar

from clprobe.plan.plan import SLOTS, Plan, Routine, Step
from clprobe.workload.program import Allocation, Launch

T = TypeVar("T")


def encode(plan: Plan) -> bytes:
    body = b"".join(
        [
            b"PLN1",
            _words(plan.platform, plan.device, plan.timeout_seconds),
            _numbers(plan.cpus),
            _numbers(plan.context_hints),
            _blob(plan.source.encode()),
            _blob(plan.options.encode()),
            _list(plan.allocations, _allocation),
            _list(plan.launches, _launch),
            _list(plan.examples, lambda each: _blob(each.input) + _blob(each.expected)),
            _list(plan.routines, _routine),
            _list(plan.turns, lambda b: _words(b.routine, b.round, b.lead_in, b.frames)),
        ]
    )
    return body + _words(zlib.crc32(body))


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *(number & 0xFFFFFFFF for number in numbers))


def _numbers(numbers: Sequence[int]) -> bytes:
    return _words(len(numbers), *numbers)


def _blob(data: bytes) -> bytes:
    """At least one zero follows, so that C can use text where it lies."""
    return _words(len(data)) + data + bytes(4 - len(data) % 4)


def _list(items: Sequence[T], encode_item: Callable[[T], bytes]) -> bytes:
    return _words(len(items)) + b"".join(map(encode_item, items))


def _allocation(each: Allocation) -> bytes:
    return _words(each.size, *(each.image or (0, 0)), each.half, each.mappable) + _blob(each.data)


def _launch(each: Launch) -> bytes:
    sizes = (size for axis in zip(each.global_size, each.local_size, strict=True) for size in axis)
    arguments = _numbers(each.allocations) + _numbers(each.integers)
    return _blob(each.function.encode()) + arguments + _words(*sizes, each.has_event)


def _step(each: Step) -> bytes:
    fields = _words(each.op, each.phase, each.queue, each.allocation, each.blocking)
    return fields + _numbers(each.launches)


def _routine(each: Routine) -> bytes:
    lists = (half[slot] for slot in range(SLOTS) for half in (each.submit, each.collect))
    return _words(each.lag, each.period_us) + b"".join(_list(steps, _step) for steps in lists)
