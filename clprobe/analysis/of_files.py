"""Results from the tracer's capture files, also those that wrap.sh or a bare preload made."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clprobe.analysis.of_trace import analyse_trace
from clprobe.errors import UsageError
from clprobe.formats import results
from clprobe.formats.capture.cores import UNKNOWN_CORES, count_cores
from clprobe.formats.capture.read import Capture, read
from clprobe.formats.capture.write import HEADER
from clprobe.formats.records import MAGIC
from clprobe.result import Conditions, Device, Result, Workload
from clprobe.storage.files import read_within

_MOST_IN_A_FOLDER = 2**30
_AGAIN = "Copy it again, or trace again."
_IN_EVERY_APP = "libandroid_runtime.so"


def analyse_files(draft: Result, paths: Sequence[Path]) -> Result:
    return analyse_trace(draft, read_recorded(paths))


def read_recorded(paths: Sequence[Path]) -> list[Capture]:
    """In the order in which they began. One without a header found the disk full."""
    contents = (path.read_bytes() for path in paths)
    captures = [read(data if data.startswith(MAGIC) else HEADER) for data in contents]
    return sorted(captures, key=lambda capture: capture.samples["time"][:1].tolist())


def open_result(path: str | os.PathLike[str]) -> Result:
    """A saved result, a capture, or a folder of captures."""
    path = Path(path)
    if os.path.isdir(path):  # noqa: PTH112 - Path's raises on a name that is too long
        if not (files := sorted(path.glob("*.clcap"))):
            raise UsageError(f"{path} is a folder without .clcap files. Give a result's JSON file.")
    elif path.suffix == ".clcap" or _starts_as_capture(path):
        files = [path]
    else:
        return results.load(path)

    captures = _read_files(path, files)
    first = captures[0]
    cores = count_cores("".join(first.values("cpus")))
    draft = Result(
        command="trace",
        complete=True,
        summary="",
        device=Device("unknown device"),
        workload=Workload(Path("".join(first.values("command"))).name or path.name),
        conditions=Conditions(engine="tracer", cores=cores or 1),
        cases=[],
        findings=[],
        notes=[] if cores else [UNKNOWN_CORES],
    )
    try:
        return analyse_trace(_as_an_app(draft, captures), captures)
    except (ValueError, IndexError, OverflowError) as error:  # records that contradict each other
        raise UsageError(f"{path} is damaged. {_AGAIN}") from error


def _as_an_app(draft: Result, captures: Sequence[Capture]) -> Result:
    """So that the commands which the result suggests name the app."""
    modules = (module for each in captures for module in each.values("module"))
    if not any(name.endswith(_IN_EVERY_APP) for name in modules):
        return draft
    package = draft.workload.name.partition(":")[0]  # a further process is called PACKAGE:NAME
    return replace(draft, conditions=replace(draft.conditions, flags=["--app", package]))


def _starts_as_capture(path: Path) -> bool:
    try:
        if not path.is_file():  # a pipe can be read only once
            return False
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def _read_files(path: Path, files: Sequence[Path]) -> list[Capture]:
    if len(files) > 1 and sum(f.stat().st_size for f in files if f.is_file()) > _MOST_IN_A_FOLDER:
        raise UsageError(
            f"The captures in {path} are over the limit of {_MOST_IN_A_FOLDER // 2**20:,} MiB "
            "together. Give one of them, or a folder with fewer."
        )
    return [read(read_within(file, results.MOST_BYTES, _AGAIN), str(file)) for file in files]
