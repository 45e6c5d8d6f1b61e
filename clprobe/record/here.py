"""One start of someone's program on this machine, with the tracer preloaded."""

import os
import shlex
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from clprobe.errors import UsageError
from clprobe.record.program import Invocation, process_finder
from clprobe.record.signals import Witness
from clprobe.target.binaries import TRACER
from clprobe.target.local import Local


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
        code = self.process.poll()
        return 128 - code if code and code < 0 else code

    def processes(self) -> set[int]:
        found = self._target.shell(process_finder(str(self.folder)) + "processes")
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
        return [path.name for path in self.folder.glob("*.clcap")]

    def refresh(self) -> None:
        """The captures grow in `folder` itself."""

    def collect(self) -> None:
        """They are here already."""

    def close(self) -> None:
        self._witness.close()


def _cannot_run(program: str, error: OSError) -> str:
    if isinstance(error, PermissionError) and Path(program).is_file():
        return f"Cannot run {program}: it is not executable. Run `chmod +x {shlex.quote(program)}`."
    if "/" not in program and Path(program).is_file():
        return f"Cannot run {program}: it is not on the PATH. Write it as ./{program}."
    return f"Cannot run {program}: {error.strerror}. Check its path, and put it after `--`."
