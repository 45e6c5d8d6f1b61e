"""Saving what a measurement gives, also when it breaks off."""

from collections.abc import Callable
from pathlib import Path

from clprobe.errors import IncompleteError, Interrupted
from clprobe.result import Result
from clprobe.storage import naming, results
from clprobe.storage.files import check_writable

# Gets the result and its file, or None if it could not be saved.
Show = Callable[[Result, Path | None], None]


def measure_and_save(
    measure: Callable[[], Result], output: Path | None, show: Show = lambda result, path: None
) -> Result:
    """Without `output`, the result goes to a new file in results/."""
    check_writable(output or naming.FOLDER / naming.OWN_FILE)
    try:
        result = measure()
    except (IncompleteError, Interrupted) as stopped:
        stopped.result = _save_and_show(stopped.result, output, show)
        raise
    return _save_and_show(result, output, show)


def _save_and_show(result: Result, output: Path | None, show: Show) -> Result:
    try:
        path, result = _save_as(result, output) if output else _save_as_new(result)
    except BaseException:
        show(result, None)  # if the disk is full, the answer is still worth seeing
        raise
    show(result, path)
    return result


def _save_as(result: Result, path: Path) -> tuple[Path, Result]:
    if path.is_file() or not path.exists():  # a pipe's name is of no use to a later command
        result = naming.with_own_file(result, path)
    results.save(result, path)
    return path, result


def _save_as_new(result: Result) -> tuple[Path, Result]:
    path = naming.claim_new_file(result)
    try:
        return _save_as(result, path)
    except BaseException:
        path.unlink()
        raise
