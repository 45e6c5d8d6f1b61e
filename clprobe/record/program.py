"""One start of someone's program with the tracer preloaded, here or on a board."""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from clprobe.errors import ClprobeError, UsageError
from clprobe.record.signals import STOPPING, Witness
from clprobe.target.binaries import TRACER
from clprobe.target.board import Board
from clprobe.target.local import Local
from clprobe.target.target import apart

# Lists the program's processes, wherever they have gone. Each inherits the name of the capture's
# folder in its environment, and one that has overwritten that still has its own capture mapped.
_FIND_PROCESSES = """
processes() {{
    maps=$(for file in {folder}/*.clcap; do file=${{file##*/}}; echo /proc/${{file%%-*}}/maps; done)
    grep -ls {token} /proc/[0-9]*/environ $maps | cut -d/ -f3
}}
"""
_EVERYONE = "$({ processes; cat pid; } 2> /dev/null | sort -u)"
_CHECK_PROGRAM = """
if [ -f {program} ] && [ ! -x {program} ]; then echo @not-executable
elif ! command -v {program} > /dev/null; then echo @missing
fi
"""
# Each shell becomes the next, so the first one's id is the program's. The last exec is made by a
# shell that has the libraries already, so that they can suit themselves to a 32-bit program.
_BECOME_PROGRAM = """
echo $$ > {folder}/pid
export {settings}
export LD_PRELOAD={preload}"${{LD_PRELOAD:+:$LD_PRELOAD}}"
exec sh -c 'exec "$@"' sh "$@"
"""
# adb stays until the last child closes its output, so the board is also asked, but seldom.
_ASK_EVERY_SECONDS = 2


@dataclass(frozen=True)
class Invocation:
    command: Sequence[str]
    settings: Mapping[str, str]  # for the library
    log: IO[bytes] | None = None  # takes the program's output, which otherwise is ours

    def streams(self) -> dict[str, Any]:
        redirected = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": self.log}
        return redirected if self.log else {}


class Here:
    def __init__(
        self,
        target: Local,
        invocation: Invocation,
        folder: Path,
        in_child: Callable[[], None] | None = None,
    ) -> None:
        self.folder, self._target = folder, target
        preload = filter(None, [target.install(TRACER), os.environ.get("LD_PRELOAD")])
        settings = {"LD_PRELOAD": ":".join(preload), "CLPROBE_CAPTURE": str(folder)}
        try:
            self.process = subprocess.Popen(
                invocation.command,
                env={**os.environ, **invocation.settings, **settings},
                close_fds=False,
                preexec_fn=in_child,
                **invocation.streams(),
            )
        except OSError as error:
            raise UsageError(_cannot_run(invocation.command[0], error)) from error
        self._witness = Witness()

    def exit_code(self) -> int | None:
        """Of the command itself, as a shell gives it; None while it runs."""
        code = self.process.poll()
        return 128 - code if code and code < 0 else code

    def processes(self) -> set[int]:
        found = self._target.shell(_finder(str(self.folder)) + "processes")
        running = [self.process.pid] if self.exit_code() is None else []
        return {*map(int, found.split()), *running}

    def pass_on(self, name: str) -> None:
        if not self._witness.was_signalled():
            self.process.send_signal(signal.Signals[name])

    def signal_all(self, name: str) -> None:
        for pid in self.processes():
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.Signals[name])

    def capture_names(self) -> list[str]:
        """Each begins with its process's id."""
        return [path.name for path in self.folder.glob("*.clcap")]

    def refresh(self) -> None:
        """The captures grow in `folder` itself."""

    def collect(self) -> None:
        """They are here already."""

    def close(self) -> None:
        self._witness.close()


