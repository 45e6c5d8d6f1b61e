"""Writing records from Python."""

import struct
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from clprobe.formats import records
from clprobe.formats.records import Kind

HEADER = (records.MAGIC + bytes([records.VERSION])).ljust(records.HEADER.itemsize, b"\0")


def record(kind: int, payload: bytes) -> bytes:
    padding = bytes(-len(payload) % 8)
    return struct.pack("<II", kind, len(payload) + len(padding)) + payload + padding


def fixed(kind: Kind, dtype: np.dtype[Any], /, **fields: object) -> bytes:
    """A record of one of the fixed layouts. Fields left out are zero."""
    row = np.zeros((), dtype)
    for name, value in fields.items():
        row[name] = value
    return record(kind, row.tobytes())


def note(key: str, value: object) -> bytes:
    text = f"{key}\0{value}".encode(errors="replace")
    return record(Kind.NOTE, struct.pack("<q", time.perf_counter_ns()) + text)


def sample(process_cpu: int, now: int, switches: tuple[int, int], cpu: Mapping[int, int]) -> bytes:
    numbers = [process_cpu, now, *switches, *(number for pair in cpu.items() for number in pair)]
    return record(Kind.SAMPLE, struct.pack(f"<{len(numbers)}q", *numbers))
