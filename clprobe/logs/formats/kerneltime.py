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
    on_opencl=mnn.ON_OPENCL,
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
# A frame is held against so many of the commonest, and may differ in this share of its names.
_MOST_MODELS = 8
_GARBLED = 0.05


@dataclass
class _Frame:
    offset: int
    names: list[str] = field(default_factory=list)
    times_us: list[int] = field(default_factory=list)
    total_us: int | None = None

    @property
    def is_whole(self) -> bool:
        return self.total_us == sum(self.times_us)


def read(text: str) -> Iterator[LogTable]:
    if SIGN not in text:
        return
    start = 0
    for closing in (*mnn.CLOSING.finditer(text), None):
        end = closing.start() if closing else len(text)
        models = _by_model(_frames(text, start, end))
        first = min((frames[0].offset for frames in models), default=start)
        settings = replace(mnn.settings(mnn.arguments(text, start, first)), backend=OPENCL)
        tables = [_table(frames, settings) for frames in models]
        _mark_damaged_copies(tables)
        profiles = [table for table in tables if not table.same_time_as]
        if closing and len(profiles) == 1:
            profiles[0].frame_ms = number(closing["avg"]) or None
        yield from tables
        start = closing.end() if closing else end


def _by_model(frames: Iterator[_Frame]) -> list[list[_Frame]]:
    """Frames that run the same kernels, the commonest first. Those that lost a row stay apart."""
    alike: dict[tuple[object, ...], list[_Frame]] = {}
    for frame in frames:
        alike.setdefault((frame.is_whole, *frame.names), []).append(frame)
    models: list[list[_Frame]] = []
    for own in sorted(alike.values(), key=len, reverse=True):
        usual = (model for model in models[:_MOST_MODELS] if _is_garbled(own, model))
        if model := next(usual, None):
            model += own
        else:
            models.append(own)
    return models


def _is_garbled(odd: list[_Frame], usual: list[_Frame]) -> bool:
    """Another thread's message, printed into a line, spoils a name in one frame but no time."""
    one, other = odd[0], usual[0]
    if len(odd) > 1 or not (one.is_whole and other.is_whole) or len(one.names) != len(other.names):
        return False
    differing = sum(a != b for a, b in zip(one.names, other.names, strict=True))
    return differing <= max(1, _GARBLED * len(one.names)) and differing < len(one.names)


def _mark_damaged_copies(tables: list[LogTable]) -> None:
    """A frame that lost a row, or its total, is no profile of its own beside the whole ones."""
    whole = [(table, {op.name for op in table.ops}) for table in tables if _is_sound(table)]
    for table in tables:
        if not _is_sound(table):
            names = {op.name for op in table.ops}
            sharing = (t for t, its in whole[:_MOST_MODELS] if 2 * len(names & its) >= len(names))
            table.same_time_as = next(sharing, None)


def _is_sound(table: LogTable) -> bool:
    return table.complete and not table.doubts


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
