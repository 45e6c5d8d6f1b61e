"""A traced process's calls, kernels, habits and cures, in the steady state and in all.

A tally is a running total from the first call on. GROWTH records say how much each grew in short
stretches of time, and adding up those of the steady state leaves the start-up out.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.clocks import SAMPLE_DELAY
from clprobe.formats.capture.read import Capture, Records
from clprobe.formats.records import TallyKind
from clprobe.result import Call, Cure, Event, Obstacle
from clprobe.strategies.cures import WAITS

_EVENT_KINDS: dict[int, Literal["api", "kernel"]] = {
    TallyKind.CALL: "api",
    TallyKind.KERNEL: "kernel",
}


@dataclass(frozen=True)
class Tallied:
    """What each of a capture's tallies gained in some part of its time."""

    capture: Capture
    figures: Records  # a row for each tally: calls, CPU and wall time

    def by_name(self, kind: TallyKind) -> dict[str, Records]:
        sums: dict[str, Records] = defaultdict(lambda: np.zeros(3))
        for place in np.flatnonzero((self.capture.tallies["kind"] == kind) & self.figures.any(1)):
            sums[self.capture.tally_names[place]] += self.figures[place]
        return dict(sums)

    @property
    def launches(self) -> float:
        return float(self.figures[self.capture.tallies["kind"] == TallyKind.KERNEL, 0].sum())

    def scaled(self, factor: float) -> "Tallied":
        return Tallied(self.capture, self.figures * factor)


def in_all(capture: Capture) -> Tallied:
    columns = [capture.tallies[name] for name in ("calls", "cpu", "wall")]
    return Tallied(capture, np.column_stack(columns).astype(float))


def between(capture: Capture, start: int, end: int, variant: int | None = None) -> Tallied:
    """What was recorded wholly between two times, under one strategy or under any."""
    rows = capture.growth[capture.growth["tally"] < len(capture.tallies)]
    if variant is not None:
        rows = rows[rows["variant"] == variant]
    return _sum(capture, rows[(start <= rows["start"]) & (rows["end"] <= end + SAMPLE_DELAY)])


def in_frames(capture: Capture, start: int, end: int, variant: int | None, frames: int) -> Tallied:
    """As `between`. Frames so brief that no record is theirs alone get what came once in each."""
    if (totals := between(capture, start, end, variant)).launches:
        return totals
    rows = capture.growth[(start < capture.growth["end"]) & (capture.growth["start"] < end)]
    rows = rows if variant is None else rows[rows["variant"] == variant]
    totals = _sum(capture, rows[rows["tally"] < len(capture.tallies)])
    totals.figures[totals.figures[:, 0] < frames] = 0
    return totals


def _sum(capture: Capture, rows: Records) -> Tallied:
    count = len(capture.tallies)
    columns = [np.bincount(rows["tally"], rows[name], count) for name in ("calls", "cpu", "wall")]
    return Tallied(capture, np.column_stack(columns).astype(float))


def _added(all_totals: Iterable[Tallied], kind: TallyKind) -> dict[str, Records]:
    sums: dict[str, Records] = {}
    for totals in all_totals:
        for name, figures in totals.by_name(kind).items():
            sums[name] = sums.get(name, 0) + figures
    return sums


def calls(all_totals: list[Tallied]) -> list[Call]:
    waits = _added(all_totals, TallyKind.WAIT)
    rows = [
        Call(name, float(figures[0]), *(np.r_[figures[1:], waited[1:]] / MS).tolist())
        for name, figures in _added(all_totals, TallyKind.CALL).items()
        for waited in [waits.get(name, np.zeros(3))]
    ]
    return sorted(rows, key=lambda row: -row.cpu_ms)


def habits(all_totals: list[Tallied]) -> dict[str, float]:
    counts = _added(all_totals, TallyKind.COUNT)
    found = {name: float(figures[0]) for name, figures in counts.items() if "/" not in name}
    for name, (occasions, total, _) in _added(all_totals, TallyKind.SUM).items():
        if name.endswith("-cpu"):
            found[f"{name}-ms"] = float(total / MS)
        else:
            found[name], found[name.removesuffix("-bytes") + "s"] = float(total), float(occasions)
    return found


def obstacles(all_totals: list[Tallied], prefix: str) -> list[Obstacle]:
    """The kernels behind the counts whose names start so, the commonest first."""
    found = []
    for name, figures in _added(all_totals, TallyKind.OBSTACLE).items():
        if named := re.fullmatch(f"{re.escape(prefix)}(.*)\n(.*)\n(?:-1|([0-9]+))", name):
            reason, kernel, argument = named.groups()
            found.append(
                Obstacle(reason, kernel, int(argument) if argument else None, round(figures[0]))
            )
    return sorted(found, key=lambda each: -each.count)


def cures(all_totals: list[Tallied], strategy: str) -> dict[str, Cure]:
    """One for each cure that the strategy names, even if it never had the chance to act."""
    counts = {name: round(each[0]) for name, each in _added(all_totals, TallyKind.COUNT).items()}

    def cure(word: str) -> Cure:
        family = "wait" if word in WAITS else word
        prefix = f"{family}/declined/"
        reasons = Counter({n[len(prefix) :]: c for n, c in counts.items() if n.startswith(prefix)})
        return Cure(
            applied=counts.get(f"{family}/applied", 0),
            declined=reasons.total(),
            reason=max(reasons, key=reasons.__getitem__, default=None),
            obstacles=obstacles(all_totals, prefix),
        )

    words = re.findall("[a-z]+", strategy.lower())
    return {word: cure(word) for word in words if word != "original"}


def events(totals: Tallied, origin: int) -> list[Event]:
    """A tally's shortest and longest call are known only for the whole run, so they are bounds."""
    rows = zip(
        totals.capture.tally_names,
        totals.capture.tallies[["tid", "kind", "min", "max", "first_end"]].tolist(),
        totals.figures.tolist(),
        strict=True,
    )
    return [
        Event(
            _EVENT_KINDS[kind], name, tid, round(count),
            cpu / MS, wall / MS, least / MS, min(most, wall) / MS, (first_end - origin) / MS,
        )
        for name, (tid, kind, least, most, first_end), (count, cpu, wall) in rows
        if count > 0 and kind in _EVENT_KINDS
    ]  # fmt: skip


def kernel_names(capture: Capture) -> dict[int, str]:
    """By the key that launches are recorded with."""
    pairs = zip(capture.tallies[["kind", "key"]].tolist(), capture.tally_names, strict=True)
    return {key: name for (kind, key), name in pairs if kind == TallyKind.KERNEL}
