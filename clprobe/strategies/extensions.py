"""The OpenCL extensions that the options replay and throttle rest on."""

from clprobe.result import Device

QUALCOMM_RECORDINGS = "cl_qcom_recordable_queues"
COMMAND_BUFFERS = "cl_khr_command_buffer"
THROTTLE_HINTS = "cl_khr_throttle_hints"


def can_replay(device: Device) -> bool:
    return QUALCOMM_RECORDINGS in device.extensions or COMMAND_BUFFERS in device.extensions


def can_throttle(device: Device) -> bool:
    return THROTTLE_HINTS in device.extensions
