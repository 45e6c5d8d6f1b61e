"""This machine."""

import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from clprobe.errors import ClprobeError
from clprobe.target.binaries import CPU_NAME, appended, binary_path
from clprobe.target.facts import SCRIPT, Facts, parse_facts
from clprobe.target.target import apart, start_piped


class Local:
    serial: str | None = None

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="clprobe-")
        self.folder = Path(self._scratch.name)

    def shell(self, script: str) -> str:
        done = subprocess.run(
            script,
            shell=True,
            env={**os.environ, "PATH": f"{os.environ.get('PATH', '')}:/bin:/system/bin"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            **apart(),
        )
        return str(done.stdout.decode(errors="replace"))

    @cached_property
    def facts(self) -> Facts:
        cores = os.cpu_count() or 1
        if not Path("/proc/self/task").exists():
            return Facts(f"{sys.platform}-{platform.machine()}", platform.platform(), cores)
        facts = parse_facts(self.shell(SCRIPT))
        return replace(facts, cores=facts.cores or cores)

    def put(self, name: str, data: bytes) -> str:
        try:
            (self.folder / name).write_bytes(data)
        except OSError as error:
            raise ClprobeError(
                f"Cannot write to {self.folder}: {error.strerror}. Set TMPDIR to another folder."
            ) from error
        return str(self.folder / name)

    def install(self, binary: str) -> str:
        path = binary_path(binary, self.facts.abi)
        # Some installers drop the executable bit, and LD_PRELOAD splits at spaces and colons.
        if os.access(path, os.X_OK) and not set(" :") & set(str(path)):
            return str(path)
        copy = self.put(binary, path.read_bytes())
        Path(copy).chmod(0o700)
        return copy

    def start(
        self, command: Sequence[str], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        return start_piped(command, {**os.environ, **self.wheel_environment(), **environment})

    def wheel_environment(self) -> dict[str, str]:
        """What the PoCL wheel needs to build kernels without a C compiler, and on a new CPU."""
        if self.facts.abi != "linux-x86_64":
            return {}
        # It links with these, though kernels use none. Empty ones wait at the end of the path.
        for name in "libc.a", "libm.a", "libgcc.a", "libgcc_s.a":
            with suppress(OSError):  # most machines have the real ones
                (self.folder / name).write_bytes(b"!<arch>\n")
        return appended(LIBRARY_PATH=str(self.folder), LD_PRELOAD=self.install(CPU_NAME))

    def close(self) -> None:
        self._scratch.cleanup()
