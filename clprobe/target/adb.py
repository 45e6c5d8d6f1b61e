"""Driving the adb program. It reads the variables for a remote server by itself."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from clprobe.errors import ClprobeError, UsageError
from clprobe.target.target import apart

_PATIENCE_SECONDS = 30
_STATES = "device|offline|unauthorized|authorizing|connecting|no permissions|bootloader|recovery"
_REMEDIES = {
    "unauthorized": "Unlock it and accept the USB debugging prompt.",
    "offline": "Plug it in again, or run `adb reconnect offline`.",
    "no permissions": "Add a udev rule for it, or join the plugdev group.",
}


@dataclass(frozen=True)
class Attached:
    serial: str
    state: str

    @property
    def problem(self) -> str | None:
        if self.state == "device":
            return None
        remedy = _REMEDIES.get(self.state, "Let it finish starting, and check `adb devices`.")
        return f"Board {self.serial} is not ready: {self.state}. {remedy}"


def program() -> str:
    if found := shutil.which(os.environ.get("ADB") or "adb"):
        return found
    named = f" at {os.environ['ADB']}" if os.environ.get("ADB") else ""
    raise ClprobeError(
        f"adb was not found{named}, so no board can be reached. Install Android's platform-tools "
        "(on Debian: apt install adb), or set ADB to its path."
    )


def call(*arguments: str, timeout: float = _PATIENCE_SECONDS) -> tuple[int, str]:
    """adb's exit code, and all that it printed."""
    code, output = call_for_bytes(*arguments, timeout=timeout)
    return code, output.decode(errors="replace").replace("\r\n", "\n")


def call_for_bytes(*arguments: str, timeout: float) -> tuple[int, bytes]:
    try:
        done = subprocess.run(
            [program(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=timeout,
            **apart(),
        )
    except subprocess.TimeoutExpired as error:
        raise ClprobeError(
            f"adb did not answer within {timeout:.0f} s. Check the cable and `adb devices`."
        ) from error
    except OSError as error:
        raise ClprobeError(f"Cannot run {program()}: {error.strerror}. Check ADB.") from error
    return done.returncode, done.stdout


def parse_devices(output: str) -> list[Attached]:
    """Serials may hold spaces, and the server's own messages come in between."""
    rows = re.findall(rf"^(.+)\t({_STATES}|\w+)", output, re.MULTILINE)
    return [Attached(serial, state) for serial, state in rows]


def attached(serial: str | None) -> list[Attached]:
    """The board named here or in ANDROID_SERIAL, or else all. Never empty."""
    code, output = call("devices")
    if code:
        raise ClprobeError(
            f"`adb devices` failed. Check the adb server. It said:\n{output.strip()}"
        )
    boards = parse_devices(output)
    if not boards:
        raise ClprobeError(
            "No board is attached. Plug one in, turn on USB debugging, and check `adb devices`."
        )
    serial = serial or os.environ.get("ANDROID_SERIAL")
    if chosen := [board for board in boards if not serial or board.serial == serial]:
        return chosen
    others = ", ".join(board.serial for board in boards)
    raise UsageError(f"No board has the serial {serial}. Give --serial one of: {others}")
