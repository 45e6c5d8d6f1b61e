"""Sampling a Python process's stacks with py-spy."""

import shutil
import signal
import subprocess
import sysconfig
from collections import Counter
from contextlib import suppress
from pathlib import Path


class StackSampler:
    """Never fails: without stacks, `stop` says why, and the rest of the measurement stands."""

    def __init__(self, folder: Path) -> None:
        self._output = folder / "stacks.txt"
        self._process: subprocess.Popen[str] | None = None
        self._problem = "the process ended before sampling began"

    def start(self, pid: int) -> None:
        program = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or shutil.which(
            "py-spy"
        )
        if not program:
            self._problem = "py-spy is not installed (pip install py-spy)"
            return
        options = ["--native", "--subprocesses", "--nolineno", "--rate=50", "--format=raw"]
        self._process = subprocess.Popen(
            [program, "record", *options, f"--pid={pid}", f"--output={self._output}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )

    def stop(self) -> tuple[dict[str, int], str | None]:
        """Samples by folded stack, or the reason that there are none. Call it once the process ends."""
        if self._process:
            self._problem = _reason(self._collect(self._process))
        stacks: Counter[str] = Counter()
        with suppress(OSError):
            for line in self._output.read_text(errors="replace").splitlines():
                stack, _, count = line.rpartition(" ")
                # With --subprocesses, frames that only name a process and its command come first.
                frames = [frame for frame in stack.split(";") if not frame.startswith("process ")]
                if any(frames) and count.isdecimal():
                    stacks[";".join(frames)] += int(count)
        return dict(stacks), None if stacks else self._problem

    @staticmethod
    def _collect(process: "subprocess.Popen[str]") -> str:
        for stop in (lambda: process.send_signal(signal.SIGINT)), process.kill:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=5)[0]
            stop()
        return process.communicate()[0]


def _reason(output: str) -> str:
    if "permi" in output.lower():
        return (
            "py-spy may not attach. Run as root, or allow it with "
            "`sysctl kernel.yama.ptrace_scope=0` (in a container: --cap-add SYS_PTRACE)"
        )
    errors = [line for line in output.splitlines() if line.startswith("Error")]
    said = f" ({errors[0]})" if errors else ""
    return f"py-spy got no samples; it needs a Python process that runs for a second or more{said}"
