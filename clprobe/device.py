"""What clprobe knows about an OpenCL device."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Device:
    name: str
    vendor: str = ""
    platform: str = ""
    version: str = ""
    driver: str = ""
    type: str = "unknown"  # gpu, cpu, accelerator or unknown
    index: str = ""  # platform:device, as in PYOPENCL_CTX
    serial: str | None = None  # the adb board that has it
    compute_units: int = 0
    memory_bytes: int = 0
    max_allocation_bytes: int = 0
    max_work_group_size: int = 0
    max_image_width: int = 0  # 0 without image support
    max_image_height: int = 0
    max_recorded_kernels: int = 0  # 0 without cl_qcom_recordable_queues
    native_kernels: bool = False
    extensions: tuple[str, ...] = ()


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
