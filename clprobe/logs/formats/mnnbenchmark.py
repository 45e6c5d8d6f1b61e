"""MNN's benchmark.out: a frame time for each model in a folder, on one backend.

    Forward type: OpenCL thread=4 precision=2
    [ - ] faces.mnn    max =   12.000 ms  min =    9.000 ms  avg =   10.000 ms

Older versions put stars around the backend, and no space before "ms".
"""

import heapq
import re
from collections.abc import Iterator

from clprobe.logs.formats import fallbacks
from clprobe.logs.formats.rows import NUMBER, number
from clprobe.logs.table import CPU, LogFormat, LogTable, Settings
from clprobe.storage.text import printable

FORMAT = LogFormat(
    "mnn-benchmark",
    "MNN's benchmark.out",
    "MNN",
    "benchmark.out's times are wall time, with the upload and the readback. They cannot show what "
    "the CPU spends.",
    {},
    on_opencl="./benchmark.out MODELS 100 10 3",
)

_HEADING = re.compile(
    r"Forward\s+type:\s*\**(?P<backend>CPU|OpenCL|Vulkan|Metal|N/A)\**"
    r"(?:\s+thread=(?P<threads>\d{1,9}))?"
    r"(?:[^\[:]{0,300}?Benchmarking\.\.\.\s+loop\s*=\s*(?P<runs>\d{1,9}))?"
)
_ROW = re.compile(
    rf"\[\s?-\s?\]\s+(?P<model>[^\s\[][^\n\[]{{0,300}}?)\s+max\s*=\s*{NUMBER}\s*ms\s+"
    rf"min\s*=\s*{NUMBER}\s*ms\s+avg\s*=\s*(?P<avg>{NUMBER})\s*ms"
)


def read(text: str) -> Iterator[LogTable]:
    heading, position = None, 0
    for line in heapq.merge(_HEADING.finditer(text), _ROW.finditer(text), key=re.Match.start):
        if line.re is _HEADING:
            heading = line
        else:
            yield _table(line, heading, text[position : line.start()])
        position = line.end()


def _table(row: re.Match[str], heading: re.Match[str] | None, said_before: str) -> LogTable:
    backend, threads, runs = heading.groups() if heading else (None, None, None)
    # The heading gives the backend that was asked for, even if MNN then used the CPU.
    fallback = fallbacks.of_mnn(said_before)
    settings = Settings(
        CPU if fallback and fallback.of_whole_model else None if backend == "N/A" else backend,
        model=printable(row["model"]),
        # On a GPU, this number holds flags.
        setup=f"{threads} thread{'s' * (threads != '1')}" if threads and backend == CPU else None,
        fallback=fallback,
    )
    table = LogTable(FORMAT, "benchmark.out", row.start(), settings)
    table.frame_ms, table.runs = number(row["avg"]) or None, int(runs) if runs else None
    return table
