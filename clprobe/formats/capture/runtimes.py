"""Telling runtimes that compute on the host's CPU from real GPUs, and where they compute."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from clprobe.result import Device

# Where the arithmetic happens: off the host, on a pool of threads, or in the caller's calls too.
Place = Literal["hardware", "workers", "enqueue", "wait"]


@dataclass(frozen=True)
class _Runtime:
    place: Place
    remark: str = ""  # follows "Running the kernels takes X ms" in a report
    worker_library: str = ""  # a pattern for the library that starts its computing threads
    other_threads: tuple[str, ...] = ()  # parts of the names of that library's other threads


_APART = "That is counted apart, and is not overhead."
_INSIDE = "This runtime computes inside the {} too, so all of that phase is counted there."

_HARDWARE = _Runtime("hardware")
_POCL = _Runtime("workers", _APART, "libpocl")
_SERIAL_POCL = _Runtime("enqueue", _INSIDE.format("enqueue"), "libpocl")
_INTEL = _Runtime("wait", _INSIDE.format("wait"), "lib(tbb|intelocl|cpu_device)")
# Seen in Mesa 25.0: the queue's thread takes as long for a tiny tensor as for a large one, and
# maps one new piece of executable code for each launch.
_LLVMPIPE = _Runtime(
    "workers",
    f"{_APART} The time on its queue's thread is overhead: in Mesa 25.0, llvmpipe loads a "
    "kernel's machine code anew for each launch.",
    "libRusticl",
    ("rusticl queue", ":disk$", "llvmpipe-"),
)
# Taken to use the waiting thread, as Intel's and Oclgrind do, so that it is never said to spin.
_UNKNOWN = _Runtime(
    "wait",
    "clprobe does not know on which threads this runtime computes. That figure takes in all the "
    "CPU of its waits, so it may hide overhead, and the host's figures may hide arithmetic.",
)


def is_pocl(device: Device) -> bool:
    return "pocl" in device.version.lower() or device.platform == "Portable Computing Language"


def _runtime(device: Device) -> _Runtime:
    # PoCL computes on the host whatever type a layer above it claims.
    if is_pocl(device) and (device.type == "cpu" or device.native_kernels):
        serial = "HSTR: basic" in device.version or device.name.startswith(("basic", "cpu-minimal"))
        return _SERIAL_POCL if serial else _POCL
    if device.type != "cpu":
        return _HARDWARE
    if device.name.startswith("llvmpipe"):
        return _LLVMPIPE
    return _INTEL if device.platform.startswith("Intel") else _UNKNOWN


def kernels_run_in(device: Device) -> Place:
    return _runtime(device).place


def how_kernels_are_counted(device: Device) -> str:
    """What a reader must know about the CPU time of a CPU device's kernels."""
    return _runtime(device).remark


def computing_threads(
    device: Device, origins: Mapping[int, str], names: Mapping[int, str]
) -> set[int]:
    """Those of a traced driver's threads that run kernels. An origin is the library that made one.

    If none is recognised, all are taken to, so that arithmetic is never called overhead.
    """
    runtime = _runtime(device)
    if runtime.place == "hardware":
        return set()
    recognised = {
        tid
        for tid, origin in origins.items()
        if re.match(runtime.worker_library, origin.rpartition("/")[2])
        and not any(part in names.get(tid, "") for part in runtime.other_threads)
    }
    return recognised if recognised or runtime.place == "enqueue" else set(origins)
