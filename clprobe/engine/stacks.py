"""Sampling a Python process's stacks with py-spy."""

import ctypes
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

_OPTIONS = ("--native", "--subprocesses", "--nolineno", "--rate=50", "--format=raw")
# A process that has only just started, or a script that starts Python later, has no stacks yet.
_DELAYS = (0, 0.1, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)


def admit_sampler() -> None:
    """Lets the parent's py-spy attach to this process, where Yama would allow only root."""
    if sys.platform == "linux":
        pr_set_ptracer = 0x59616D61
        ctypes.CDLL(None).prctl(pr_set_ptracer, ctypes.c_ulong(os.getppid()), 0, 0, 0)


class StackSampler:
    """Never fails: without stacks, `stop` says why, and the rest of the measurement stands."""

    def __init__(self, folder: Path) -> None:
        self._output = folder / "stacks.txt"
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._errors = 0
        self._problem = "the process ended before sampling began"

    def start(self, pid: int) -> None:
        self._thread = threading.Thread(target=self._record, args=[pid], daemon=True)
        self._thread.start()

    def stop(self) -> tuple[dict[str, int], list[str]]:
        """Samples by folded stack, and notes on what is missing. Call it once the process ends."""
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
                # With --subprocesses, frames that name a process and its command come first.
                if (stack := re.sub(r'^process \d+:.*"(;|$)', "", stack)) and count.isdecimal():
                    stacks[stack] += int(count)
        if not stacks:
            return {}, [f"No stacks: {self._problem}."]
        lost = (
            f"py-spy failed to unwind {self._errors} samples and kept {stacks.total()}, so the "
            "flame graph understates some code. It often fails in spins that read the clock."
        )
        return dict(stacks), [lost] if self._errors > stacks.total() / 20 else []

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
            said = self._process.communicate()[0].decode(errors="replace")
            self._problem = _reason(said)
            self._errors = sum(map(int, re.findall(r"Errors: (\d+)", said)))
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
