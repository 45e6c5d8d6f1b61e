"""Samples of every thread's CPU time. native/sample.c is the C side."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from clprobe.bench.engines.python.host import Host
from clprobe.bench.engines.python.inside import scheduling_record, ticks_record
from clprobe.formats.capture import write


class Sampler:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._process = psutil.Process()
        self._latest = self._thread_cpu()
        # psutil numbers threads from 1 on macOS, and the main thread comes first.
        self.caller = 1 if sys.platform == "darwin" else threading.get_native_id()
        for tid in self._latest:
            host.note(f"thread/{tid}/role", "caller" if tid == self.caller else "probe")

    def take(self) -> int:
        """Records a sample and returns its time."""
        self._latest = self._thread_cpu()
        process_cpu, now = time.process_time_ns(), time.perf_counter_ns()
        self._host.records += write.sample(process_cpu, now, self._switches(), self._latest)
        self._host.records += ticks_record(self._latest)
        return now

    def note_scheduling(self) -> None:
        self._host.records += scheduling_record(self._thread_cpu())

    def note_names(self) -> None:
        for tid in self._latest:
            with suppress(OSError):
                name = Path(f"/proc/self/task/{tid}/comm").read_text(errors="replace")
                self._host.note(f"thread/{tid}/name", name.removesuffix("\n"))

    def _thread_cpu(self) -> dict[int, int]:
        if sys.platform != "linux":  # psutil's figures come in ticks of about 10 ms
            threads = self._process.threads()
            return {each.id: int((each.user_time + each.system_time) * 1e9) for each in threads}
        cpu = {}
        for tid in map(int, os.listdir("/proc/self/task")):  # noqa: PTH208 - paths cost time
            with suppress(OSError):  # it has just ended
                cpu[tid] = time.clock_gettime_ns(~tid << 3 | 6)
        return cpu

    def _switches(self) -> tuple[int, int]:
        if sys.platform == "win32":
            return self._process.num_ctx_switches()
        import resource  # psutil would count only the main thread's on Linux

        usage = resource.getrusage(resource.RUSAGE_SELF)
        return usage.ru_nvcsw, usage.ru_nivcsw
