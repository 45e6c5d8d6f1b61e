"""Reading files within a limit, and writing them so that nothing is half written or lost."""

import os
import tempfile
from pathlib import Path

from clprobe.errors import UsageError


def read_within(path: Path, limit: int, advice: str) -> bytes:
    """A file that is too large is refused unread. Endless input ends at the limit."""
    try:
        with path.open("rb") as file:
            fits = os.fstat(file.fileno()).st_size <= limit
            data = file.read(limit + 1) if fits else b""
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. {advice}") from error
    if not fits or len(data) > limit:
        raise UsageError(f"{path} is over the limit of {limit // 2**20} MiB. {advice}")
    return data


def check_writable(path: Path) -> None:
    """Fail now, rather than after a measurement that then has nowhere to go."""
    try:
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Give -o the name of a file.")
        if not _is_stream(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise _unwritable(path, error) from error


def write_atomically(path: Path, data: bytes) -> None:
    check_writable(path)
    try:
        if _is_stream(path):
            path.write_bytes(data)
            return
        target = path.resolve()
        partial = target.with_name(f".clprobe-{os.getpid()}.partial")
        try:
            partial.write_bytes(data)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


def _is_stream(path: Path) -> bool:
    """Renaming over /dev/null or a pipe would destroy it."""
    return path.exists() and not path.is_file()


def _unwritable(path: Path, error: OSError) -> UsageError:
    return UsageError(f"Cannot write {path}: {error.strerror}. Choose another place with -o.")
