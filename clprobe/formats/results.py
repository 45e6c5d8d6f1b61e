"""Saving a result, and reading one back only if every report can be made from it."""

import json
import os
import re
from collections.abc import Iterator, Sized
from pathlib import Path
from typing import Any

import msgspec

from clprobe.errors import ClprobeError, UsageError
from clprobe.formats.migrations import result1
from clprobe.result import FORMAT, HOST_PARTS, PHASES, VERSION, Result
from clprobe.storage.files import read_within, write_atomically
from clprobe.storage.text import decode

MOST_BYTES = 256 * 2**20  # a full capture makes a result of under half of that
SIGNATURE = re.compile(rf'"format"\s*:\s*"{FORMAT}"')

_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
_OPENING_BYTES = 64  # whole characters in any encoding, since a result opens in ASCII
# Above any 64-bit figure that a driver reports, and far below where sums and squares overflow.
_LARGEST = 1e20
# Every other whole number counts something. Times may dip below zero: some are differences.
_SIGNED = ("exit_code", "tid")
_WHERE_FROM = "Give the JSON file that clprobe run, trace, versus or watch saved."


def save(result: Result, path: str | os.PathLike[str]) -> None:
    write_atomically(Path(path), to_json(result))


def to_json(result: Result) -> bytes:
    """Strict JSON with a line for each top-level key, so that `head` shows the answer."""
    fields = msgspec.to_builtins(result, enc_hook=lambda numpy_value: numpy_value.tolist())
    document = {"format": result.format, "version": result.version, **fields}
    # msgspec's encoder would write NaN as null, and refuses the lone surrogates in which Python
    # keeps a command line that is not UTF-8.
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
    try:
        lines = ",\n".join(f'"{key}": {encode(value)}' for key, value in document.items())
    except ValueError as error:
        raise ClprobeError("Cannot save the result: a figure is NaN or infinite.") from error
    return f"{{\n{lines}\n}}\n".encode(errors="replace")


def load(path: str | os.PathLike[str]) -> Result:
    """Read a saved result. Keys that this version does not know are ignored."""
    document = _parse(Path(path))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UsageError(f"{path} is not a clprobe result. {_WHERE_FROM}")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise _damaged(path, "`$.version` must be a whole number from 1 up")
    if version > VERSION:
        raise UsageError(
            f"{path} has format version {version}, which is newer than this clprobe reads "
            f"(version {VERSION}). Upgrade clprobe."
        )
    try:
        result = msgspec.convert(document, Result)
    except (msgspec.ValidationError, OverflowError) as error:
        raise _damaged(path, str(error)) from error
    if fault := next(_faults(result), None):
        raise _damaged(path, fault)
    return result1.migrate(result, document)


def holds_json(path: Path) -> bool:
    """Whether a file begins as a result does, and so is not a log."""
    try:
        with path.open("rb") as file:
            return decode(file.read(_OPENING_BYTES)).lstrip().startswith("{")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. {_WHERE_FROM}") from error


def _parse(path: Path) -> object:
    text = decode(read_within(path, MOST_BYTES, _WHERE_FROM))
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        if not text.strip():
            raise UsageError(f"{path} is empty. {_WHERE_FROM}") from error
        if not SIGNATURE.search(text):
            raise UsageError(
                f"{path} is not valid JSON: it is cut short, or not a clprobe result. {_WHERE_FROM}"
            ) from error
        raise _damaged(path, "the JSON is cut short" if _is_cut(text) else str(error)) from error


def _is_cut(text: str) -> bool:
    outside_strings = _STRING.sub("", text)
    return outside_strings.count("{") > outside_strings.count("}")


def _damaged(path: str | os.PathLike[str], fault: str) -> UsageError:
    return UsageError(f"{path} is damaged: {fault}. Copy it again, or measure again.")


def _faults(result: Result) -> Iterator[str]:
    """What the types alone do not rule out."""
    yield from _bad_numbers(msgspec.to_builtins(result), "$")
    for index, case in enumerate(result.cases):
        series = case.series
        yield from _unequal(
            f"$.cases[{index}].series",
            series.start_ms,
            series.latency_ms,
            series.tid,
            *series.wall_ms.values(),
            *series.cpu_ms.values(),
            *([series.end_ms, series.whole_ms] if series.end_ms else []),
        )
        if any(call.phase not in PHASES for frame in case.timed_frames for call in frame.calls):
            yield f"a call in `$.cases[{index}].timed_frames` has an unknown phase"
    if memory := result.memory:
        counted = [each for each in (memory.objects_mb, memory.objects) if each]
        yield from _unequal("$.memory", memory.time_ms, memory.process_mb, *counted)
    if change := result.load_change:
        old, new = ([*each.parts_pct, *each.sensors] for each in (change.before, change.after))
        if set(old) != set(new) or set(change.before.parts_pct) != set(HOST_PARTS):
            yield "the two levels of `$.load_change` lack some of their figures"
    timeline = result.timeline
    loads = (thread.single_core_pct for thread in timeline.threads)
    yield from _unequal("$.timeline", timeline.time_ms, *loads)
    for index, sensor in enumerate(timeline.sensors):
        yield from _unequal(f"$.timeline.sensors[{index}]", sensor.time_ms, sensor.values)


def _unequal(where: str, *columns: Sized) -> Iterator[str]:
    if len({len(column) for column in columns}) > 1:
        yield f"the columns of `{where}` differ in length"


def _bad_numbers(value: Any, where: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _bad_numbers(item, f"{where}.{key}")
    elif isinstance(value, list) and value and isinstance(value[0], int | float):
        # A column may hold 100,000 numbers, and only its extremes can be out of range.
        yield from _bad_numbers(min(value), where)
        yield from _bad_numbers(max(value), where)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _bad_numbers(item, f"{where}[{index}]")
    elif isinstance(value, int | float) and abs(value) > _LARGEST:
        yield f"`{where}` is impossibly large"
    elif isinstance(value, int) and value < 0 and not _is_signed(where):
        yield f"`{where}` is a count, but is {value}"


def _is_signed(where: str) -> bool:
    return not where.startswith("$.stacks") and where.rpartition(".")[2] in _SIGNED
