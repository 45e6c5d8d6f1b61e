"""Refusing what a device cannot run, before the driver does so less clearly."""

from collections.abc import Sequence

from clprobe.errors import UsageError
from clprobe.result import Device
from clprobe.workload.program import Allocation, Memory, Precision

_ADDRESSABLE_BYTES = 2**32  # 2**30 floats: the kernels' signed 32-bit indices have room to spare
_SHRINK = "Use a smaller --size or --frame-ms"


def check_features(device: Device, memory: Memory, precision: Precision) -> None:
    if memory == "image" and not device.max_image_width:
        raise UsageError(f"{device.label} does not support images. Use --memory buffer.")
    if precision == "fp16" and "cl_khr_fp16" not in device.extensions:
        raise UsageError(f"{device.label} lacks cl_khr_fp16. Use --precision fp32.")


def check_sizes(device: Device, workload: str, allocations: Sequence[Allocation]) -> None:
    """A memory limit of 0 is one that the device did not state."""
    for width, height in (allocation.image for allocation in allocations if allocation.image):
        if width > device.max_image_width or height > device.max_image_height:
            raise UsageError(
                f"{workload} needs an image of {width}×{height}, but {device.label} allows "
                f"{device.max_image_width}×{device.max_image_height}. "
                f"{_SHRINK}, or --memory buffer."
            )

    largest = max(allocation.size for allocation in allocations)
    allowed = min(device.max_allocation_bytes or _ADDRESSABLE_BYTES, _ADDRESSABLE_BYTES)
    if largest > allowed:
        raise UsageError(
            f"{workload} needs {_mebibytes(largest)} in one allocation, but the limit on "
            f"{device.label} is {_mebibytes(allowed)}. {_SHRINK}."
        )

    total = sum(allocation.size for allocation in allocations)
    if 0 < device.memory_bytes < total:
        raise UsageError(
            f"{workload} needs {_mebibytes(total)} of device memory, but {device.label} has "
            f"{_mebibytes(device.memory_bytes)}. {_SHRINK}."
        )


def _mebibytes(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB"
