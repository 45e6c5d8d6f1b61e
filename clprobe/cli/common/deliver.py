"""The end of every measuring command: save the result and show it, even if it broke off."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from clprobe.formats.saving import measure_and_save
from clprobe.options.declare import StrPath
from clprobe.report.formats import terminal
from clprobe.result import Result


def deliver(measure: Callable[[], Result], output: StrPath | None, stderr: bool = False) -> Result:
    path = None if output is None else Path(output)
    show = partial(terminal.show, stderr=stderr or _is_standard_output(path))
    return measure_and_save(measure, path, show)


def _is_standard_output(path: Path | None) -> bool:
    try:
        return path is not None and os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    except OSError:
        return False
