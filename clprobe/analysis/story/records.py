"""The records behind the story. native/footprint.h and recorder/story/records.h explain them."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from clprobe.formats.capture.read import Capture, Integers, Records


class StoryKind(IntEnum):
    FOOTPRINT = 64
    CENSUS = 65
    PREPARATION = 66
    CALL_PAGE = 67


class Preparing(IntEnum):
    BUILDING = 0
    LOADING = 1
    UPLOADING = 2


CALLS_A_PAGE = 128

FOOTPRINT = np.dtype([(name, "<i8") for name in ("time", "suspended", "pid", "bytes", "peak")])
CENSUS_ENTRY = np.dtype([("function", "<i4"), ("objects", "<i4"), ("bytes", "<i8")])
PREPARATION = np.dtype([("kind", "<i4"), ("function", "<i4"), ("begin", "<i8"), ("end", "<i8")])
TIMED_CALL = np.dtype(
    [
        *((name, "<i8") for name in ("begin", "end", "cpu", "thread_cpu")),
        ("kernel", "<u4"),
        ("tid", "<i4"),
        ("function", "<u2"),
        ("phase", "<u2"),
        ("count", "<u4"),
    ]
)
CALL_PAGE = np.dtype(
    [
        *((name, "<i8") for name in ("number", "count", "begin", "end")),
        ("calls", TIMED_CALL, CALLS_A_PAGE),
    ]
)


class Census(NamedTuple):
    """The live objects at each time. The dicts are by the function that made them."""

    times: Integers
    objects: dict[str, Integers]
    sizes: dict[str, Integers]  # bytes


def function_names(capture: Capture) -> dict[int, str]:
    return dict(enumerate(capture.values("function")))


def read_footprints(capture: Capture) -> Records:
    return _table(capture, StoryKind.FOOTPRINT, FOOTPRINT)


def read_preparations(capture: Capture) -> Records:
    return _table(capture, StoryKind.PREPARATION, PREPARATION)


def read_call_pages(capture: Capture) -> Records:
    """In the order in which they were filled."""
    pages = _table(capture, StoryKind.CALL_PAGE, CALL_PAGE)
    pages = pages[(pages["count"] > 0) & (pages["count"] <= CALLS_A_PAGE)]
    return pages[np.argsort(pages["number"])]


def read_census(capture: Capture) -> Census:
    size = CENSUS_ENTRY.itemsize
    payloads = [
        each for each in capture.payloads.get(StoryKind.CENSUS, []) if len(each) % size == 8
    ]
    times = np.frombuffer(b"".join(each[:8] for each in payloads), "<i8")
    entries = np.frombuffer(b"".join(each[8:] for each in payloads), CENSUS_ENTRY)
    record = np.repeat(np.arange(len(times)), [len(each) // size for each in payloads])
    census = Census(times, {}, {})
    for number, name in function_names(capture).items():
        if (own := entries["function"] == number).any():
            for columns, field in (census.objects, "objects"), (census.sizes, "bytes"):
                columns[name] = np.zeros(len(times), np.int64)
                columns[name][record[own]] = entries[field][own]
    return census


def _table(capture: Capture, kind: StoryKind, dtype: np.dtype[Any]) -> Records:
    whole = (each for each in capture.payloads.get(kind, []) if len(each) == dtype.itemsize)
    return np.frombuffer(b"".join(whole), dtype)
