"""The capture's layout. native/capture.h is the C side, and says what each record means.

A capture is a 16-byte header, then records: kind and size as 32-bit numbers, then the payload,
padded to eight bytes. Everything is little-endian, and times are nanoseconds.
"""

from enum import IntEnum, IntFlag

import numpy as np

MAGIC = b"CLPROBE"  # and then the version, as one byte
VERSION = 3
FILE_STEP = 32 << 10  # the tracer's file grows by this many bytes of zeros at a time
HEADER = np.dtype([("magic", "S8"), ("full", "<u4"), ("error", "<u4")])


class Kind(IntEnum):
    NOTE = 1
    SAMPLE = 2
    SPAN = 3
    BLOCK = 4
    TIMING = 5
    TALLY = 6
    SEQUENCE = 7  # only in version 1
    BATCH = 8
    LAUNCHES = 9
    TURN = 10
    GROWTH = 11
    DEVICE_TIME = 12
    CALL = 13
    LAUNCH_COSTS = 14
    OUTPUT = 15


class Phase(IntEnum):
    """In the order of result.PHASES, then the measurement's own cost."""

    APP = 0
    UPLOAD = 1
    ENQUEUE = 2
    OTHER_CALLS = 3
    WAIT = 4
    READBACK = 5
    PROBE = 6


class Flag(IntFlag):
    WAITED = 1  # the span ended in a wait
    SPLIT = 2  # a blocking transfer was divided into wait and copy by an estimate
    POLLED = 4  # the program polled in a loop of its own
    BUILT = 8  # it compiled kernels
    UNSPLIT = 16  # a blocking transfer could not be divided, and counts as wait
    LEARNED = 32  # replay made a recording


class BatchFlag(IntFlag):
    WAITED = 1
    OUTPUT = 2
    UPLOAD = 4
    CUT = 8
    PROFILED = 16


class TallyKind(IntEnum):
    CALL = 0
    KERNEL = 1
    WAIT = 2
    COUNT = 3
    OBSTACLE = 4
    SUM = 5


class CallFlag(IntFlag):
    BUSY = 1
    BLOCKING = 2
    SLOW = 4
    SLEPT = 8
    UNFINISHED = 16


class LaunchFlag(IntFlag):
    CURED = 1
    FIRST = 2
    SLEPT = 4


def _fields(type: str, names: str) -> list[tuple[str, str]]:
    return [(name, type) for name in names.split()]


SAMPLE = np.dtype(_fields("<i8", "process_cpu time voluntary involuntary"))
SPAN = np.dtype(
    [
        *_fields("<i4", "tid variant round kernels flags core under_way more_waits"),
        *_fields("<i8", "start submitted end uploaded downloaded"),
        ("cpu", "<i8", len(Phase)),
        ("wall", "<i8", len(Phase)),
    ]
)
BLOCK = np.dtype(
    [
        *_fields("<i4", "variant round"),
        *_fields("<i8", "start end"),
        ("error", "<f4"),
        ("crc", "<u4"),
    ]
)
TIMING = np.dtype(_fields("<i8", "launch cpu queued start end"))
TALLY = np.dtype(
    [
        *_fields("<i4", "tid kind"),
        ("key", "<u8"),
        *_fields("<i8", "calls cpu wall min max first_end"),
    ]
)
GROWTH = np.dtype([*_fields("<i4", "tid variant"), *_fields("<i8", "start end")])
GROWTH_ENTRY = np.dtype([*_fields("<u4", "tally calls"), *_fields("<i8", "cpu wall")])
# As it is read: one entry of a GROWTH record, together with that record's head.
GROWTH_ROW = np.dtype(GROWTH.descr + GROWTH_ENTRY.descr)
BATCH = np.dtype(
    [
        *_fields("<i4", "number queue tid kernels flags flushes"),
        *_fields("<u8", "signature sizes"),
        *_fields("<i8", "begin end done uploaded downloaded"),
    ]
)
LAUNCH_ENTRY = np.dtype(
    [*_fields("<u8", "key work_items"), ("time", "<i8"), *_fields("<u4", "flushed paused")]
)
TURN = np.dtype([*_fields("<i4", "variant round"), ("start", "<i8")])
DEVICE_TIME = np.dtype([*_fields("<i4", "batch position"), *_fields("<i8", "queued start end")])
CALL = np.dtype(
    [
        *_fields("<i4", "tid count"),
        *_fields("<u2", "function phase"),
        ("flags", "<u4"),
        ("bytes", "<u8"),
        *_fields("<i8", "begin end cpu wall"),
    ]
)
LAUNCH_COSTS = np.dtype([*_fields("<i4", "tid variant"), ("signature", "<u8"), ("end", "<i8")])
LAUNCH_COST = np.dtype([*_fields("<u2", "kernel flags"), *_fields("<u4", "ahead cpu wall")])
OUTPUT = np.dtype(
    [("queue", "<i4"), *_fields("<u2", "function has_digest"), *_fields("<u8", "bytes digest")]
)
