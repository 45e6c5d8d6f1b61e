"""One start of someone's program on a board, with the tracer preloaded."""

import shlex
import subprocess
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath

from clprobe.errors import ClprobeError, UsageError
from clprobe.record.program import Invocation, process_finder
from clprobe.record.signals import STOPPING
from clprobe.target.board import Board
from clprobe.target.target import apart

_EVERYONE = "$({ processes; cat pid; } 2> /dev/null | sort -u)"
_END_EVERYONE = f"""
kill {_EVERYONE}
for pause in 0.2 0.8 2; do sleep $pause; [ -n "$(processes)" ] || exit; done
kill -9 $(processes)
"""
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


class OnBoard:
    def __init__(self, board: Board, invocation: Invocation, folder: Path) -> None:
        self.folder, self._board = folder, board
        self._captures = f"{board.folder}/capture"
        self._code: int | None = None
        self._next_question = time.monotonic() + _ASK_EVERY_SECONDS
        _check_program(board, invocation.command[0])

        home = shlex.quote(board.folder)
        self._finder = f"cd {home} || exit\n{process_finder(self._captures)}"
        board.on_hang_up(self._finder + _END_EVERYONE)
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
        has_spaces = " " in self._board.folder  # LD_PRELOAD splits at them
        # A vendor's program on Android may load only from its own folders, and from this path.
        if has_spaces or self._board.facts.abi.startswith("android"):
            before = '"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}"'
            exports.append(f"LD_LIBRARY_PATH={before}{shlex.quote(str(libraries[0].parent))}")
        if has_spaces:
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
