"""What a strategy's turn leaves behind: a driver's thread that it woke, and that stays busy.

Taking turns is fair only if no turn leaves anything behind, so every comparison tests that. Its
first turn has no cure, and shows what each thread costs by itself. A later turn without a cure, in
which a thread costs several times as much, is paying for whichever strategy woke that thread.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from clprobe.analysis.attribution.usage import WINDOW, per_window, thread_facts
from clprobe.analysis.clocks import Floats, in_windows, thread_curves
from clprobe.analysis.frames.steady import Steady
from clprobe.analysis.frames.work import Mask, finishes
from clprobe.findings.trust import PAID_FOR_ANOTHER
from clprobe.formats.capture.devices import described_devices
from clprobe.formats.capture.read import Capture, Records
from clprobe.formats.capture.runtimes import computing_threads
from clprobe.result import AfterEffect, Result

REST = -1  # the round of a turn that has no cure, and is only there to show after-effects
# A thread is woken when its load has risen by both of these:
_TIMES_USUAL = 3  # a move to a phone's little core may treble it
_LEAST_LOAD = 0.03
_SPIN = 0.5  # or by this much of a core, whatever it was before
_LEAST_CPU = 3_000_000  # nanoseconds that a turn must have paid, for an after-effect to be real
_CHANCES = 2  # a strategy that left a thread alone in so many turns did not wake it in the next


@dataclass(frozen=True)
class Lingering:
    """One thread that stayed busy. Places and masks are of the turns, in the order of time."""

    tid: int
    woken: Mask
    onset: int  # the turn that woke it
    load: float  # that it added, as a share of a core
    lasted: int | None  # nanoseconds until it was quiet again, if it ever was

    def as_effect(self, strategy: str, capture: Capture) -> AfterEffect:
        name = thread_facts(capture, "name").get(self.tid) or str(self.tid)
        lasted_ms = None if self.lasted is None else self.lasted / 1e6
        return AfterEffect(strategy, name, 100 * self.load, lasted_ms)


def find_lingering(
    turns: Records,
    is_plain: Mask,
    work: Floats,
    cpu: Mapping[int, Floats],
    names: Mapping[int, str],
) -> Iterator[Lingering]:
    """`is_plain` marks the turns without a cure, of which the first must be one.

    `work` is how much each turn gave the driver to do, and `cpu` what each of its threads spent.
    Threads with one name are taken for a pool.
    """
    lengths = np.maximum(turns["end"] - turns["start"], 1)
    # A driver's thread may work by the second or by the launch.
    least, most = np.sort([lengths / lengths[0], work / max(work[0], 1)], axis=0)
    for tid, spent in cpu.items():
        usual = spent[0] * most
        more = spent - usual
        woken = more > np.minimum(_TIMES_USUAL * usual + _LEAST_LOAD * lengths, _SPIN * lengths)
        # In a pool, one thread's rise may be another's fall.
        pool = [cpu[each] for each in cpu if each != tid and names.get(each) == names.get(tid)]
        fall = sum(each[0] * least - each for each in pool)
        pays = is_plain & woken & (more > _LEAST_CPU) & (more > 2 * fall)
        if not pays.any():
            continue
        first, stop = _streak(woken, int(np.argmax(pays)))
        onset = first - int(turns["round"][first] == REST)
        if is_plain[onset]:  # it woke under no cure, so that is the program's own doing
            continue
        latest = np.flatnonzero(turns["variant"][:stop] == turns["variant"][onset])[-1]
        lasted = int(turns["end"][stop - 1] - turns["end"][latest]) if stop < len(turns) else None
        yield Lingering(tid, woken, onset, float((more / lengths)[first:stop].max()), lasted)


def _streak(mask: Mask, place: int) -> tuple[int, int]:
    """The bounds of the unbroken row of trues that holds this place."""
    gaps = np.r_[-1, np.flatnonzero(~mask), len(mask)]
    after = np.searchsorted(gaps, place)
    return int(gaps[after - 1]) + 1, int(gaps[after])


def spent_in_turns(capture: Capture, turns: Records, tids: Collection[int]) -> dict[int, Floats]:
    curves = thread_curves(capture, capture.spans[:0])
    return {tid: in_windows(curve, turns) for tid, curve in curves if tid in tids}


@dataclass(frozen=True)
class Traced:
    """The after-effects in one traced process. The masks are of its turns, in the order of time."""

    effects: list[AfterEffect]
    is_quiet: Mask  # no lingering thread was busy
    is_fair: Mask  # or only those that the turn's own strategy wakes


def after_effects_in(capture: Capture, steady: Steady) -> Traced:
    names, turns = capture.values("variant"), _whole_turns(capture, steady)
    found = Traced([], *np.ones((2, len(capture.turns)), bool))
    if len(turns) < 2:
        return found
    variants, batches = turns["variant"], steady.loops.work.batches
    is_plain = variants == variants[0]
    launches = per_window(turns, finishes(batches), batches["kernels"])
    cpu = spent_in_turns(capture, turns, _driver_threads(capture))

    for each in find_lingering(turns, is_plain, launches, cpu, thread_facts(capture, "name")):
        earlier = (variants == variants[each.onset]) & (turns["start"] >= steady.start)
        if np.count_nonzero((earlier & ~each.woken)[: each.onset]) >= _CHANCES:
            continue
        # A strategy that finds the thread quiet, and leaves it busy, has that as its own cost.
        wakes = ~is_plain & ~np.roll(each.woken, 1) & each.woken & np.roll(each.woken, -1)
        owners = np.unique(np.r_[variants[wakes], variants[each.onset]])
        found.effects.extend(each.as_effect(names[owner], capture) for owner in owners)
        found.is_quiet[: len(turns)] &= ~each.woken
        found.is_fair[: len(turns)] &= ~each.woken | np.isin(variants, owners)
    return found


def with_after_effects(result: Result, capture: Capture, steady: Steady) -> Result:
    """Says what was found, and which strategies lack a figure for that reason."""
    found = after_effects_in(capture, steady)
    if not found.effects:
        return result
    names, variants = capture.values("variant"), np.sort(capture.turns, order="start")["variant"]
    paid = {name for place, name in enumerate(names) if place in variants[~found.is_fair]}
    return replace(
        result,
        after_effects=[*result.after_effects, *found.effects],
        skipped=[
            replace(each, reason=PAID_FOR_ANOTHER) if each.name in paid else each
            for each in result.skipped
        ],
    )


def _whole_turns(capture: Capture, steady: Steady) -> Records:
    """Up to the end of the steady state. The first holds the start-up, so its later half counts."""
    begun = np.sort(capture.turns[capture.turns["start"] < steady.end], order="start")
    turns = np.zeros(len(begun), WINDOW)
    for field in "start", "variant", "round":
        turns[field] = begun[field]
    if len(turns) > 1:
        turns["end"] = np.r_[turns["start"][1:], steady.end]
        times = np.sort(finishes(steady.loops.work.batches))
        if len(opening := times[times < turns["end"][0]]):
            turns["start"][0] = opening[(len(opening) - 1) // 2]
    return turns


def _driver_threads(capture: Capture) -> set[int]:
    """Without those on which a CPU's runtime runs the kernels."""
    origins, names = thread_facts(capture, "origin"), thread_facts(capture, "name")
    devices = described_devices(capture, None)
    return set(origins) - (computing_threads(devices[0], origins, names) if devices else set())
