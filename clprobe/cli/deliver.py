"""The end of every measuring command: save the result and show it, even if it broke off."""

import itertools
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from clprobe.errors import IncompleteError, Interrupted
from clprobe.report import terminal
from clprobe.result import Result
from clprobe.storage import results
from clprobe.storage.files import check_writable

_FOLDER = Path("results")


def deliver(measure: Callable[[], Result], output: Path | None, stderr: bool = False) -> Result:
    check_writable(output or _FOLDER / "result.json")
    try:
        result = measure()
    except (IncompleteError, Interrupted) as stopped:
        _save_and_show(stopped.result, output, stderr)
        raise
    _save_and_show(result, output, stderr)
    return result


def _save_and_show(result: Result, output: Path | None, stderr: bool) -> None:
    saved = None
    try:
        saved = _save_as(result, output) if output else _save_as_new(result)
    finally:  # if the disk is full, the answer is still worth seeing
        terminal.show(result, saved, stderr=stderr or _is_standard_output(output))


def _save_as(result: Result, path: Path) -> Path:
    results.save(result, path)
    return path


def _save_as_new(result: Result) -> Path:
    subject = result.device.name if result.command == "run" else result.workload.name.split(" ")[0]
    words = re.findall(r"[a-z0-9]+", re.sub(r"\((tm|r)\)", "", subject.lower()))
    stem = "-".join(words[:6])[:60] or result.command
    for number in itertools.count(1):
        path = _FOLDER / f"{stem}-{number}.json"
        try:
            path.touch(exist_ok=False)  # claims the name, also against another clprobe
        except FileExistsError:
            continue
        try:
            return _save_as(result, path)
        except BaseException:
            path.unlink()
            raise
    raise AssertionError("unreachable")


def _is_standard_output(path: Path | None) -> bool:
    try:
        return path is not None and os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    except OSError:
        return False