class OnBoard:
    def __init__(self, board: Board, invocation: Invocation, folder: Path) -> None:
        self.folder, self._board = folder, board
        self._captures = f"{board.folder}/capture"
        self._code: int | None = None
        self._next_question = time.monotonic() + _ASK_EVERY_SECONDS
        _check_program(board, invocation.command[0])

        home = shlex.quote(board.folder)
        self._finder = f"cd {home} || exit\n{_finder(self._captures)}"
        board.on_hang_up(f"{self._finder}kill {_EVERYONE} && sleep 3 && kill -9 $(processes)")
        program = ["sh", "-c", self._preamble(invocation), "sh", *invocation.command]
        # Only the program keeps standard error, or this shell would add "Terminated" to it.
        script = (
            f"rm -f {home}/status; mkdir {home}/capture; exec 3>&2 2> /dev/null; "
            f"(exec {shlex.join(program)} 2>&3 3>&-); "
            f"code=$?; rm -f {home}/pid; echo $code > {home}/status"
        )
        self.process = subprocess.Popen(board.command(script), **invocation.streams(), **apart())

    def exit_code(self) -> int | None:
        adb_ended = self.process.poll() is not None
        if self._code is None and (adb_ended or time.monotonic() > self._next_question):
            self._next_question = time.monotonic() + _ASK_EVERY_SECONDS
            if (status := self._shell("cat status").strip()).isdecimal():
                self._code = int(status)
            elif adb_ended:
                raise self._left_behind("The program's end was not recorded.")
        return self._code

    def processes(self) -> set[int]:
        return set(map(int, self._shell(f"echo {_EVERYONE}").split()))

    def pass_on(self, name: str) -> None:
        """As a terminal would: a signal to stop goes to the children too."""
        self._kill(name, _EVERYONE if name in STOPPING else "$(cat pid)")

    def signal_all(self, name: str) -> None:
        self._kill(name, _EVERYONE)

    def capture_names(self) -> list[str]:
        return [name for name in self._shell("ls capture").split() if name.endswith(".clcap")]

    def refresh(self) -> None:
        """Copies the captures as they stand. They are growing, so no checksum could hold."""
        self._board.glimpse(self._captures, self.folder)

    def collect(self) -> None:
        """The board's copy is removed only once all of it has arrived."""
        names = self.capture_names()
        try:
            for name in names:
                self._board.fetch(f"{self._captures}/{name}", self.folder / Path(name).name)
        except ClprobeError as error:
            raise self._left_behind(str(error)) from error
        except KeyboardInterrupt as stop:
            raise self._left_behind("Interrupted while fetching the capture.") from stop
        self._shell("rm -rf capture")
        self._board.on_hang_up("")

    def close(self) -> None:
        with suppress(subprocess.TimeoutExpired):  # a moment for the last of the output
            self.process.wait(timeout=1)
        self.process.kill()
        self.process.wait()

    def _preamble(self, invocation: Invocation) -> str:
        libraries = [PurePosixPath(path) for path in self._board.install_preloads()]
        settings = {**invocation.settings, "CLPROBE_CAPTURE": self._captures}
        exports = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
        if " " in self._board.folder:  # LD_PRELOAD splits at spaces
            others = '"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"'
            exports.append(f"LD_LIBRARY_PATH={shlex.quote(str(libraries[0].parent))}{others}")
            libraries = [PurePosixPath(each.name) for each in libraries]
        return _BECOME_PROGRAM.format(
            folder=shlex.quote(self._board.folder),
            settings=" ".join(exports),
            preload=shlex.quote(":".join(map(str, libraries))),
        )

    def _kill(self, name: str, whom: str) -> None:
        self._shell(f"kill -{name.removeprefix('SIG')} {whom}")

    def _shell(self, script: str) -> str:
        try:
            return self._board.shell(f"{self._finder}{script}")
        except ClprobeError as error:
            raise self._left_behind(str(error)) from error

    def _left_behind(self, cause: str) -> ClprobeError:
        pull = shlex.join(["adb", "pull", self._captures])
        return ClprobeError(
            f"{cause}\nWhat was recorded is still on the board. Fetch it with `{pull}`, then run "
            "`clprobe report capture`."
        )


TracedProgram = Here | OnBoard


def _finder(captures: str) -> str:
    """The last two parts of the folder's path are unique, and hold no character that is special."""
    token = "/".join(PurePosixPath(captures).parts[-2:])
    return _FIND_PROCESSES.format(folder=shlex.quote(captures), token=token)


def _cannot_run(program: str, error: OSError) -> str:
    if isinstance(error, PermissionError) and Path(program).is_file():
        return f"Cannot run {program}: it is not executable. Run `chmod +x {shlex.quote(program)}`."
    if "/" not in program and Path(program).is_file():
        return f"Cannot run {program}: it is not on the PATH. Write it as ./{program}."
    return f"Cannot run {program}: {error.strerror}. Check its path, and put it after `--`."


def _check_program(board: Board, program: str) -> None:
    answer = board.shell(_CHECK_PROGRAM.format(program=shlex.quote(program))).split()
    if "@not-executable" in answer:
        chmod = ["adb", "-s", str(board.serial), "shell", f"chmod +x {shlex.quote(program)}"]
        raise UsageError(
            f"{program} is on {board.serial}, but it is not executable; a push from Windows drops "
            f"the execute bit. Run `{shlex.join(chmod)}`. Programs cannot run from /sdcard at all, "
            "so keep it in /data/local/tmp."
        )
    if "@missing" in answer:
        raise UsageError(
            f"{board.serial} has no program {program}. Put it there with `adb push`, and give its "
            "path on the board."
        )
