"""What `clprobe doctor` found, and its file, which is made to be shown to strangers."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from clprobe.result import Device, Result
from clprobe.storage import naming
from clprobe.storage.files import check_writable, write_atomically

NEVER_MS = 100  # the agent waits no longer for a callback

# Paths under these folders say which driver is installed, and nothing about its owner.
_SYSTEM_FOLDERS = "apex|bin|dev|etc|lib|lib64|odm|proc|sys|system|usr|vendor"
_OTHER_FOLDERS = re.compile(
    rf"""(?<![\w./\\]) (?: (?!/(?:{_SYSTEM_FOLDERS})/) [~.]* | [A-Za-z]: )
         [/\\] (?: [^\s/\\:'"`]+ [/\\] )+""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["passed", "failed", "skipped"]
    detail: str  # the evidence; or why it was skipped
    next_step: str | None = None


@dataclass(frozen=True)
class Callbacks:
    late_ms: float  # from the end of the work until its callback; at most about NEVER_MS
    afterwards_pct: float  # of one core, that the idle process then took more than before
    afterwards_ms: float  # for this long
    ended: bool  # False: it was still busy when the measurement ended


@dataclass(frozen=True)
class Character:
    """How the driver spends the host's CPU. None stands for what could not be measured."""

    spins: bool | None
    wait_cpu_ms: float  # in a clFinish that lasts...
    wait_ms: float  # ...this long
    launch_us: float  # on the calling thread and the driver's threads together
    launch_caller_us: float
    flush_us: float | None
    replays: bool | None
    replayed_launch_us: float | None
    callbacks: Callbacks | None = None


@dataclass(frozen=True)
class Checkup:
    checks: list[Check]
    character: Character | None
    result: Result  # the run behind `character`; without one, it has no cases
    private: Mapping[str, str]  # text that must stay out of the file, and what stands for it
    interrupted: bool = False

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.status == "failed"]


def check_place(output: Path | None) -> None:
    check_writable(output or naming.FOLDER / naming.OWN_FILE)


def save(checkup: Checkup, output: Path | None) -> Path:
    """Without `output`, to a new file in results/."""
    named = replace(checkup.result, device=Device(f"doctor {checkup.result.device.label}"))
    path = output or naming.claim_new_file(named)
    write_atomically(path, to_json(checkup).encode())
    return path


def to_json(checkup: Checkup) -> str:
    """A result with two more keys, so that `report` and `compare` read it too."""
    result = replace(checkup.result, device=replace(checkup.result.device, serial=None))
    document = {
        "format": result.format,
        "checks": [asdict(check) for check in checkup.checks],
        "character": checkup.character and asdict(checkup.character),
        **asdict(result),
    }
    cleaned = _without_private(document, checkup.private)
    return json.dumps(cleaned, indent=1, default=lambda numpy_value: numpy_value.tolist()) + "\n"


def _without_private(value: Any, private: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _without_private(each, private) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without_private(each, private) for each in value]
    return anonymous(value, private) if isinstance(value, str) else value


def anonymous(text: str, private: Mapping[str, str]) -> str:
    """Of a path outside the system's folders, only the file's name is left."""
    for secret in sorted(private, key=len, reverse=True):
        text = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\w)", private[secret], text)
    return _OTHER_FOLDERS.sub(".../", text)
