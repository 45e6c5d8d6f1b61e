"""What clprobe knows about an OpenCL device."""

from dataclasses import dataclass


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
