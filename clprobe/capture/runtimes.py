"""Telling runtimes that compute on the host's CPU from real GPUs."""

from typing import Literal

from clprobe.result import Device


def is_pocl(device: Device) -> bool:
    return "pocl" in device.version.lower() or device.platform == "Portable Computing Language"


def kernels_run_in(device: Device) -> Literal["hardware", "workers", "enqueue", "wait"]:
    """Where the arithmetic happens: off the host, on a pool of threads, or in the caller's calls.

    PoCL computes on the host whatever type a layer above it claims. Any other CPU runtime is taken
    to use the waiting thread too, as Intel's does, so that it is never accused of spinning.
    """
    if is_pocl(device) and (device.type == "cpu" or device.native_kernels):
        serial = "HSTR: basic" in device.version or device.name.startswith(("basic", "cpu-minimal"))
        return "enqueue" if serial else "workers"
    return "wait" if device.type == "cpu" else "hardware"
