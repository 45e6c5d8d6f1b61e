"""A phone or board over adb."""

import hashlib
import os
import secrets
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from clprobe.errors import ClprobeError
from clprobe.target import adb
from clprobe.target.binaries import EXEC_HOOK, TRACER, binary_path
from clprobe.target.facts import SCRIPT, Facts, parse_facts
from clprobe.target.target import hang_up, start_piped

_END = "@clprobe exit"
_TRANSFER_SECONDS = 600
_ELF32, _ELF64 = "clprobe-elf32", "clprobe-elf64"  # native/exec/preloads.c knows these folders

# Takes the first folder where a file can be written and run. Android's shell sets TMPDIR.
_MAKE_FOLDER = """
for base in {bases}; do
    folder="$base/{name}"
    mkdir -m 700 "$folder" || continue
    echo : > "$folder/test" && chmod 700 "$folder/test" && "$folder/test" &&
        echo "folder $folder" && break
    rm -rf "$folder"
done
"""
# A capture is never thrown away.
_LEAVE = """
cd {folder} && {{
    [ -f on-hang-up ] && sh ./on-hang-up > /dev/null 2>&1
    rm -f on-hang-up
    [ -d capture ] || rm -rf {folder}
}}
"""
# Waits on the board for the connection to end, however it ends.
_KEEPER = "trap '' HUP PIPE; read -r line" + _LEAVE


class Board:
    def __init__(self, serial: str) -> None:
        self.serial: str | None = serial
        self._selector = ("-s", serial)
        self._installed: dict[str, str] = {}
        self._keeper: subprocess.Popen[bytes] | None = None

    def command(self, script: str) -> list[str]:
        return [adb.program(), *self._selector, "shell", script]

    def shell(self, script: str) -> str:
        """The script's output. adb's exit code says nothing, so a marker must show the end."""
        # One stream, or an error could arrive after the marker.
        _, output = adb.call(*self._selector, "shell", f"exec 2>&1\n{script}\necho {_END}")
        if _END not in output:
            raise ClprobeError(
                f"The connection to {self.serial} was lost. Check the cable and `adb devices`, "
                f"then run again.\n{output.strip()}"
            )
        return output.rpartition(_END)[0]

    def output_of(self, script: str) -> bytes:
        """Byte for byte, but with no sign of whether it is whole: ask `holds`."""
        arguments = *self._selector, "exec-out", script
        return adb.call_for_bytes(*arguments, timeout=_TRANSFER_SECONDS)[1]

    @cached_property
    def facts(self) -> Facts:
        return parse_facts(self.shell(SCRIPT))

    @cached_property
    def folder(self) -> str:
        bases = '/data/local/tmp "${TMPDIR:-/tmp}" /var/tmp'
        if chosen := os.environ.get("CLPROBE_BOARD_FOLDER"):
            bases = shlex.quote(chosen)
        output = self.shell(
            _MAKE_FOLDER.format(bases=bases, name=f"clprobe-{secrets.token_hex(6)}")
        )
        _, found, folder = f"\n{output}".rpartition("\nfolder ")
        if not found:
            raise self._no_room(output)
        folder = folder.removesuffix("\n")
        self._keeper = start_piped(self.command(_KEEPER.format(folder=shlex.quote(folder))))
        return folder

    def put(self, name: str, data: bytes) -> str:
        remote = f"{self.folder}/{name}"
        with tempfile.TemporaryDirectory(prefix="clprobe-") as scratch:
            (local := Path(scratch, Path(name).name)).write_bytes(data)
            code, output = self._transfer("push", str(local), remote)
        # Asking the board also tells a lost connection from a full disk.
        if not self.holds(remote, data) or code:
            raise self._no_room(output)
        return remote

    def install(self, binary: str) -> str:
        return self._install(binary, binary_path(binary, self.facts.abi))

    def install_for(self, abi: str, binary: str) -> str:
        """One of Android's builds. A phone may need both word sizes, so each has its folder."""
        folder = _ELF32 if abi == "android-armv7" else _ELF64
        return self._install(f"{folder}/{binary}", binary_path(binary, abi))

    def install_preloads(self) -> list[str]:
        """The libraries to preload into a traced program."""
        if not self.facts.abi.startswith("android"):
            return [self.install(TRACER)]
        if self._has_two_word_sizes:
            for name in TRACER, EXEC_HOOK:
                self.install_for("android-armv7", name)
        return [self.install_for(self.facts.abi, name) for name in (TRACER, EXEC_HOOK)]

    def abi_of(self, capture: bytes) -> str:
        """A capture lists the libraries of its process, ours among them."""
        return "android-armv7" if f"/{_ELF32}/".encode() in capture else self.facts.abi

    def on_hang_up(self, script: str) -> None:
        """Leaves a script for the board to run when the connection ends, however it ends."""
        self.shell(f"printf %s {shlex.quote(script)} > {shlex.quote(self.folder)}/on-hang-up")

    def glimpse(self, remote: str, local: Path) -> None:
        """Copies a folder's files as far as it can, and checks nothing."""
        self._transfer("pull", f"{remote}/.", str(local))

    def fetch(self, remote: str, local: Path) -> None:
        code, output = self._transfer("pull", remote, str(local))
        if code or not self.holds(remote, local.read_bytes()):
            raise ClprobeError(f"{remote} did not arrive whole. {output.strip()}")

    def holds(self, remote: str, data: bytes, as_owner: Callable[[str], str] = str) -> bool:
        """By MD5, or by size on a board without md5sum. `as_owner` wraps the question's script."""
        path = shlex.quote(remote)
        said = self.shell(as_owner(f"{{ md5sum < {path} || wc -c < {path}; }} 2>/dev/null"))
        digest = hashlib.md5(data, usedforsecurity=False).hexdigest()
        return bool({digest, str(len(data))} & {*said.split()})

    def start(
        self, command: Sequence[str], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        settings = "".join(f"{name}={shlex.quote(value)} " for name, value in environment.items())
        return start_piped(
            self.command(f"{settings}{shlex.join(command)}; s=$?; echo; echo {_END} $s")
        )

    def close(self) -> None:
        if self._keeper:
            with suppress(ClprobeError):  # without a connection, the keeper has done this
                self.shell(_LEAVE.format(folder=shlex.quote(self.folder)))
            hang_up(self._keeper)
            self._keeper = None

    @cached_property
    def _has_two_word_sizes(self) -> bool:
        abis = self.shell("getprop ro.product.cpu.abilist")
        return self.facts.abi == "android-arm64" and "armeabi" in abis

    def _install(self, name: str, binary: Path) -> str:
        if name not in self._installed:
            remote = self.put(name, binary.read_bytes())
            self.shell(f"chmod 700 {shlex.quote(remote)}")
            self._installed[name] = remote
        return self._installed[name]

    def _transfer(self, direction: str, source: str, destination: str) -> tuple[int, str]:
        return adb.call(*self._selector, direction, source, destination, timeout=_TRANSFER_SECONDS)

    def _no_room(self, output: str) -> ClprobeError:
        return ClprobeError(
            f"Cannot put files on {self.serial}: its temporary folder is full, read-only or cannot "
            "run programs. Free some space, or name another folder in CLPROBE_BOARD_FOLDER.\n"
            + output.strip()
        )
