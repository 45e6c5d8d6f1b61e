"""What a traced program is given, and what the supervisor needs of it, wherever it runs."""

import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol

# Lists the program's processes, wherever they have gone. Each inherits the name of the capture's
# folder in its environment, and one that has overwritten that still has its own capture mapped.
_FIND_PROCESSES = """
processes() {{
    maps=$(for file in {folder}/*.clcap; do file=${{file##*/}}; echo /proc/${{file%%-*}}/maps; done)
    grep -ls {token} /proc/[0-9]*/environ $maps | cut -d/ -f3
}}
"""


@dataclass(frozen=True)
class Invocation:
    command: Sequence[str]
    settings: Mapping[str, str]  # for the library
    log: IO[bytes] | None = None  # takes the program's output, which otherwise is ours

    def streams(self) -> dict[str, Any]:
        redirected = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": self.log}
        return redirected if self.log else {}


class TracedProgram(Protocol):
    """It has been started by the time that it is made. Signals go by name, such as SIGINT."""

    folder: Path  # on this machine, for its captures

    def exit_code(self) -> int | None:
        """Of the command itself, as a shell gives it; None while it runs."""

    def processes(self) -> set[int]:
        """Those that are still running, its children among them."""

    def pass_on(self, name: str) -> None:
        """Gives it a signal that clprobe got."""

    def signal_all(self, name: str) -> None: ...

    def capture_names(self) -> list[str]:
        """Each begins with its process's id."""

    def refresh(self) -> None:
        """Brings the captures into `folder` as they stand. They may be caught in mid-write."""

    def collect(self) -> None:
        """Brings the finished captures into `folder`."""

    def close(self) -> None: ...


def process_finder(captures: str) -> str:
    """Defines `processes` in a shell. The last two parts of the path must be unique and plain."""
    token = "/".join(PurePosixPath(captures).parts[-2:])
    return _FIND_PROCESSES.format(folder=shlex.quote(captures), token=token)
