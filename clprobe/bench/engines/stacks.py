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
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from clprobe.result import Result

_OPTIONS = ("--subprocesses", "--nolineno", "--rate=50", "--format=raw")
# A process that has only just started, or a script that starts Python later, has no stacks yet.
_DELAYS = (0, 0.1, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
_MAY_LOSE = 0.1  # of the samples
_PYTHON_ROOT = "Python's frames, by py-spy"


@dataclass(frozen=True)
class Profile:
    stacks: Counter[str] = field(default_factory=Counter)  # samples by folded stack
    lost: int = 0
    problem: str = "the process ended before sampling began"  # why there are none, if so

    @property
    def loss(self) -> float:
        return self.lost / (self.lost + self.stacks.total()) if self.stacks else 1


def admit_sampler() -> None:
    """Lets the parent's py-spy attach to this process, where Yama would allow only root."""
    if sys.platform == "linux":
        pr_set_ptracer = 0x59616D61
        ctypes.CDLL(None).prctl(pr_set_ptracer, ctypes.c_ulong(os.getppid()), 0, 0, 0)


class StackSampler:
    """Never fails: without stacks, `stop` says why, and the rest of the measurement stands.

    py-spy drops each sample that it cannot unwind, and may not attach if its first few fail. Most
    fail while a library without frame pointers reads the clock, as a spinning driver does, so
    what is left shows all but the spin. A second py-spy therefore takes Python's frames alone.
    """

    def __init__(self, folder: Path, native: bool = True) -> None:
        """Without `native`, it takes only Python's frames, and never stops the process."""
        self._spies = [_Spy(mode, folder) for mode in ["native"] * native + ["nonblocking"]]

    def start(self, pid: int) -> None:
        for spy in self._spies:
            spy.start(pid)

    def stop(self) -> tuple[dict[str, int], list[str]]:
        """Samples by folded stack, and notes on what is missing. Call it once the process ends."""
        with ThreadPoolExecutor() as pool:
            profiles = list(pool.map(_Spy.stop, self._spies))
        return choose(profiles[0], profiles[-1])


def add_python_frames(result: Result, sampler: StackSampler) -> Result:
    """Puts a traced program's Python frames beside its native stacks, under a root of their own."""
    stacks, notes = sampler.stop()
    if stacks:
        notes.append("Python's frames are a second count, at 50 a second over the whole run.")
    elif not result.cases:
        notes = ["No stacks: sampling begins at a program's first OpenCL call, and none was seen."]
    elif not any("(python" in stack or "(libpython" in stack for stack in result.stacks):
        notes = []  # it is no Python program
    rooted = {f"{_PYTHON_ROOT};{stack}": count for stack, count in stacks.items()}
    return replace(result, stacks=result.stacks | rooted, notes=[*result.notes, *notes])


def choose(native: Profile, python: Profile) -> tuple[dict[str, int], list[str]]:
    """Native frames, unless they would give false widths."""
    best = native if native.loss <= max(python.loss, _MAY_LOSE) else python
    if not best.stacks:
        return {}, [f"No Python frames: {python.problem}."]
    notes = []
    if best is not native:
        failed = f"{native.loss:.0%} of the samples" if native.stacks else "this process"
        notes.append(f"The stacks have no native frames: py-spy could not unwind {failed}.")
    if best.loss > _MAY_LOSE:
        notes.append(f"py-spy lost {best.loss:.0%} of the samples, so some code is understated.")
    return dict(best.stacks), notes


class _Spy:
    """One py-spy, started again until it finds Python."""

    def __init__(self, mode: str, folder: Path) -> None:
        self._mode, self._output = mode, folder / f"stacks-{mode}.txt"
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._profile = Profile()

    def start(self, pid: int) -> None:
        self._thread = threading.Thread(target=self._record, args=[pid], daemon=True)
        self._thread.start()

    def stop(self) -> Profile:
        self._stopping.set()
        for number in signal.SIGINT, signal.SIGTERM:
            if self._thread:
                self._thread.join(3)
            if self._process:  # it follows children that outlive the process
                self._process.send_signal(number)
        return self._profile

    def _record(self, pid: int) -> None:
        beside_us = shutil.which("py-spy", path=sysconfig.get_path("scripts"))
        if not (program := beside_us or shutil.which("py-spy")):
            self._profile = Profile(problem="py-spy is not installed (pip install py-spy)")
            return
        options = *_OPTIONS, f"--{self._mode}", f"--pid={pid}", f"--output={self._output}"
        for delay in _DELAYS:
            if self._stopping.wait(delay):
                return
            self._process = subprocess.Popen(
                [program, "record", *options],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            said = self._process.communicate()[0].decode(errors="replace")
            lost = sum(map(int, re.findall(r"Errors: (\d+)", said)))
            self._profile = Profile(_read_stacks(self._output), lost, _reason(said))
            if self._output.exists():
                return


def _read_stacks(path: Path) -> Counter[str]:
    stacks: Counter[str] = Counter()
    with suppress(OSError):
        for line in path.read_text(errors="replace").splitlines():
            stack, _, count = line.rpartition(" ")
            # With --subprocesses, frames that name a process and its command come first.
            if (stack := re.sub(r'^process \d+:.*"(;|$)', "", stack)) and count.isdecimal():
                stacks[stack] += int(count)
    return stacks


def _reason(output: str) -> str:
    if "permi" in output.lower():
        return (
            "py-spy may not attach. Run as root, or allow it with "
            "`sysctl kernel.yama.ptrace_scope=0` (in a container: --cap-add SYS_PTRACE)"
        )
    errors = [line for line in output.splitlines() if line.startswith("Error")]
    said = f" ({errors[0]})" if errors else ""
    return f"py-spy got no samples; it needs a Python process that runs for a second or more{said}"
