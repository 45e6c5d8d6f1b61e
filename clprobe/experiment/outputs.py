"""Proving that a strategy leaves a program's outputs as they are, in starts of its own.

If the program gives the same outputs twice, their digests are compared. If it does not, as with a
camera, the library compares replays with live launches on the program's own data, and each other
cure has to pass `doctor`'s check on this device.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clprobe.analysis.attribution import tallies
from clprobe.experiment.subject import Subject, cannot_restart, is_sound
from clprobe.formats.capture.outputs import Output, outputs_of
from clprobe.formats.records import TallyKind
from clprobe.record.starts import Start
from clprobe.record.timer import StopCondition
from clprobe.strategies.cures import cures_in
from clprobe.strategies.strategy import ORIGINAL
from clprobe.words import counted

_FRAMES = 40  # so that `replay` has learned the program, and then acted for a while
_UNKNOWN = "check/unknown/"

Stream = Sequence[Output]  # those of one queue, in order


class Proof(NamedTuple):
    verified: bool | None
    account: str  # a clause: what was compared and what came of it, or why nothing could be


class HarmError(Exception):
    """The program failed in a checked start."""

    def __init__(self, start: Start) -> None:
        self.start = start


class Match(NamedTuple):
    same: int  # outputs that were equal
    different: int


@dataclass
class Prover:
    subject: Subject
    check_on_device: Callable[[str], tuple[bool | None, str]]  # given a cure
    _references: list[list[Stream]] = field(default_factory=list)  # of starts with no cure
    _on_device: dict[str, Proof] = field(default_factory=dict)

    def prove(self, strategy: str) -> Proof:
        cures = cures_in(strategy)
        if self._references[1:] and not self._repeats() and "replay" not in cures:
            return self._by_parts(cures, None)
        start = self._start(strategy)
        if not is_sound(start):
            self._reference(len(self._references))  # is it the cure, or can it not start again?
            raise HarmError(start)
        live = _live_check(start)
        if live.verified is False:  # replay has then turned itself off, so digests prove nothing
            return live

        match = compare(self._reference(0), _streams(start))
        if match.different and self._repeats():
            outputs = counted(match.same + match.different, "output")
            return Proof(
                False,
                f"{match.different:,} of its {outputs} differ from those without a cure, which "
                "were the same in two starts",
            )
        if match.different or not match.same:
            return self._by_parts(cures, live)
        if idle := [c for c, counts in start.result.cases[0].cures.items() if not counts.applied]:
            return Proof(None, f"{idle[0]} never acted in the start that was to check it")
        return Proof(True, f"all {counted(match.same, 'output')} were the same as without a cure")

    def _by_parts(self, cures: Sequence[str], live: Proof | None) -> Proof:
        proofs = [live if cure == "replay" and live else self._device_check(cure) for cure in cures]
        for verified in False, None:
            if decisive := [each for each in proofs if each.verified is verified]:
                return decisive[0]
        why = "differ from start to start" if any(self._reference(0)) else "never reach the host"
        found = "; ".join(each.account for each in proofs)
        return Proof(True, f"the program's outputs {why}, but {found}")

    def _device_check(self, cure: str) -> Proof:
        if cure not in self._on_device:
            self.subject.tracer.progress(f"Checking {cure} on a network of clprobe's own", None)
            self._on_device[cure] = Proof(*self.check_on_device(cure))
        return self._on_device[cure]

    def _repeats(self) -> bool:
        match = compare(self._reference(0), self._reference(1))
        return bool(match.same) and not match.different

    def _reference(self, number: int) -> list[Stream]:
        while len(self._references) <= number:
            if not is_sound(start := self._start(ORIGINAL)):
                raise cannot_restart(start)
            self._references.append(_streams(start))
        return self._references[number]

    def _start(self, strategy: str) -> Start:
        settings = {"CLPROBE_OUTPUTS": "1", "CLPROBE_CHECK": "1"}
        enough = StopCondition(self.subject.longest_seconds, frames=_FRAMES)
        return self.subject.start([strategy], enough, "to check the outputs", settings)


def compare(first: Sequence[Stream], second: Sequence[Stream]) -> Match:
    """As far as both starts got. Threads may make their queues in any order."""

    def by_content(streams: Sequence[Stream]) -> list[Stream]:
        return sorted(streams, key=lambda stream: [each.digest or 0 for each in stream])

    matches = _paired(first, second), _paired(by_content(first), by_content(second))
    return min(matches, key=lambda match: (match.different > 0, -match.same))


def _paired(first: Sequence[Stream], second: Sequence[Stream]) -> Match:
    equal = [
        ours == theirs
        for streams in zip(first, second, strict=False)
        for ours, theirs in zip(*streams, strict=False)
        if ours.digest is not None and theirs.digest is not None
    ]
    return Match(equal.count(True), equal.count(False))


def _streams(start: Start) -> list[Stream]:
    queues = (sorted(outputs_of(capture).items()) for capture in start.captures)
    return [outputs for each in queues for _, outputs in each if outputs]


def _live_check(start: Start) -> Proof:
    """What the library found when it ran some recordings both live and replayed."""
    counts: Counter[str] = Counter()
    for capture in start.captures:
        totals = tallies.in_all(capture).by_name(TallyKind.COUNT)
        counts.update({name: round(figures[0]) for name, figures in totals.items()})
    if counts["check/different"]:
        return Proof(False, "a replay gave other results than the same launches did live")
    if reasons := [name.removeprefix(_UNKNOWN) for name in +counts if name.startswith(_UNKNOWN)]:
        return Proof(None, f"replays could not be compared with live launches, since {reasons[0]}")
    if not counts["check/same"]:
        return Proof(None, "replay never acted in the start that was to check it")
    replays = counted(counts["check/same"], "replay")
    return Proof(True, f"{replays} left the same bytes in memory as the same launches did live")
