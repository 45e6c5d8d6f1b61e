"""Reaching the libraries that ran on a target, so that sampled addresses get their names."""

import functools
import itertools
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clprobe.analysis.inside import Fetch
from clprobe.errors import ClprobeError
from clprobe.target.app import App
from clprobe.target.binaries import TRACER, binary_path
from clprobe.target.board import Board
from clprobe.target.local import Local


@contextmanager
def library_fetcher(target: Local | Board, app: App | None = None) -> Iterator[Fetch]:
    """Copies from a board last as long as the `with` block. A capture calls the home folder ~."""
    if isinstance(target, Local):
        yield lambda library: Path(library).expanduser()
        return
    with tempfile.TemporaryDirectory(prefix="clprobe-", ignore_cleanup_errors=True) as scratch:
        yield _Copies(target, app, Path(scratch)).of


class _Copies:
    def __init__(self, board: Board, app: App | None, folder: Path) -> None:
        self._board, self._app = board, app
        self._free_paths = (folder / f"library-{number}" for number in itertools.count())
        self._of_file = functools.cache(self._fetch)

    def of(self, library: str) -> Path | None:
        """Android runs a library straight from an APK, and names it APK!/MEMBER."""
        if self._app and library.endswith(f"/{TRACER}"):  # it has left the app by now
            return binary_path(TRACER, self._app.installed.abi)
        file, _, member = library.partition("!/")
        try:
            if not member:
                return self._of_file(file)
            with zipfile.ZipFile(self._of_file(file)) as apk:
                (copy := next(self._free_paths)).write_bytes(apk.read(member))
            return copy
        except (ClprobeError, zipfile.BadZipFile, KeyError):
            return None

    def _fetch(self, file: str) -> Path:
        if file.startswith("~/"):
            file = self._board.shell('echo "${HOME%/}"').removesuffix("\n") + file[1:]
        owner = self._app if self._app and f"/{self._app.package}/" in file else self._board
        owner.fetch(file, copy := next(self._free_paths))
        return copy
