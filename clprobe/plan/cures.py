"""The strategies of a traced program: which cures the library applies, and in what order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from clprobe.errors import UsageError
from clprobe.plan.schedule import balanced_orders

WAITS = ("original", "callback", "poll", "predict")
SWITCHES = ("replay", "args", "throttle")
MOST_STRATEGIES = 16  # the library has the same limit
_MOST_TURNS = MOST_STRATEGIES**2  # an old adb takes only short commands
# Parts of `run`'s strategies that need the program itself to change.
_ONLY_IN_RUN = ("map", "pipeline")
_OWN_WAITS = ("blocking", "finish", "event")


@dataclass(frozen=True)
class Cures:
    """One strategy: a wait, and options."""

    name: str
    wait: str = "original"
    replay: bool = False
    flush: int = 0
    args: bool = False
    throttle: bool = False


def parse(text: str) -> Cures:
    """From `[wait][+option]...`. The name stays as it was typed, but for case and spaces."""
    parts = [part.strip() for part in text.lower().split("+")]
    name = "+".join(parts)
    wait, *options = parts if parts[0] in WAITS else ["original", *parts]
    flush = 0
    for option in options:
        if match := re.fullmatch(r"flush=([1-9][0-9]{0,8})", option):
            flush = int(match[1])
        elif option not in SWITCHES:
            raise UsageError(f"Strategy {name!r} {_what_is_wrong(option)}")
    if len({option.partition("=")[0] for option in options}) < len(options):
        raise UsageError(f"Strategy {name!r} has an option twice. Give each once.")
    return Cures(name, wait, flush=flush, **{switch: switch in options for switch in SWITCHES})


def parse_all(names: Sequence[str]) -> list[Cures]:
    if len(names) > MOST_STRATEGIES:
        raise UsageError(f"--strategy takes at most {MOST_STRATEGIES} names.")
    return [parse(name) for name in names]


def order_of_turns(count: int, seed: int) -> list[int]:
    """Places in a list of strategies. It is whole Latin squares, so the library can repeat it."""
    rounds = _MOST_TURNS // count**2 * count
    return [place for order in balanced_orders(count, rounds, seed) for place in order]


def _what_is_wrong(option: str) -> str:
    if option in WAITS:
        return "can have one wait, and it comes first, as in callback+replay."
    if option == "auto":
        return "cannot be combined with others. Give `--strategy auto` alone."
    if option in _OWN_WAITS:
        return f"has {option!r}, a wait of `run`. A traced program's own wait is called original."
    if option in _ONLY_IN_RUN:
        return (
            f"has {option!r}, which cannot be put into a program from outside. To try it, trace "
            "the program and give the result to `clprobe run --workload`."
        )
    return (
        f"has the unknown part {option!r}. A strategy is a wait ({', '.join(WAITS)}), options "
        f"({', '.join(SWITCHES)}, flush=N with N from 1 up), or both, as in callback+replay."
    )
