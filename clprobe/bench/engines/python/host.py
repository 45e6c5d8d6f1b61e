"""The engine's line to the host: standard output. native/agent/host.c is the C side."""

import faulthandler
import os
import signal
import sys
import threading
import time
import zlib
from typing import NoReturn

from clprobe.formats.capture import write

_GRACE_SECONDS = 2  # lets the guard thread speak first, if it can run
_BYTES_A_LINE = 1 << 15  # so that a long turn needs no more memory on its way than a short one


class Host:
    def __init__(self) -> None:
        self.records = bytearray(write.HEADER)
        self.heartbeat = 0  # raise it to put off the timeout
        self.timeout_seconds = 60
        self._crc = 0
        for guard in self._end_with_host, self._end_if_stuck:
            threading.Thread(target=guard, daemon=True).start()

    def set_timeout(self, seconds: int) -> None:
        self.timeout_seconds = seconds
        _die_in(seconds + _GRACE_SECONDS)  # a hang may come before the guard's next look

    def note(self, key: str, value: object) -> None:
        self.records += write.note(key, value)

    def say(self, verb: str, value: int | str = 0, detail: str = "") -> None:
        sys.stdout.buffer.write(f"\n@clprobe {verb} {value} {detail}\n".encode())
        sys.stdout.buffer.flush()

    def send_capture(self) -> None:
        self._crc = zlib.crc32(self.records, self._crc)
        for start in range(0, len(self.records), _BYTES_A_LINE):
            self.say("data", self.records[start : start + _BYTES_A_LINE].hex())
        self.say("crc", self._crc)
        self.records.clear()

    def end(self, verb: str, code: int = 0, detail: str = "") -> NoReturn:
        self.send_capture()
        self.say(verb, code, detail)
        os._exit(verb != "end")  # freeing an unfinished event would wait for it

    def _end_with_host(self) -> None:
        while os.read(0, 1):
            pass
        os._exit(1)

    def _end_if_stuck(self) -> None:
        quiet_seconds = 0
        while quiet_seconds < self.timeout_seconds:
            _die_in(self.timeout_seconds + _GRACE_SECONDS)
            seen = self.heartbeat
            time.sleep(1)
            quiet_seconds = quiet_seconds + 1 if self.heartbeat == seen else 0
        self.say("timeout", self.timeout_seconds, "an OpenCL call")
        os._exit(1)


def _die_in(seconds: int) -> None:
    """Unless it is called again by then.

    pyopencl holds the interpreter's lock during some calls, enqueues among them. A driver that
    hangs in one stops the guard threads too, so the last resort must need no Python.
    """
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        signal.alarm(seconds)
