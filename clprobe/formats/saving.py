"""Saving what a measurement gives, also when it breaks off."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from clprobe.errors import IncompleteError, Interrupted
from clprobe.formats import results
from clprobe.formats.sharing import safe_to_share
from clprobe.result import Result
from clprobe.storage import naming
from clprobe.storage.files import check_writable

# Gets the result and its file, or None if it could not be saved.
Show = Callable[[Result, Path | None], None]


def measure_and_save(
    measure: Callable[[], Result], output: Path | None, show: Show = lambda result, path: None
) -> Result:
    """Without `output`, the result goes to a new file in results/."""
    check_writable(output or naming.FOLDER / naming.OWN_FILE)
    return measure_and_finish(measure, lambda result: _save_and_show(result, output, show))


def measure_and_finish(
    measure: Callable[[], Result], finish: Callable[[Result], Result] = lambda result: result
) -> Result:
    """Every result leaves through here, whole or not, so none leaves with a secret in it."""
    try:
        result = measure()
    except (IncompleteError, Interrupted) as stopped:
        stopped.result = finish(safe_to_share(stopped.result))
        raise
    return finish(safe_to_share(result))


def _save_and_show(result: Result, output: Path | None, show: Show) -> Result:
    try:
        path, result = _save_as(result, output) if output else _save_as_new(result)
    except BaseException:
        show(result, None)  # if the disk is full, the answer is still worth seeing
        raise
    show(result, path)
    return result


def _save_as(result: Result, path: Path) -> tuple[Path, Result]:
    if path.exists() and not path.is_file():
        # A pipe. Its name is of no use to a later command, and writing to it may never end.
        results.save(result, path)
        return path, result
    with _deaf_to_ctrl_c():
        result = safe_to_share(naming.with_own_file(result, path))
        results.save(result, path)
    return path, result


def _save_as_new(result: Result) -> tuple[Path, Result]:
    path = naming.claim_new_file(result)
    try:
        return _save_as(result, path)
    except BaseException:
        path.unlink()
        raise


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """An impatient second Ctrl-C would lose what the first one had kept."""
    previous = signal.getsignal(signal.SIGINT)
    if not callable(previous) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
