"""A debuggable app on a board. Its files are private, so all access to them goes through run-as."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from clprobe.errors import ClprobeError
from clprobe.target.board import Board
from clprobe.target.packages import STARTUP_AGENTS_API, Request, parse_installed


@dataclass(frozen=True)
class Crash:
    code: int  # as a shell would give it
    words: str


class App:
    def __init__(self, board: Board, package: str, activity: str | None, user: int | None) -> None:
        self.board, self.package = board, package
        self.request = Request(str(board.serial), package, activity, user)
        self.installed = parse_installed(self.request, board.shell(self.request.script))
        self.has_startup_agents = self.installed.api >= STARTUP_AGENTS_API
        self.run_as = f"run-as {self.package} --user {self.installed.user}"
        self.stop_script = f"am force-stop --user {self.installed.user} {self.package}"

    def as_app(self, script: str) -> str:
        """A command for the board's shell that runs `script` as the app, in its data folder."""
        return f"{self.run_as} sh -c {shlex.quote(script)}"

    def write(self, script: str, source: str = "/dev/null") -> None:
        """Runs a script that makes files. It gets `source`, a file of the shell's, as its input."""
        # A pipe, because the app may not open the shell's files.
        output = self.board.shell(f"cat {shlex.quote(source)} | {self.as_app(script)} || echo @no")
        if "@no" in output:
            raise ClprobeError(
                f"Cannot put files into the folder of {self.package}. Free some space on "
                f"{self.board.serial}.\n{output.replace('@no', '').strip()}"
            )

    def copy_in(self, source: str, path: str) -> None:
        """The file appears whole or not at all. It is read-only, as Android wants loaded code."""
        new = f"{path}.new"
        self.write(f"rm -f {new}; cat > {new} && chmod 500 {new} && mv -f {new} {path}", source)

    def read(self, path: str) -> bytes:
        """A file as it stands, as far as it arrives."""
        return self.board.output_of(f"{self.run_as} cat {shlex.quote(path)} 2> /dev/null")

    def fetch(self, path: str, local: Path) -> None:
        data = self.read(path)
        if not self.board.holds(path, data, self.as_app):
            raise ClprobeError(f"{path} did not arrive whole.")
        local.write_bytes(data)

    def restart(self, agent: str | None) -> None:
        """`agent` is LIBRARY=OPTIONS. An app without an activity is only stopped."""
        self.board.shell(self.stop_script)
        if not (component := self.installed.component):
            return
        start = ["am", "start", "--user", str(self.installed.user), "-n", component]
        start += ["--attach-agent", agent] if agent else []
        # As `am start -S` does, give Android a moment to clear the old process away.
        output = self.board.shell(f"sleep 0.25; {shlex.join(start)}")
        if refusal := parse_refused_start(output):
            raise ClprobeError(
                f"Android would not start {component}. Name an exported activity, as in "
                f"`--app {self.package}/.MainActivity`. Android said: {refusal}"
            )

    def crash_of(self, pid: int) -> Crash | None:
        return parse_crash(self.board.shell(f"logcat -d -b crash --pid={pid}"))


def parse_refused_start(output: str) -> str | None:
    """`am start` exits with 0 after most of its errors."""
    found = re.search(r"^(Error: |Security exception: |java\.\S+Exception: )(.*)", output, re.M)
    return found[2].strip() if found else None


def parse_crash(log: str) -> Crash | None:
    """From one process's lines in Android's crash log."""
    if native := re.search(r"Fatal signal (\d+) \(\w+\)", log):
        return Crash(128 + int(native[1]), native[0])
    if "FATAL EXCEPTION" in log:
        thrown = re.search(r"AndroidRuntime: ([\w.$]+(Exception|Error)\b.*)", log)
        return Crash(1, thrown[1].strip() if thrown else "an uncaught exception")
    return None
