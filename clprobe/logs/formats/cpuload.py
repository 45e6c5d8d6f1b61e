"""The "CPU Load Analysis" block that cockpit teams print beside a profile.

[MAX LOAD] Single Core: 40.00% Multi Core: 5.00% KDMIPS: 5.25
[AVG LOAD] Single Core: 32.00% Multi Core: 4.00% KDMIPS: 4.20
"""

import re

from clprobe.logs.formats.rows import NUMBER, number, optional_number
from clprobe.logs.table import CpuLoad, LoadBlock

_LINE = re.compile(
    rf"\[(MAX|AVG)\s+LOAD\](?:\s*Single\s+Core\s*:\s*({NUMBER})\s*%"
    rf"(?:[\s,]*Multi\s+Core\s*:\s*({NUMBER})\s*%)?(?:[\s,]*KDMIPS\s*:\s*({NUMBER}))?)?"
)


def read(text: str) -> tuple[list[LoadBlock], int]:
    """The blocks, and how many of their lines could not be read."""
    blocks: list[LoadBlock] = []
    unreadable = 0
    for line in _LINE.finditer(text):
        kind, single, multi, kdmips = line.groups()
        if not single:
            unreadable += 1
            continue
        if not blocks or getattr(blocks[-1], kind.lower()):
            blocks.append(LoadBlock())
        load = CpuLoad(number(single), optional_number(multi), optional_number(kdmips))
        setattr(blocks[-1], kind.lower(), load)
    return blocks, unreadable
