"""The devices that a capture describes."""

import re
from collections import defaultdict

from clprobe.formats.capture.read import Capture
from clprobe.result import Device

# Bits of cl_device_type. Simulators set them all, so CPU is asked first.
_TYPES = {2: "cpu", 4: "gpu", 8: "accelerator"}
_CL_EXEC_NATIVE_KERNEL = 2
# Qualcomm's driver may give the number only in its version, and Mesa's calls an Adreno 630 FD630.
_ADRENO = re.compile(r"(?:Adreno ?(?:\(TM\))? ?|^FD)([A-Z]?\d[\w-]+)")


def described_devices(capture: Capture, serial: str | None = None) -> list[Device]:
    properties: dict[str, dict[str, str]] = defaultdict(dict)
    for key, value in capture.under("device/").items():
        index, _, name = key.partition("/")
        properties[index][name] = value.strip()
    return [_device(index, defaultdict(str, known), serial) for index, known in properties.items()]


def _device(index: str, text: dict[str, str], serial: str | None) -> Device:
    def number(name: str) -> int:
        return int(text[name]) if text[name].isdecimal() else 0

    extensions = tuple(text["extensions"].split())
    has_images = number("image_support") > 0
    can_record = "cl_qcom_recordable_queues" in extensions
    return Device(
        name=text["name"] or "unnamed device",
        vendor=text["vendor"],
        platform=text["platform"],
        version=text["version"],
        driver=text["driver_version"],
        type=next((name for bit, name in _TYPES.items() if number("type") & bit), "unknown"),
        index=index if ":" in index else "",
        serial=serial,
        compute_units=number("max_compute_units"),
        memory_bytes=number("global_mem_size"),
        max_allocation_bytes=number("max_mem_alloc_size"),
        max_work_group_size=number("max_work_group_size"),
        max_image_width=number("image2d_max_width") * has_images,
        max_image_height=number("image2d_max_height") * has_images,
        max_recorded_kernels=number("max_recorded_kernels") * can_record,
        native_kernels=bool(number("execution_capabilities") & _CL_EXEC_NATIVE_KERNEL),
        extensions=extensions,
        model=_model(text["name"], text["version"]),
    )


def _model(name: str, version: str) -> str:
    if found := _ADRENO.search(name) or _ADRENO.search(version):
        return f"Adreno {found[1]}"
    return "Adreno" if "Adreno" in name else ""
