"""Choosing one frame for programs that were measured apart.

Each result has guessed its own frame: the first of its loops. Figures a frame can be compared
only if those guesses mean the same.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from clprobe.analysis.attribution.inferences import OTHER
from clprobe.analysis.comparison.background import asleep_ms
from clprobe.result import Loop, Result

_SAME_RATE = 0.05
_MINOR = 0.01  # of the launches; a loop with fewer does not change what a frame means
_RESTING = 0.1  # of the time; a program that sleeps for more of it is paced by a clock


@dataclass(frozen=True)
class Choice:
    by: Literal["frame", "load"] = "frame"
    loop: str | None = None  # that all have as their frame, where that is not each one's guess
    kernel: str | None = None  # with which --frame chooses that loop, if any does
    notes: list[str] = field(default_factory=list)

    @property
    def has_loop(self) -> bool:
        """Whether there is a common frame, even one that no kernel of its own can name."""
        return self.by == "frame" or self.loop is not None


@dataclass(frozen=True)
class _Program:
    """The loops of one command, over all of its starts."""

    guesses: set[str]
    loops: dict[str, list[Loop]]
    starts: int
    rests: bool

    def rate(self, name: str) -> float:
        return sum(loop.per_second for loop in self.loops[name]) / self.starts

    def share(self, name: str) -> float:
        """Of the launches."""
        launches = {each: self.rate(each) * rows[0].kernels for each, rows in self.loops.items()}
        return launches[name] / (sum(launches.values()) or 1)

    def mix(self, frame: str) -> list[float]:
        """How often each other loop runs in a frame."""
        others = [name for name in self.loops if name != frame and self.share(name) >= _MINOR]
        return sorted(self.rate(name) / self.rate(frame) for name in others)


def choose(starts: Mapping[str, Sequence[Result]]) -> Choice:
    """`starts` has the results of each command's starts, by the command's name."""
    results = [each for own in starts.values() for each in own]
    named = {each.conditions.frame for each in results}
    if not results or not all(map(loops_of, results)) or (len(named) == 1 and all(named)):
        return Choice()
    programs = [_program(own) for own in starts.values() if own]
    shared = [name for name in loops_of(results[0]) if all(name in loops_of(r) for r in results)]
    guesses = set[str]().union(*(each.guesses for each in programs))
    # Programs with no loop in common run different models, and each may well have the same frame.
    is_settled = len(guesses) == 1 or not guesses & set(shared)
    if is_settled and all(len(p.guesses) == 1 for p in programs) and _mean_the_same(programs):
        return Choice()

    frame = _common(programs, shared, guesses)
    if guesses == {frame}:
        return Choice()
    if frame and (kernel := programs[0].loops[frame][0].first_kernel):
        note = (
            f"The programs have several loops. For all of them, a frame is taken to begin with "
            f"the kernel {kernel}. Name another with --frame KERNEL."
        )
        return Choice("frame", frame, kernel, [note])
    return Choice("load", frame, notes=[_no_common_frame(programs[0], shared)])


def loops_of(result: Result) -> dict[str, Loop]:
    """The frame's first. Loops that are named after the same kernels are told apart by length."""
    recurring = (row for row in result.loops if row.name != OTHER and row.per_second > 0)
    rows = [(row.name.partition(" (")[0], row) for row in recurring]
    names = [name for name, _ in rows]
    return {f"{n} ({row.kernels})" if names.count(n) > 1 else n: row for n, row in rows}


def _program(results: Sequence[Result]) -> _Program:
    loops = defaultdict(list)
    for result in results:
        for name, loop in loops_of(result).items():
            loops[name].append(loop)
    guesses = {next(iter(loops_of(each))) for each in results}
    cases = (case for each in results for case in each.cases[:1])
    rests = all(asleep_ms(case) > _RESTING * case.period_ms for case in cases)
    return _Program(guesses, loops, len(results), rests)


def _mean_the_same(programs: Sequence[_Program]) -> bool:
    """Whether the guessed frames come equally often, or else hold the same mix of other loops."""
    frames = [next(iter(each.guesses)) for each in programs]
    if _are_equal([each.rate(frame) for each, frame in zip(programs, frames, strict=True)]):
        return True
    mixes = [each.mix(frame) for each, frame in zip(programs, frames, strict=True)]
    return len(set(map(len, mixes))) == 1 and all(map(_are_equal, zip(*mixes, strict=True)))


def _common(programs: Sequence[_Program], shared: Sequence[str], guesses: set[str]) -> str | None:
    """The loop that one clock paces in all of them, or that was seen to call for the others."""
    if all(each.rests for each in programs):
        for name in shared:
            if _are_equal([each.rate(name) for each in programs]):
                return name
    # The most frequent loop is only the default. A rarer one is guessed on evidence.
    callers = [
        name
        for name in shared
        if name in guesses
        if any(name in p.guesses and p.rate(name) < max(map(p.rate, p.loops)) for p in programs)
    ]
    return min(callers, key=programs[0].rate, default=None)


def _are_equal(rates: Sequence[float]) -> bool:
    return math.isclose(min(rates), max(rates), rel_tol=_SAME_RATE)


def _no_common_frame(program: _Program, shared: Sequence[str]) -> str:
    kernels = [kernel for name in shared if (kernel := program.loops[name][0].first_kernel)]
    example = f", as in {' or '.join(f'--frame {each}' for each in kernels[:3])}" * bool(kernels)
    return (
        "A frame does not mean the same work in these programs, so only their load is compared. "
        f"To compare them by the frame, name the kernel that begins each one with --frame{example}."
    )
