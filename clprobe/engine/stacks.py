"""Sampling a Python process's stacks with py-spy."""

import shutil
import signal
import subprocess
import sysconfig
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

_OPTIONS = ("--native", "--subprocesses", "--nolineno", "--rate=50", "--format=raw")
# A process that has only just started, or a script that starts Python later, has no stacks yet.
_DELAYS = (0, 0.1, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)


class StackSampler:
    """Never fails: without stacks, `stop` says why, and the rest of the measurement stands."""

    def __init__(self, folder: Path) -> None:
        self._output = folder / "stacks.txt"
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._problem = "the process ended before sampling began"

    def start(self, pid: int) -> None:
        self._thread = threading.Thread(target=self._record, args=[pid], daemon=True)
        self._thread.start()

    def stop(self) -> tuple[dict[str, int], str | None]:
        """Samples by folded stack, or why there are none. Call it after the process has ended."""
        self._stopping.set()
        for number in signal.SIGINT, signal.SIGTERM:
            if self._thread:
                self._thread.join(3)
            if self._process:  # it follows children that outlive the process
                self._process.send_signal(number)
        stacks: Counter[str] = Counter()
        with suppress(OSError):
            for line in self._output.read_text(errors="replace").splitlines():
                stack, _, count = line.rpartition(" ")
                # With --subprocesses, frames that only name a process and its command come first.
                frames = [frame for frame in stack.split(";") if not frame.startswith("process ")]
                if any(frames) and count.isdecimal():
                    stacks[";".join(frames)] += int(count)
        return dict(stacks), None if stacks else self._problem

    def _record(self, pid: int) -> None:
        beside_us = shutil.which("py-spy", path=sysconfig.get_path("scripts"))
        if not (program := beside_us or shutil.which("py-spy")):
            self._problem = "py-spy is not installed (pip install py-spy)"
            return
        for delay in _DELAYS:
            if self._stopping.wait(delay):
                return
            self._process = subprocess.Popen(
                [program, "record", *_OPTIONS, f"--pid={pid}", f"--output={self._output}"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            self._problem = _reason(self._process.communicate()[0].decode(errors="replace"))
            if self._output.exists():
                return


def _reason(output: str) -> str:
    if "permi" in output.lower():
        return (
            "py-spy may not attach. Run as root, or allow it with "
            "`sysctl kernel.yama.ptrace_scope=0` (in a container: --cap-add SYS_PTRACE)"
        )
    errors = [line for line in output.splitlines() if line.startswith("Error")]
    said = f" ({errors[0]})" if errors else ""
    return f"py-spy got no samples; it needs a Python process that runs for a second or more{said}"
