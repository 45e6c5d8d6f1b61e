"""Reaching the libraries that ran on a target, so that sampled addresses get their names."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clprobe.analysis.inside import Fetch
from clprobe.errors import ClprobeError
from clprobe.target.board import Board
from clprobe.target.local import Local


@contextmanager
def library_fetcher(target: Local | Board) -> Iterator[Fetch]:
    """Copies from a board last as long as the `with` block."""
    if isinstance(target, Local):
        yield Path
        return
    numbers = itertools.count()
    with tempfile.TemporaryDirectory(prefix="clprobe-", ignore_cleanup_errors=True) as scratch:

        def fetch(library: str) -> Path | None:
            copy = Path(scratch, f"library-{next(numbers)}")
            try:
                target.fetch(library, copy)
            except ClprobeError:
                return None
            return copy

        yield fetch
