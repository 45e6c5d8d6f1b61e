"""What Linux knows of each thread. In C: native/sample.c and native/inside/scheduling.c."""

import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from clprobe.formats.capture import write
from clprobe.formats.capture.inside import InsideKind, totals_payload

# Linux encodes a thread's id and the kind of clock in the clock's number.
_USER_AND_SYSTEM, _USER_ONLY = 4, 5
# Fields of /proc/PID/stat, counted from the one after the name.
_MINOR_FAULTS, _MAJOR_FAULTS, _PROCESSOR = 7, 9, 36


def ticks_record(tids: Iterable[int]) -> bytes:
    return _record(InsideKind.TICKS, _ticks, tids)


def scheduling_record(tids: Iterable[int]) -> bytes:
    """It reads several files for each thread, so keep it out of the frames."""
    return _record(InsideKind.SCHEDULING, _scheduling, tids)


def _record(kind: InsideKind, entry: Callable[[int], list[int]], tids: Iterable[int]) -> bytes:
    if sys.platform != "linux":
        return b""
    entries = []
    for tid in tids:
        with suppress(OSError):  # it has just ended
            entries.append(entry(tid))
    return write.record(kind, totals_payload(kind, time.perf_counter_ns(), entries))


def _ticks(tid: int) -> list[int]:
    user = time.clock_gettime_ns(~tid << 3 | _USER_ONLY)
    return [tid, user, time.clock_gettime_ns(~tid << 3 | _USER_AND_SYSTEM) - user]


def _scheduling(tid: int) -> list[int]:
    task = Path(f"/proc/self/task/{tid}")
    fields = (task / "stat").read_bytes().rpartition(b")")[2].split()
    faults, core = int(fields[_MINOR_FAULTS]) + int(fields[_MAJOR_FAULTS]), int(fields[_PROCESSOR])
    sleeps = re.findall(rb"\nvoluntary_ctxt_switches:\s*(\d+)", (task / "status").read_bytes())
    cpu, ready, khz = sum(_ticks(tid)[1:]), -1, 0
    with suppress(OSError):  # not every kernel has these two
        cpu, ready, _ = map(int, (task / "schedstat").read_bytes().split())
    with suppress(OSError, ValueError):
        khz = int(Path(f"/sys/devices/system/cpu/cpu{core}/cpufreq/scaling_cur_freq").read_text())
    return [tid, cpu, faults, sum(map(int, sleeps)), ready, core, khz]
