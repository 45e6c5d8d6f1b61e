"""Strategies: their names, and what they need.

A strategy is a wait and then options, as in callback+replay. `run` and `trace` have different waits
and options: `run`'s are here, with their steps in steps.py, and `trace`'s are in cures.py.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from clprobe.errors import UsageError
from clprobe.result import Device
from clprobe.strategies.extensions import (
    COMMAND_BUFFERS,
    QUALCOMM_RECORDINGS,
    THROTTLE_HINTS,
    can_replay,
    can_throttle,
)

ORIGINAL = "original"  # a traced program's own way of waiting
DRIVER_WAITS = ("blocking", "finish", "event")  # these leave it to the driver how to wait
SLEEPING_WAITS = ("callback", "poll", "predict")  # in these, clprobe puts the thread to sleep
WAITS = (*DRIVER_WAITS, *SLEEPING_WAITS)
SWITCHES = ("map", "pipeline", "replay", "throttle")
_DEFAULTS = (*WAITS, "callback+map", "blocking+replay", "callback+replay")


@dataclass(frozen=True)
class Strategy:
    name: str
    wait: str
    flush: int = 0
    map: bool = False
    pipeline: bool = False
    replay: bool = False
    args: bool = False
    throttle: bool = False


# It asks the least of a driver, so a failure under it is no strategy's fault.
PLAIN = Strategy("finish", "finish")


def defaults(device: Device) -> list[Strategy]:
    """Few devices can throttle, so its absence is not worth a line in every report."""
    throttled = ["blocking+throttle"] if can_throttle(device) else []
    return [parse(name) for name in (*_DEFAULTS, *throttled)]


def parse(text: str) -> Strategy:
    """One of `run`'s strategies."""
    wait, *options = parts = split(text)
    if wait not in WAITS:
        raise UsageError(
            f"Strategy {text!r} must start with a wait: {', '.join(WAITS)}. "
            "Options follow it, as in callback+map."
        )
    return assemble("+".join(parts), wait, options, SWITCHES, _unknown_option)


def split(text: str) -> list[str]:
    """A strategy's parts, without regard to case and spaces."""
    return [part.strip() for part in text.lower().split("+")]


def kind(option: str) -> str:
    """An option without the number that flush=N has."""
    return option.partition("=")[0]


def sharing_the_blame(culprit: str, names: Sequence[str]) -> list[str]:
    """Those of `names` that may have the culprit's after-effect, itself included.

    The ones before it had their turns without any, which clears their parts.
    """
    cleared = {part for name in names[: names.index(culprit)] for part in split(name)}
    suspected = set(split(culprit)) - cleared
    return [name for name in names if name == culprit or suspected.intersection(split(name))]


def assemble(
    name: str,
    wait: str,
    options: Sequence[str],
    switches: Sequence[str],
    what_is_wrong: Callable[[str], str],
) -> Strategy:
    """Each option is flush=N or one of `switches`. `what_is_wrong` describes any other."""
    flush = 0
    for option in options:
        if match := re.fullmatch(r"flush=([1-9][0-9]{0,8})", option):
            flush = int(match[1])
        elif option not in switches:
            raise UsageError(f"Strategy {name!r} {what_is_wrong(option)}")
    if len(set(map(kind, options))) < len(options):
        raise UsageError(f"Strategy {name!r} has an option twice. Give each once.")
    return Strategy(name, wait, flush, **{switch: switch in options for switch in switches})


def _unknown_option(option: str) -> str:
    return (
        f"has the unknown option {option!r}. "
        f"The options are {', '.join(SWITCHES)} and flush=N, with N from 1 up."
    )


def why_unavailable(strategy: Strategy, device: Device, engine: str) -> str | None:
    if strategy.throttle and not can_throttle(device):
        return f"the device lacks {THROTTLE_HINTS}"
    if strategy.replay and not can_replay(device):
        return f"the device has neither {QUALCOMM_RECORDINGS} nor {COMMAND_BUFFERS}"
    if strategy.replay and engine != "native":
        return "replay needs --engine native"
    return None
