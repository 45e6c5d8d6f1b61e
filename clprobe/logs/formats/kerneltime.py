"""What MNN prints in every frame when it is built with MNN_GPU_TIME_PROFILE.

    kernel time = 412    us ConvBuf2D-ori-b1ci3hi224wi224co32
    kernel time = 35    us Raster0
    total kernel time = 447  us, conv time = 412 us (...)

Reading the output prints a second batch, whose total goes on from the first's. Frames that run the
same kernels make one table, of their means.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from clprobe.logs.formats import mnn
from clprobe.logs.formats.rows import check_row_count, check_sum, number
from clprobe.logs.table import OPENCL, LogFormat, LogOp, LogTable, Settings, Times
from clprobe.storage.text import printable

FORMAT = LogFormat(
    "mnn-kernel-time",
    'MNN\'s "kernel time" lines',
    "MNN",
    "MNN's kernel times are the GPU's own. They cannot show what the CPU spends, and printing "
    "them lengthens the frame.",
    mnn.ACTIVITIES,
    stalls=True,
)

SIGN = "kernel time"
_LINE = re.compile(
    r"kernel\s+time\s*=\s*(?P<us>\d{1,12})\s+us"
    r"(?:[ \t]+(?!kernel\s|total\s)(?P<name>[^\s,]{1,300}))?"
)
# Names go on with a kernel's place in its operator, or with its sizes.
_TYPE = re.compile(r"[^-]*[^-\d]")
_BUFFER_KERNEL = "ConvBuf2D"


@dataclass
class _Frame:
    offset: int
    names: list[str] = field(default_factory=list)
    times_us: list[int] = field(default_factory=list)
    total_us: int | None = None


def read(text: str) -> Iterator[LogTable]:
    if SIGN not in text:
        return
    start = 0
    for closing in (*mnn.CLOSING.finditer(text), None):
        end = closing.start() if closing else len(text)
        alike: dict[tuple[object, ...], list[_Frame]] = {}
        for frame in _frames(text, start, end):
            whole = frame.total_us == sum(frame.times_us)
            alike.setdefault((whole, *frame.names), []).append(frame)
        first = min((frames[0].offset for frames in alike.values()), default=start)
        settings = mnn.settings(mnn.arguments(text, start, first))
        for frames in alike.values():
            table = _table(frames, replace(settings, backend=OPENCL))
            if closing and len(alike) == 1:
                table.frame_ms = number(closing["avg"]) or None
            yield table
        start = closing.end() if closing else end


def _frames(text: str, start: int, end: int) -> Iterator[_Frame]:
    frame = None
    for batch in _batches(text, start, end):
        if frame and frame.total_us and batch.total_us == frame.total_us + sum(batch.times_us):
            frame.names += batch.names
            frame.times_us += batch.times_us
            frame.total_us = batch.total_us
            continue
        if frame:
            yield frame
        frame = batch
    if frame:
        yield frame


def _batches(text: str, start: int, end: int) -> Iterator[_Frame]:
    """The rows up to each total."""
    batch = None
    for count, line in enumerate(_LINE.finditer(text, start, end)):
        check_row_count(count)
        if text.endswith(("total ", "total\n"), 0, line.start()):
            if batch:
                batch.total_us = int(line["us"])
                yield batch
            batch = None
        elif line["name"]:
            batch = batch or _Frame(line.start())
            batch.names.append(line["name"])
            batch.times_us.append(int(line["us"]))
    if batch:
        yield batch


def _table(frames: list[_Frame], settings: Settings) -> LogTable:
    names, scale = [printable(name) for name in frames[0].names], 1000 * len(frames)
    if any(name.startswith(_BUFFER_KERNEL) for name in names):
        settings = replace(settings, memory="buffer")
    table = LogTable(FORMAT, "MNN's kernel times", frames[0].offset, settings, Times.DEVICE)
    table.in_run_order, table.runs = True, len(frames)
    for name, *times_us in zip(names, *(frame.times_us for frame in frames), strict=True):
        kind = _TYPE.match(name)
        table.ops.append(LogOp(name, kind[0] if kind else name, None, 1, sum(times_us) / scale))

    totals = [frame.total_us for frame in frames if frame.total_us is not None]
    if len(totals) < len(frames):
        table.gaps.append("the line with the total is missing")
    else:
        table.stated_ms = sum(totals) / scale
        check_sum(table, table.read_ms, table.stated_ms, 1e-6, "the total")
    return table
