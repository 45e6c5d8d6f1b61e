"""The winner: the cheapest that is right, not too slow, and no more complex than needed."""

from clprobe.result import Case, Comparison, Result
from clprobe.strategies.strategy import ORIGINAL

# Rises in latency that keep a strategy from being recommended:
_SLOWER = 0.05  # when the interval is sure of it
_MUCH_SLOWER = 0.15  # even when it is not
# A large saving buys more: 80% less CPU is worth frames that are 20% slower.
_SLOWDOWN_PER_SAVING = 0.25
# Savings this close, as shares of the baseline's CPU, do not justify a more complex strategy.
_SAME_SAVING = 0.02
_SAME_NOISY_SAVING = 0.05  # if the larger one's interval reaches as far
# Nobody changes their program for a saving that is below both of these.
_LEAST_SAVED_MS = 1.0
_LEAST_SAVED_LOAD = 1.0  # percent of one core

Rival = tuple[Case, Comparison]


def best_saving(result: Result) -> Case | None:
    """The case to recommend, or if all that save CPU are too slow for that, the best of those."""
    if is_in_doubt(result) or result.compared_by == "load":  # a slower program has a lower load
        return None
    cheaper = [(case, versus) for case, versus in _rivals(result) if _saves(case, versus, result)]
    candidates = [(case, versus) for case, versus in cheaper if not is_slow(versus)] or cheaper
    if not candidates:
        return None
    least = min((versus for _, versus in candidates), key=lambda versus: versus.cpu_ratio)
    noise = min((least.high or 0) - least.cpu_ratio, _SAME_NOISY_SAVING)
    near = least.cpu_ratio + max(_SAME_SAVING, noise)
    alike = [(case, versus) for case, versus in candidates if versus.cpu_ratio <= near]
    return min(alike, key=lambda rival: (_changes(rival[0], result), rival[1].cpu_ratio))[0]


def is_in_doubt(result: Result) -> bool:
    """A wrong output in a trace is one cure's fault. In `run` it may be the driver's."""
    return result.command == "run" and any(c.output_verified is False for c in result.cases)


def is_out(case: Case) -> bool:
    return bool(case.failure) or case.output_verified is False


def is_worth_a_change(versus: Comparison, baseline: Case) -> bool:
    share, load = 1 - versus.cpu_ratio, baseline.load_at_rate or baseline.load.avg
    saved_ms, saved_load = share * baseline.cpu_ms.host_total, share * load.single_core_pct
    return saved_ms >= _LEAST_SAVED_MS or saved_load >= _LEAST_SAVED_LOAD


def _rivals(result: Result) -> list[Rival]:
    if not result.cases or result.cases[0].failure:
        return []
    return [(c, c.vs_baseline) for c in result.cases[1:] if c.vs_baseline and not is_out(c)]


def _saves(case: Case, versus: Comparison, result: Result) -> bool:
    if versus.verdict != "lower" or is_untouched(case):
        return False
    # `run` and `versus` are asked which is cheaper. `trace` is asked what to change.
    return result.command != "trace" or is_worth_a_change(versus, result.cases[0])


def is_untouched(case: Case) -> bool:
    """Cures that never acted cannot be the reason for a difference."""
    return not case.command and bool(case.cures) and not any(c.applied for c in case.cures.values())


def _changes(case: Case, result: Result) -> int:
    """How many things a user has to change to get from the baseline to this strategy."""
    if case.command:
        return 1
    return len(set(case.name.split("+")) - {ORIGINAL, *result.cases[0].name.split("+")})


def is_slow(versus: Comparison) -> bool:
    is_sure = versus.latency_low is not None and versus.latency_low > 1
    bought = _SLOWDOWN_PER_SAVING * (1 - versus.cpu_ratio)
    return versus.latency_ratio - 1 > max(_SLOWER if is_sure else _MUCH_SLOWER, bought)
