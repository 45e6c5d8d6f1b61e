"""The records of looking inside the driver. native/inside/records.h explains them."""

import struct
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from clprobe.formats.capture.read import Capture, Integers, Records

FINGERPRINT_SIZE = 1024


class InsideKind(IntEnum):
    TICKS = 32
    SCHEDULING = 33
    IOCTLS = 34
    MAPPING = 35
    STACK = 36
    STACK_SAMPLES = 37


ENTRIES: dict[InsideKind, np.dtype[Any]] = {
    InsideKind.TICKS: np.dtype([("tid", "<i8"), ("user", "<i8"), ("system", "<i8")]),
    InsideKind.SCHEDULING: np.dtype(
        [
            *((name, "<i8") for name in ("tid", "cpu", "faults", "sleeps", "ready")),
            ("core", "<i4"),
            ("khz", "<i4"),
        ]
    ),
    InsideKind.IOCTLS: np.dtype(
        [("request", "<i4"), ("place", "<i4"), ("calls", "<i8"), ("cpu", "<i8")]
    ),
}
STACK_SAMPLE = np.dtype(
    [
        ("time", "<i8"),
        ("cpu", "<i8"),
        ("stack", "<u8"),
        ("tid", "<i4"),
        ("function", "<i2"),
        ("thinning", "<u2"),
    ]
)
_MAPPING = np.dtype(
    [("since", "<i8"), *((name, "<u8") for name in ("start", "end", "bias", "fingerprint"))]
)


class Totals(NamedTuple):
    """All the records of one kind that holds running totals."""

    times: Integers  # of each record
    record: Integers  # for each entry, which record it is from
    entries: Records


class CodeMapping(NamedTuple):
    since: int
    start: int
    end: int
    bias: int
    fingerprint: int
    path: str


def read_totals(capture: Capture, kind: InsideKind) -> Totals:
    payloads, entry = capture.payloads.get(kind, []), ENTRIES[kind]
    counts = [(len(each) - 8) // entry.itemsize for each in payloads]
    return Totals(
        np.frombuffer(b"".join(each[:8] for each in payloads), "<i8"),
        np.repeat(np.arange(len(payloads)), counts),
        np.frombuffer(b"".join(each[8:] for each in payloads), entry),
    )


def totals_payload(kind: InsideKind, now: int, rows: Iterable[Sequence[int]]) -> bytes:
    return struct.pack("<q", now) + np.array(list(map(tuple, rows)), ENTRIES[kind]).tobytes()


def read_mappings(capture: Capture) -> list[CodeMapping]:
    """In the order in which they appeared."""
    return [
        CodeMapping._make(
            [
                *np.frombuffer(each, _MAPPING, 1)[0].tolist(),
                each[_MAPPING.itemsize :].rstrip(b"\0").decode(errors="replace"),
            ]
        )
        for each in capture.payloads.get(InsideKind.MAPPING, [])
    ]


def read_stacks(capture: Capture) -> dict[int, list[int]]:
    """Each stack's addresses, innermost first, by its hash."""
    stacks = (np.frombuffer(each, "<u8") for each in capture.payloads.get(InsideKind.STACK, []))
    return {int(stack[0]): stack[1:].tolist() for stack in stacks if len(stack) > 1}


def read_stack_samples(capture: Capture) -> Records:
    return np.frombuffer(b"".join(capture.payloads.get(InsideKind.STACK_SAMPLES, [])), STACK_SAMPLE)


def fingerprint(start_of_file: bytes) -> int:
    """FNV-1a, as in native/inside/mappings.c."""
    value = 0xCBF29CE484222325
    for byte in start_of_file[:FINGERPRINT_SIZE]:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value
