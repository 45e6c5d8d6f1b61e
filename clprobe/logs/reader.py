"""From a file to the tables in it."""

import re
import sys
from dataclasses import replace
from pathlib import Path

from clprobe.errors import UsageError
from clprobe.logs import paste, unusable
from clprobe.logs.formats import READERS, cpuload, fallbacks
from clprobe.logs.formats.rows import check_row_count
from clprobe.logs.table import LoadBlock, Log, LogTable, Times
from clprobe.storage.text import decode

MAX_BYTES = 64 * 2**20
MAX_TABLES = 200_000

# Each begins with a literal, which is many times quicker to search for.
_GPUS = {
    "adreno": re.compile(r"dreno(?<=[Aa]dreno)"),
    "mali": re.compile(r"ali(?<=\b[Mm]ali)\b"),
}


def read_file(path: Path | None, limit: int = MAX_BYTES, advice: str = "") -> Log:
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
    unusable.refuse_other_kinds(data, path)
    if len(data) > limit:
        raise UsageError(
            f"The log in {name} is over the limit of {limit // 2**20} MiB. {advice}"
            "Cut out the part with the profiler's table."
        )
    return read_log(data)


def read_log(data: bytes) -> Log:
    text = paste.clean(decode(data))
    tables = _read_tables(text)
    if not any(table.settings.fallback for table in tables):
        tables += fallbacks.read(text)
    loads, unreadable_loads = cpuload.read(text)
    if not (loads or any(t.ops or t.frame_ms or t.settings.fallback for t in tables)):
        raise unusable.nothing_found(data, tables)
    _match_loads(tables, loads)
    gpu = next((name for name, sign in _GPUS.items() if sign.search(text)), None)
    for table in tables if gpu == "mali" else ():
        table.settings = replace(table.settings, may_record=False)
    return Log(tables, loads, unreadable_loads, gpu)


def _read_tables(text: str) -> list[LogTable]:
    tables = []
    rows = 0
    for read in READERS.values():
        for table in read(text):
            tables.append(table)
            rows += len(table.ops) + len(table.nested)
            check_row_count(rows)
            if len(tables) > MAX_TABLES:
                raise UsageError(f"The log has over {MAX_TABLES:,} tables. Cut out a few of them.")
    return sorted(tables, key=lambda table: table.offset)


def _match_loads(tables: list[LogTable], loads: list[LoadBlock]) -> None:
    """Only with a block for each run at its real speed is it clear which belongs to which."""
    runs = [
        table
        for table in tables
        if table.format.per_frame
        and table.format is not fallbacks.FORMAT
        and table.times is not Times.PREPARATION
        and not (table.same_time_as or (table.format.stalls and table.ops))
    ]
    if len(runs) == len(loads):
        for table, load in zip(runs, loads, strict=True):
            table.load = load
