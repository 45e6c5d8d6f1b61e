"""A phone or board over adb."""

import hashlib
import os
import secrets
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from clprobe.errors import ClprobeError
from clprobe.target import adb
from clprobe.target.binaries import binary_path
from clprobe.target.facts import SCRIPT, Facts, parse_facts
from clprobe.target.target import hang_up, start_piped

_END = "@clprobe exit"
_TRANSFER_SECONDS = 600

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
# Waits on the board for the connection to end, however it ends. A capture is never thrown away.
_KEEPER = """
trap '' HUP PIPE; read -r line; cd {folder} || exit
[ -f pid ] && kill "$(cat pid)"
[ -d capture ] || rm -rf {folder}
"""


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
            (local := Path(scratch, name)).write_bytes(data)
            code, output = self._transfer("push", str(local), remote)
        # Asking the board also tells a lost connection from a full disk.
        if not self._holds(remote, data) or code:
            raise self._no_room(output)
        return remote

    def install(self, binary: str) -> str:
        if binary not in self._installed:
            remote = self.put(binary, binary_path(binary, self.facts.abi).read_bytes())
            self.shell(f"chmod 700 {shlex.quote(remote)}")
            self._installed[binary] = remote
        return self._installed[binary]

    def fetch(self, remote: str, local: Path) -> None:
        code, output = self._transfer("pull", remote, str(local))
        if code or not self._holds(remote, local.read_bytes()):
            raise ClprobeError(f"{remote} did not arrive whole. {output.strip()}")

    def start(
        self, command: Sequence[str], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        settings = "".join(f"{name}={shlex.quote(value)} " for name, value in environment.items())
        return start_piped(
            self.command(f"{settings}{shlex.join(command)}; s=$?; echo; echo {_END} $s")
        )

    def close(self) -> None:
        if self._keeper:
            folder = shlex.quote(self.folder)
            with suppress(ClprobeError):  # without a connection, the keeper has done this
                self.shell(f"[ -d {folder}/capture ] || rm -rf {folder}")
            hang_up(self._keeper)
            self._keeper = None

    def _transfer(self, direction: str, source: str, destination: str) -> tuple[int, str]:
        return adb.call(*self._selector, direction, source, destination, timeout=_TRANSFER_SECONDS)

    def _holds(self, remote: str, data: bytes) -> bool:
        """By MD5, or by size on a board without md5sum."""
        path = shlex.quote(remote)
        words = self.shell(f"{{ md5sum < {path} || wc -c < {path}; }} 2>/dev/null").split()
        return bool(
            {hashlib.md5(data, usedforsecurity=False).hexdigest(), str(len(data))} & {*words}
        )

    def _no_room(self, output: str) -> ClprobeError:
        return ClprobeError(
            f"Cannot put files on {self.serial}: its temporary folder is full, read-only or cannot "
            "run programs. Free some space, or name another folder in CLPROBE_BOARD_FOLDER.\n"
            + output.strip()
        )
