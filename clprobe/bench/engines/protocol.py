"""The host's end of the line to an engine.

An engine prints lines of `@clprobe VERB VALUE DETAIL`, and only between turns. `data` lines carry
the capture in hex, and each `crc` line vouches for all of it so far. So whatever ends a run, the
finished turns are already here. Only `end` means success: adb exits with 0 when a board is lost.
"""

import subprocess
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from clprobe.target.target import hang_up

_VERDICTS = ("end", "opencl", "crash", "timeout", "plan", "cpus", "exit")


@dataclass
class Transcript:
    pid: int = 0
    capture: bytearray = field(default_factory=bytearray)  # verified
    turn: int | None = None  # the last one begun
    ending: str = ""  # one of _VERDICTS, "garbled" or "interrupted"; empty if the line went dead
    code: int = 0
    detail: str = ""
    other_output: deque[str] = field(default_factory=lambda: deque(maxlen=12))
    _pending: bytearray = field(default_factory=bytearray)
    _crc: int = 0

    def hear(self, line: bytes) -> str:
        """Takes in one line, and returns its verb."""
        text = line.decode(errors="replace").strip()
        marker, verb, value, detail = [*text.split(" ", 3), "", "", ""][:4]
        if marker != "@clprobe":
            self.other_output.extend([text] if text else [])
            return ""
        if self.ending or not line.endswith(b"\n"):
            return ""
        try:
            self._take(verb, value, detail)
        except ValueError:
            self.ending = "garbled"
        return verb

    def _take(self, verb: str, value: str, detail: str) -> None:
        if verb == "data":
            self._pending += bytes.fromhex(value)
        elif verb == "crc":
            self._crc = zlib.crc32(self._pending, self._crc)
            if self._crc != int(value):
                raise ValueError("wrong checksum")
            self.capture += self._pending
            self._pending.clear()
        elif verb == "block":
            self.turn = int(value)
        elif verb in _VERDICTS:
            self.ending, self.code, self.detail = verb, int(value), detail


Listener = Callable[[str, Transcript], None]


def listen(process: "subprocess.Popen[bytes]", listener: Listener | None = None) -> Transcript:
    """Follows an engine to its end, or ends it at Ctrl-C."""
    assert process.stdout
    transcript = Transcript(process.pid)
    try:
        for line in process.stdout:
            if (verb := transcript.hear(line)) and listener:
                listener(verb, transcript)
            if transcript.ending in ("end", "garbled", "timeout"):
                break
    except KeyboardInterrupt:
        transcript.ending = "interrupted"
    finally:
        hang_up(process)
    return transcript
