"""One process's records, read once for all the cases."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from clprobe.analysis.attribution.usage import thread_facts
from clprobe.analysis.inside.growth import Growth, growth_of
from clprobe.formats.capture.inside import InsideKind, read_totals
from clprobe.formats.capture.read import Capture, Records


@dataclass(frozen=True)
class ProcessRecords:
    capture: Capture
    ticks: Growth
    scheduling: Growth
    ioctls: Growth
    functions: dict[int, str]  # OpenCL's, by number
    names: dict[int, str]  # of threads
    libraries: dict[int, str]  # of threads' first functions

    def thread_name(self, tid: int) -> str:
        return self.names.get(tid) or "unnamed thread"


Part = tuple[ProcessRecords, Records]  # a process, and one case's windows in it


def read_process(capture: Capture) -> ProcessRecords:
    def growth(kind: InsideKind, keys: str, counted: str) -> Growth:
        return growth_of(read_totals(capture, kind), keys.split(), counted.split())

    return ProcessRecords(
        capture,
        ticks=growth(InsideKind.TICKS, "tid", "user system"),
        scheduling=growth(InsideKind.SCHEDULING, "tid", "cpu faults sleeps ready"),
        ioctls=growth(InsideKind.IOCTLS, "request place", "calls cpu"),
        functions=dict(enumerate(capture.values("function"))),
        names=thread_facts(capture, "name"),
        libraries={tid: file_name(path) for tid, path in thread_facts(capture, "library").items()},
    )


def file_name(path: str) -> str:
    return PurePosixPath(path.removesuffix(" (deleted)")).name
