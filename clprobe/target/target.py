"""What engines need from the place where they run."""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from clprobe.target.facts import Facts


class Target(Protocol):
    """Has a private folder, which is gone after `close`."""

    serial: str | None  # None for this machine

    @property
    def facts(self) -> Facts: ...

    def put(self, name: str, data: bytes) -> str:
        """Writes a file, and returns its path on the target."""

    def install(self, binary: str) -> str:
        """Makes one of clprobe's binaries available, and returns its path on the target."""

    def start(
        self, command: Sequence[str], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        """Starts an engine, with pipes for its input and for all its output."""

    def close(self) -> None: ...


def apart() -> dict[str, Any]:
    """Options for a child that Ctrl-C must not reach, so that clprobe can end it in good order."""
    # Each system ignores the other's: a session on POSIX, a process group on Windows.
    windows = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    return {"start_new_session": True, "creationflags": windows}


def start_piped(
    command: Sequence[str], environment: Mapping[str, str] | None = None
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        **apart(),
    )


def hang_up(process: "subprocess.Popen[bytes]") -> None:
    """What `start_piped` starts ends when its input closes, on a board too."""
    with suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=3)
    process.kill()
    process.wait()
