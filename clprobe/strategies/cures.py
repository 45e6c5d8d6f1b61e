"""The strategies of a traced program: which cures the library applies, and in what order."""

from collections.abc import Sequence

from clprobe.errors import UsageError
from clprobe.strategies.order import balanced_orders
from clprobe.strategies.strategy import (
    DRIVER_WAITS,
    ORIGINAL,
    SLEEPING_WAITS,
    Strategy,
    assemble,
    kind,
    split,
)

WAITS = (ORIGINAL, *SLEEPING_WAITS)
SWITCHES = ("replay", "args", "throttle")
MOST_STRATEGIES = 16  # the library has the same limit
_MOST_TURNS = MOST_STRATEGIES**2  # an old adb takes only short commands
# Parts of `run`'s strategies that need the program itself to change.
_ONLY_IN_RUN = ("map", "pipeline")


def parse(text: str) -> Strategy:
    """From `[wait][+option]...`. The name stays as it was typed, but for case and spaces."""
    parts = split(text)
    wait, *options = parts if parts[0] in WAITS else [ORIGINAL, *parts]
    return assemble("+".join(parts), wait, options, SWITCHES, _what_is_wrong)


def parse_all(names: Sequence[str]) -> list[Strategy]:
    if len(names) > MOST_STRATEGIES:
        raise UsageError(f"--strategy takes at most {MOST_STRATEGIES} names.")
    return [parse(name) for name in names]


def parts_of(name: str) -> list[str]:
    """The strategies that have one of this strategy's cures each."""
    return [part for part in split(name) if part != ORIGINAL]


def cures_in(name: str) -> list[str]:
    """Their names, without the number that flush=N has."""
    return [kind(part) for part in parts_of(name)]


def includes(name: str, other: str) -> bool:
    """Whether a strategy has all the cures of another."""
    return set(parts_of(name)) >= set(parts_of(other))


def order_of_turns(count: int, seed: int) -> list[int]:
    """Places in a list of strategies. It is whole Latin squares, so the library can repeat it."""
    rounds = _MOST_TURNS // count**2 * count
    return [place for order in balanced_orders(count, rounds, seed) for place in order]


def _what_is_wrong(option: str) -> str:
    if option in WAITS:
        return "can have one wait, and it comes first, as in callback+replay."
    if option == "auto":
        return "cannot be combined with others. Give `--strategy auto` alone."
    if option in DRIVER_WAITS:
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
