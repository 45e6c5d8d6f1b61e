"""Strategies: their names, and what they need. steps.py has the steps that they stand for."""

import re
from dataclasses import dataclass

from clprobe.errors import UsageError
from clprobe.plan.plan import Op
from clprobe.result import Device

# What each wait does between asking for the output and having it. None: the read itself blocks.
WAITS: dict[str, tuple[Op, ...] | None] = {
    "blocking": None,
    "finish": None,
    "event": (Op.WAIT,),
    "callback": (Op.FLUSH, Op.CALLBACK, Op.WAIT),
    "poll": (Op.FLUSH, Op.POLL, Op.WAIT),
    "predict": (Op.FLUSH, Op.PREDICT, Op.WAIT),
}
SWITCHES = ("map", "pipeline", "replay", "throttle")
_DEFAULTS = (*WAITS, "callback+map", "blocking+replay", "callback+replay")
_THROTTLE_HINTS = "cl_khr_throttle_hints"


@dataclass(frozen=True)
class Strategy:
    name: str
    wait: str
    flush: int = 0
    map: bool = False
    pipeline: bool = False
    replay: bool = False
    throttle: bool = False


# It asks the least of a driver, so a failure under it is no strategy's fault.
PLAIN = Strategy("finish", "finish")


def defaults(device: Device) -> list[Strategy]:
    """Few devices can throttle, so its absence is not worth a line in every report."""
    throttled = ["blocking+throttle"] if _THROTTLE_HINTS in device.extensions else []
    return [parse(name) for name in (*_DEFAULTS, *throttled)]


def parse(text: str) -> Strategy:
    wait, *options = parts = [part.strip() for part in text.lower().split("+")]
    if wait not in WAITS:
        raise UsageError(
            f"Strategy {text!r} must start with a wait: {', '.join(WAITS)}. "
            "Options follow it, as in callback+map."
        )
    flush = 0
    for option in options:
        if match := re.fullmatch(r"flush=([1-9][0-9]{0,8})", option):
            flush = int(match[1])
        elif option not in SWITCHES:
            raise UsageError(
                f"Strategy {text!r} has the unknown option {option!r}. "
                f"The options are {', '.join(SWITCHES)} and flush=N, with N from 1 up."
            )
    if len({option.partition("=")[0] for option in options}) < len(options):
        raise UsageError(f"Strategy {text!r} has an option twice. Give each once.")
    return Strategy("+".join(parts), wait, flush, **{name: name in options for name in SWITCHES})


def why_unavailable(strategy: Strategy, device: Device, engine: str) -> str | None:
    if strategy.throttle and _THROTTLE_HINTS not in device.extensions:
        return f"the device lacks {_THROTTLE_HINTS}"
    recorders = {"cl_qcom_recordable_queues", "cl_khr_command_buffer"}
    if strategy.replay and not recorders & set(device.extensions):
        return "the device has neither cl_qcom_recordable_queues nor cl_khr_command_buffer"
    if strategy.replay and engine != "native":
        return "replay needs --engine native"
    return None
