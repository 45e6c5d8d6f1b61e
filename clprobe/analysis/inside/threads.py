"""What the Linux kernel knows of each thread, and the GPU's own threads in the kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.clocks import Floats
from clprobe.analysis.inside.growth import Growth, growth_of
from clprobe.analysis.inside.process import Part
from clprobe.formats.capture.inside import Totals
from clprobe.formats.capture.read import Capture, Records
from clprobe.result import Thread

_KERNEL_THREAD = " thread"  # ends the name of a sensor that is a thread's /proc/PID/schedstat
_SCHEDSTAT = np.dtype([("tid", "i8"), ("cpu", "i8"), ("ready", "i8")])


def detailed(
    threads: Sequence[Thread], parts: Sequence[Part], frames: int, after_start_up: bool
) -> list[Thread]:
    """Threads keep None for whatever their process's capture does not show."""
    by_tid = {thread.tid: thread for thread in threads}
    for process, windows in parts:
        ticks = _by_thread(process.ticks, process.ticks.shares(windows))
        shares = process.scheduling.estimates(windows, after_start_up)
        scheduling = {} if shares is None else _by_thread(process.scheduling, shares)
        for tid in by_tid.keys() & process.capture.thread_cpu.keys():
            thread = replace(by_tid[tid], library=process.libraries.get(tid))
            if tid in ticks:
                thread = replace(thread, system_ms=thread.cpu_ms * _system_share(*ticks[tid]))
            if tid in scheduling:
                thread = _with_scheduling(thread, *scheduling[tid], frames)
            by_tid[tid] = thread
    return list(by_tid.values())


def kernel_threads(
    capture: Capture,
    windows: Records,
    sensors: Mapping[str, str],
    frames: int,
    after_start_up: bool,
) -> list[Thread]:
    """Those that ran, the costliest first."""
    found = []
    for path, name in sensors.items():
        if name.endswith(_KERNEL_THREAD):
            tid = int(PurePosixPath(path).parent.name)
            growth = _read_schedstat(capture, path, tid)
            if (shares := growth.estimates(windows, after_start_up)) is None:
                continue
            per = frames * MS
            cpu, ready = (float(shares @ growth.entries[field]) for field in ("cpu", "ready"))
            if cpu:
                label, ms = name.removesuffix(_KERNEL_THREAD), cpu / per
                found.append(Thread(tid, label, "driver", ms, system_ms=ms, ready_ms=ready / per))
    return sorted(found, key=lambda thread: -thread.cpu_ms)


def _read_schedstat(capture: Capture, path: str, tid: int) -> Growth:
    key = f"sensor/{path}"
    notes = [note for note in capture.notes if note.key == key]
    entries = np.array([(tid, *map(int, note.value.split()[:2])) for note in notes], _SCHEDSTAT)
    times = np.array([note.time for note in notes], np.int64)
    return growth_of(Totals(times, np.arange(len(notes)), entries), ["tid"], ["cpu", "ready"])


def _by_thread(growth: Growth, shares: Floats) -> dict[int, tuple[Records, Floats]]:
    """Each thread's entries, with their shares."""
    tids, firsts = np.unique(growth.entries["tid"], return_index=True)
    pieces = (np.split(each, firsts)[1:] for each in (growth.entries, shares))
    return dict(zip(tids.tolist(), zip(*pieces, strict=True), strict=True))


def _system_share(ticks: Records, shares: Floats) -> float:
    user, system = shares @ ticks["user"], shares @ ticks["system"]
    return float(system / (user + system)) if system else 0.0


def _with_scheduling(thread: Thread, entries: Records, shares: Floats, frames: int) -> Thread:
    # A reading shows only the core that the thread last ran on. It stands for all the CPU since
    # the reading before, which comes right over many readings.
    cpu = shares * entries["cpu"]
    timed = cpu * (entries["khz"] > 0)
    return replace(
        thread,
        page_faults=float(shares @ entries["faults"] / frames),
        sleeps=float(shares @ entries["sleeps"] / frames),
        ready_ms=float(shares @ entries["ready"] / frames / MS) if entries["ready"].any() else None,
        cores={
            str(core): float(cpu[entries["core"] == core].sum() / cpu.sum())
            for core in np.unique(entries["core"][cpu > 0])
        },
        mhz=float(timed @ entries["khz"] / timed.sum() / 1000) if timed.any() else None,
    )
