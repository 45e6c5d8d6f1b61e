"""The parts of the host's CPU, as every table and chart names and colours them."""

from clprobe.result import HOST_PARTS, Case

NAMES = {
    "app": "your own code",
    "upload": "uploading",
    "enqueue": "enqueueing",
    "other_calls": "other OpenCL calls",
    "wait": "waiting",
    "readback": "reading back",
    "driver_threads": "driver's threads",
    "unattributed": "unattributed",
}
# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = {
    "app": "#e69f00",
    "upload": "#56b4e9",
    "enqueue": "#0072b2",
    "other_calls": "#f0e442",
    "wait": "#d55e00",
    "readback": "#009e73",
    "driver_threads": "#cc79a7",
    "unattributed": "#999999",
}


def sizes(case: Case) -> list[tuple[str, float]]:
    return [(part, getattr(case.cpu_ms, part)) for part in HOST_PARTS]
