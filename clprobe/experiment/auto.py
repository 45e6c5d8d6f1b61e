"""`trace --strategy auto`: each cure alone, the best ones together, and the winner's outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from clprobe.doctor.tracing import vouch_for
from clprobe.errors import IncompleteError
from clprobe.experiment import candidates
from clprobe.experiment.blame import cure_in_force, harm_in
from clprobe.experiment.candidates import SINGLES, THROTTLE
from clprobe.experiment.outputs import HarmError, Prover
from clprobe.experiment.restarts import Restarts
from clprobe.experiment.standings import Standings, paired_rounds
from clprobe.experiment.subject import (
    SignalledError,
    Subject,
    cannot_restart,
    has_frames,
    is_sound,
    what_went_wrong,
)
from clprobe.findings import trust, winner
from clprobe.record.starts import NEVER_STEADY, Start, Tracer
from clprobe.record.supervisor import End
from clprobe.record.timer import StopCondition
from clprobe.result import Result, Skipped
from clprobe.strategies.cures import parse, parts_of
from clprobe.strategies.strategy import ORIGINAL
from clprobe.target.measuring import keeping


@dataclass(frozen=True)
class _Stage:
    """Restarts take long, so where they are needed a stage has fewer rounds and strategies."""

    restarted_rounds: int
    most_restarted: int | None = None


# At 20 frames a second a turn is 0.3 s, so that a stage takes about 15 s.
_ROUNDS = 5
_ALONE, _TOGETHER, _LISTED = _Stage(2), _Stage(4, most_restarted=2), _Stage(4)
_RESTARTED_SECONDS, _RESTARTED_FRAMES = 0.5, 8  # a restarted turn has at least both
_LONGEST_START_SECONDS = 120  # without --seconds; only a slow program comes near it


def search(
    tracer: Tracer,
    command: Sequence[str],
    seconds: float | None = None,
    rounds: int | None = None,
    among: Sequence[str] = (),
) -> Result:
    """`seconds` bounds the steady state of each start, and `rounds` is for each stage."""
    found = _Search(Subject(tracer, command, seconds or _LONGEST_START_SECONDS), rounds)
    try:
        with keeping(found.finished_part):
            if among:
                found.measure(among, _LISTED)
            else:
                found.measure(SINGLES, _ALONE)
                good_alone = candidates.promising(*found.result().cases)
                found.measure(candidates.finalists(good_alone), _TOGETHER)
                found.measure_throttled()
            found.check_outputs(among)
    except _NoFramesError as stop:
        return _without_frames(stop.start)
    return found.result()


class _NoFramesError(Exception):
    """The program as it is runs no loop, so that nothing can take turns."""

    def __init__(self, start: Start) -> None:
        self.start = start


class _Search:
    def __init__(self, subject: Subject, rounds: int | None) -> None:
        self._subject, self._asked_rounds = subject, rounds
        self._known = Standings()

    def measure(self, names: Sequence[str], stage: _Stage) -> None:
        """The strategies take turns within a start, where that is fair, or else by restarts."""
        known, first_round = self._known, self._known.rounds
        known.enter(names)

        def with_fewer_rounds_than(count: int) -> dict[str, int]:
            have = paired_rounds(known.cases(), first_round)
            return {n: have.get(n, 0) for n in known.allowed(names) if have.get(n, 0) < count}

        wanted = self._asked_rounds or _ROUNDS
        enough = self._asked_rounds or _ROUNDS - 1  # the last is not worth another start
        while lacking := with_fewer_rounds_than(enough):
            together = [name for name in lacking if not known.needs_own_start(name)]
            rounds = wanted - min((lacking[name] for name in together), default=0)
            if not together or not self._within_a_start(together, rounds):
                break
        rounds = self._asked_rounds or stage.restarted_rounds
        self._by_restarts([*with_fewer_rounds_than(rounds)][: stage.most_restarted], rounds)

    def measure_throttled(self) -> None:
        if reason := candidates.why_not(THROTTLE, self._known.starts[0].device, None):
            self._known.skipped[THROTTLE] = reason
        else:
            self.measure([candidates.throttled(self.result().recommended)], _TOGETHER)

    def check_outputs(self, also: Sequence[str]) -> None:
        """Those of the winner, and of whichever takes its place if it is wrong."""
        target, device = self._subject.tracer.target, self._known.starts[0].device
        prover = Prover(self._subject, lambda cure: vouch_for(cure, target, device))
        for name in also:
            self._check(prover, name)
        while (best := winner.best_saving(self.result())) and best.name not in self._known.proofs:
            self._check(prover, best.name)

    def finished_part(self) -> Result | None:
        has_baseline = any(case.name == ORIGINAL for case in self._known.cases())
        return self.result(complete=False) if has_baseline else None

    def result(self, complete: bool = True) -> Result:
        result, count = self._known.result(complete), self._subject.tracer.starts
        account = f"auto started the program {'once' if count == 1 else f'{count} times'}"
        account += ", and ended it when it had measured enough" * self._subject.ended_early
        notes = [*result.notes, f"{account}."]
        return replace(result, notes=notes, exit_code=self._subject.usual_code)

    def _within_a_start(self, names: Sequence[str], rounds: int) -> bool:
        """Returns whether that got any further: by a round, or by learning what is in the way."""
        known, subject, order = self._known, self._subject, [ORIGINAL, *names]
        try:
            start = subject.start(order, StopCondition(subject.longest_seconds, rounds))
        except SignalledError as stop:
            if has_frames(stop.start):
                known.add(stop.start.result)
            raise
        if not is_sound(start):
            had_pauses = subject.pauses
            self._learn_habits(start)
            if subject.pauses != had_pauses:
                return True
            if not is_sound(start := subject.excused(start)):
                return self._find_culprit(start, names)

        known.rule_out(start.result)
        known.note_after_effects(start.result, order)
        have = paired_rounds(start.result.cases)
        if is_whole := all(have.get(name) for name in known.allowed(order)):
            known.add(start.result)
        return is_whole or any(map(known.needs_own_start, names))

    def _learn_habits(self, failed: Start) -> None:
        is_first = not self._known.starts
        never_loops = failed.ending.why is End.NEVER_STEADY or trust.fell_back(failed.result)
        if is_first and never_loops and not cure_in_force(failed) and not harm_in(failed):
            raise _NoFramesError(failed)
        if not has_frames(alone := self._subject.learn_habits(failed)):
            raise _NoFramesError(alone) if is_first else cannot_restart(alone)

    def _find_culprit(self, failed: Start, names: Sequence[str]) -> bool:
        """The cause is a strategy under which the program also fails alone.

        It is likeliest to be the one in whose turn that happened, but harm can show late or early.
        """
        if failed.ending.why is End.BY_ITSELF and not failed.ending.code:
            return False  # it was only too short
        in_force = cure_in_force(failed)
        for suspect in sorted(names, key=lambda name: name != in_force):
            if not is_sound(alone := self._subject.control(suspect, failed)):
                self._known.reject(suspect, what_went_wrong(alone))
                return True
        self._known.notes.append(
            f"The program {what_went_wrong(failed)} while cures took turns in it, but under none "
            "of them alone. So each was measured in starts of its own. Test the winner well."
        )
        return False

    def _by_restarts(self, names: Sequence[str], rounds: int) -> None:
        if not names and self._known.starts:
            return
        period_ms = max((case.period_ms for case in self._known.cases()), default=0)

        def start(name: str) -> Start:
            nonlocal period_ms
            frames = candidates.LEARNING_FRAMES if parse(name).replay else _RESTARTED_FRAMES
            enough = StopCondition(max(_RESTARTED_SECONDS, frames * period_ms / 1000))
            one = self._subject.start([name], enough)
            if name != ORIGINAL:
                return one
            if not is_sound(one):
                self._learn_habits(one)
                if not is_sound(one := self._subject.start([name], enough)):
                    raise cannot_restart(one)
            period_ms = one.result.cases[0].period_ms
            return one

        restarts = Restarts([ORIGINAL, *names])
        restarts.take(rounds, start)
        result = restarts.result()
        for case in result.cases:
            if case.failure:
                self._known.reject(case.name, case.failure)
        self._known.add(result)

    def _check(self, prover: Prover, name: str) -> None:
        if name in self._known.proofs or not self._known.is_in_the_running(name):
            return
        try:
            self._known.proofs[name] = prover.prove(name)
        except HarmError as harm:
            self._known.reject(name, what_went_wrong(harm.start))
        if not self._known.is_in_the_running(name):
            for part in parts_of(name):  # to name the cure that is the cause
                self._check(prover, part)


def _without_frames(start: Start) -> Result:
    reason = "the program ran no loop of frames in which strategies could take turns"
    result = replace(start.result, skipped=[Skipped("auto", reason)])
    if start.ending.why is End.NEVER_STEADY:
        raise IncompleteError(NEVER_STEADY, result)
    return result
