"""From a file to the tables in it. A new log format is a reader and an entry in FORMATS."""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from clprobe.errors import UsageError
from clprobe.logs import cpuload, paddle, paste, timeprofile, v2basic
from clprobe.logs.rows import check_row_count
from clprobe.logs.table import LoadBlock, Log, Table
from clprobe.storage.text import decode

MAX_BYTES = 64 * 2**20
MAX_TABLES = 200_000


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[str], Iterator[Table]]
    blind_spot: str  # what such a table cannot show


FORMATS: dict[str, Format] = {
    "mnn-v2basic": Format(
        "MNN's MNNV2Basic.out",
        v2basic.read,
        "MNNV2Basic.out times the calling thread by the wall clock. It cannot show CPU time, "
        "other threads or, on a GPU, how long each operator takes there.",
    ),
    "mnn-timeprofile": Format(
        "MNN's timeProfile.out",
        timeprofile.read,
        "timeProfile.out waits after each operator, which inflates the small ones, above all on "
        "a GPU. Its times are wall time and cannot show what the CPU spends.",
    ),
    "paddle": Format(
        "PaddlePaddle's Profiling Report",
        paddle.read,
        "Paddle's times are wall time, added up over threads, and cannot show whether a thread "
        'was on the CPU. Its "CPU Time" column is only wall time less GPU time.',
    ),
}

_GPUS = {
    "adreno": re.compile(r"dreno(?<=[Aa]dreno)"),
    "mali": re.compile(r"ali(?<=\b[Mm]ali)\b"),
}


def read_bytes(path: Path | None, limit: int = MAX_BYTES, advice: str = "") -> bytes:
    """Read a file, or standard input for None. Endless input ends at the limit too."""
    name = "standard input" if path is None else str(path)
    try:
        if path is not None:
            with path.open("rb") as file:
                data = file.read(limit + 1)
        elif sys.stdin is None:
            raise UsageError("Standard input is closed. Name the log's file instead.")
        else:
            data = sys.stdin.buffer.read(limit + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}. Name a log file.") from error
    if len(data) > limit:
        raise UsageError(
            f"The log in {name} is over the limit of {limit // 2**20} MiB. {advice}"
            "Cut out the part with the profiler's table."
        )
    return data


def read_log(data: bytes) -> Log:
    text = paste.clean(decode(data))
    tables = _read_tables(text)
    loads, unreadable_loads = cpuload.read(text)
    if not (loads or any(table.ops or table.frame_ms for table in tables)):
        if not tables:
            if not decode(data).strip():
                raise _unknown("The log is empty.")
            if not text or not "".join(text[:999].split()).isprintable():
                raise _unknown("This is a binary file, not a log. If it is an archive, unpack it.")
            raise _unknown("No profiler's table was found in the log.")
        unreadable = sum(table.unreadable_rows for table in tables)
        raise _unknown(
            f"The log has a table from {FORMATS[tables[0].tool].name}, but no row that can be "
            f"read ({unreadable:,} unreadable). Copy it again, whole."
        )
    _match_loads(tables, loads)
    gpu = next((name for name, sign in _GPUS.items() if sign.search(text)), None)
    return Log(tables, loads, unreadable_loads, gpu)


def _read_tables(text: str) -> list[Table]:
    tables = []
    rows = 0
    for known in FORMATS.values():
        for table in known.read(text):
            tables.append(table)
            rows += len(table.ops) + len(table.nested)
            check_row_count(rows)
            if len(tables) > MAX_TABLES:
                raise UsageError(f"The log has over {MAX_TABLES:,} tables. Cut out a few of them.")
    return sorted(tables, key=lambda table: table.offset)


def _match_loads(tables: list[Table], loads: list[LoadBlock]) -> None:
    """Only with a block for each run is it clear which belongs to which."""
    runs = [table for table in tables if table.tool == "mnn-v2basic"]
    if len(runs) == len(loads):
        for table, load in zip(runs, loads, strict=True):
            table.load = load


def _unknown(problem: str) -> UsageError:
    names = [*(known.name for known in FORMATS.values()), 'a "CPU Load Analysis" block']
    return UsageError("\n  ".join([f"{problem}\nThe known formats are:", *names]))
