"""Command lines that can be pasted as they are: the real program, on the same device."""

import re
import shlex
from collections.abc import Iterable, Sequence

from clprobe.result import Result
from clprobe.storage.home import pasteable
from clprobe.storage.naming import OWN_FILE

_BOARD_LIBRARY = "/data/local/tmp/libclprobe.so"
_LINUX_BOARD_LIBRARY = "/tmp/libclprobe.so"
# In a command line with any of these, the shell does more than split words.
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?~#\[\n]|^\s*\w+=")


def program(result: Result) -> list[str]:
    """Empty where it is unknown. Of the commands that `versus` compares, the first."""
    if not (line := result.cases[0].command if result.cases else None):
        return result.workload.command
    return ["sh", "-c", line] if _SHELL_SYNTAX.search(line) else shlex.split(line)


def trace_again(result: Result, *flags: str) -> str | None:
    start = ["clprobe", "trace", *_same_flags(result), *flags]
    if is_app(result):
        return pasteable(start)
    return pasteable([*start, "--", *words]) if (words := program(result)) else None


def auto_among(names: Iterable[str]) -> list[str]:
    """The flags that measure these strategies in as many starts as it takes, and check them."""
    return ["--strategy", "auto", "--among", ",".join(dict.fromkeys(names))]


def is_app(result: Result) -> bool:
    return "--app" in result.conditions.flags


def compare_strategies(result: Result, names: Sequence[str]) -> str | None:
    flags = ["--strategy", ",".join(names)]
    if result.command != "run":
        return trace_again(result, *flags)
    if result.conditions.engine != "native" and any("replay" in name for name in names):
        flags = ["--engine", "native", *flags]
    return pasteable(["clprobe", "run", *_same_flags(result), *flags])


def run_stand_in(result: Result, names: Sequence[str]) -> str | None:
    """For a change that cannot be made to a traced program from outside."""
    if result.command != "trace" or not result.operators:
        return None
    flags = ["--device", result.device.label, "--workload", OWN_FILE, "--strategy", ",".join(names)]
    return pasteable(["clprobe", "run", *_board(result), *flags])


def sample_stacks(result: Result) -> str | None:
    """None if that has been done, since the result then shows the libraries."""
    if result.stacks:
        return None
    if result.command == "run":
        return pasteable(["clprobe", "run", *_same_flags(result), "--stacks"])
    return trace_again(result, "--stacks")


def list_devices(result: Result) -> str:
    return pasteable(["clprobe", "devices", *_board(result)])


def ship(result: Result) -> str:
    library = "cure.aar" if result.conditions.abi.startswith("android") else "libcure.so"
    return f"clprobe ship {OWN_FILE} -o {library}"


def preload(result: Result, strategy: str) -> list[str]:
    """The lines that run the program under a strategy, with nothing measured."""
    setting, words = f"CLPROBE_STRATEGY={shlex.quote(strategy)}", pasteable(program(result))
    if not result.device.serial:
        return [f'{setting} LD_PRELOAD="$(clprobe library)" {words}']
    adb, abi = f"adb -s {shlex.quote(result.device.serial)}", result.conditions.abi
    place = _LINUX_BOARD_LIBRARY if abi.startswith("linux") else _BOARD_LIBRARY
    return [
        f'{adb} push "$(clprobe library {abi})" {place}',
        f"{adb} shell {shlex.quote(f'{setting} LD_PRELOAD={place} {words}')}",
    ]


def _same_flags(result: Result) -> list[str]:
    return result.conditions.flags or _board(result)


def _board(result: Result) -> list[str]:
    return ["--serial", result.device.serial] if result.device.serial else []
