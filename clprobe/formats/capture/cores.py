"""Lists of cores as Linux writes them: 0-3,6."""

import re

from clprobe.errors import UsageError

UNKNOWN_CORES = "The number of cores is unknown, so one is assumed."
_MOST = 1024


def parse_cores(text: str) -> tuple[int, ...]:
    cores: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part.strip())
        if not match or not int(match[1]) <= int(match[2] or match[1]) < _MOST:
            raise UsageError(f"{text!r} is not a list of cores. Write it as 4-7 or 0,2.")
        cores.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(cores))


def count_cores(present: str) -> int:
    """From the text of /sys/devices/system/cpu/present; 0 if that was unreadable."""
    try:
        return len(parse_cores(present))
    except UsageError:
        return 0
