"""What `--strategy auto` tries: each cure alone, and then the promising ones together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median

from clprobe.findings import verdict, winner
from clprobe.result import Case, CpuMs, Device
from clprobe.strategies.cures import WAITS, parse
from clprobe.strategies.strategy import ORIGINAL, SLEEPING_WAITS, kind, why_unavailable

# flush=10 is MNN's own habit on Adreno. flush=100 leaves most frames with no flush at all.
SINGLES = (*SLEEPING_WAITS, "replay", "flush=10", "flush=100", "args")
THROTTLE = "throttle"
LEARNING_FRAMES = 20  # in which `replay` has surely learned a program that repeats
_FINAL_WAITS = 2  # the cheapest may turn out too slow


def why_not(name: str, device: Device, baseline: Case | None) -> str | None:
    """Why this device or this program does not allow a cure, if that is known."""
    strategy = parse(name)
    if reason := why_unavailable(strategy, device, "native"):
        return reason
    if baseline and strategy.flush and not any(call.name == "clFlush" for call in baseline.calls):
        return "the program makes no clFlush call to drop"
    if baseline and strategy.args and not baseline.habits.get("unchanged-arguments"):
        return "the program sets no argument to the value that it has already"
    return None


def why_idle(case: Case) -> str | None:
    """The library's reason, if it could never apply any of the strategy's cures."""
    if case.frames < LEARNING_FRAMES or any(each.applied for each in case.cures.values()):
        return None
    return next((each.reason for each in case.cures.values() if each.reason), None)


def promising(baseline: Case, *others: Case) -> list[str]:
    """The single cures that may save enough to matter, the best first."""
    ranks = {}
    for case in others:
        if not (versus := case.vs_baseline):
            continue
        saved = _may_save_ms(baseline, case)
        # A few rounds may show only half of the truth.
        hoped = replace(versus, cpu_ratio=1 - 2 * saved / baseline.cpu_ms.host_total)
        if winner.is_worth_a_change(hoped, baseline):
            ranks[case.name] = winner.is_slow(versus), -saved
    return sorted(ranks, key=ranks.__getitem__)


def finalists(promising: Sequence[str]) -> list[str]:
    """From the cures that looked good alone. Both lists have the likeliest winner first.

    Options are tried on top of the best wait, because a spin fills whatever time they save.
    """
    waits = [name for name in promising if name in WAITS][:_FINAL_WAITS]
    options = _best_options(promising)
    everything = "+".join([*waits[:1], *options])
    pairs = ["+".join([*waits[:1], option]) for option in options]
    return list(dict.fromkeys(filter(None, [everything, *waits, *pairs])))


def throttled(winner: str | None) -> str:
    """`throttle` changes how the driver waits, so it takes the place of the winner's wait."""
    options = [part for part in (winner or ORIGINAL).split("+") if part not in WAITS]
    return "+".join([*options, THROTTLE])


def _best_options(promising: Sequence[str]) -> list[str]:
    by_kind: dict[str, str] = {}
    for name in promising:
        if name not in WAITS:
            by_kind.setdefault(kind(name), name)
    return sorted(by_kind.values(), key=SINGLES.index)


def _may_save_ms(baseline: Case, case: Case) -> float:
    saved = _saved_ms(baseline, case, lambda cpu: cpu.host_total)
    if case.name not in WAITS:  # a spin would hide what an option saves
        saved = max(saved, _saved_ms(baseline, case, lambda cpu: cpu.host_total - cpu.wait))
    if "replay" in verdict.idle_cures(case):  # it may still have been learning
        return max(saved, (baseline.cpu_ms.enqueue + baseline.cpu_ms.driver_threads) / 2)
    return 0 if winner.is_untouched(case) else saved


def _saved_ms(baseline: Case, case: Case, part: Callable[[CpuMs], float]) -> float:
    """In the typical round, so that one disturbed round does not decide."""
    before = {each.index: part(each.cpu_ms) for each in baseline.rounds}
    return median(before[r.index] - part(r.cpu_ms) for r in case.rounds if r.index in before)
