"""`trace --strategy auto`: measuring every cure that is possible, then the best ones together."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median

from clprobe.analysis.attribution.cases import judge
from clprobe.analysis.comparison import merge_starts
from clprobe.errors import ClprobeError, IncompleteError
from clprobe.experiment import candidates
from clprobe.experiment.candidates import SINGLES, THROTTLE
from clprobe.experiment.restarts import Restarts, why_failed
from clprobe.findings import trust, verdict
from clprobe.record.starts import NEVER_STEADY, Start, Tracer
from clprobe.record.supervisor import End
from clprobe.record.timer import StopCondition
from clprobe.result import Case, CpuMs, Result, Skipped
from clprobe.strategies.cures import WAITS, parse
from clprobe.strategies.strategy import ORIGINAL
from clprobe.target.measuring import keeping


@dataclass(frozen=True)
class _Stage:
    """Restarts take long, so where they are needed a stage has fewer rounds and strategies."""

    restarted_rounds: int
    most_restarted: int


# At 20 frames a second a turn is 0.3 s, so that a stage takes about 15 s.
_ROUNDS = 5
_ALONE = _Stage(restarted_rounds=2, most_restarted=len(SINGLES))
_TOGETHER = _Stage(restarted_rounds=4, most_restarted=2)
_RESTARTED_SECONDS, _RESTARTED_FRAMES = 0.5, 8  # a restarted turn has at least both
_LONGEST_START_SECONDS = 120  # without --seconds; only a slow program comes near it


def search(tracer: Tracer, command: Sequence[str], seconds: float | None) -> Result:
    """`seconds` bounds the steady state of each start."""
    found = _Search(tracer, command, seconds or _LONGEST_START_SECONDS)
    try:
        with keeping(lambda: found.result(complete=False) if found.baseline() else None):
            found.measure(SINGLES, _ALONE)
            good_alone = promising(*found.result(complete=True).cases)
            found.measure(candidates.finalists(good_alone), _TOGETHER)
            found.measure_throttled()
    except _NoFrames as stop:
        return _without_frames(stop.start)
    return found.result(complete=True)


def promising(baseline: Case, *others: Case) -> list[str]:
    """The single cures that may save enough to matter, the best first."""
    ranks = {}
    for case in others:
        if not (versus := case.vs_baseline):
            continue
        saved = _may_save_ms(baseline, case)
        # A few rounds may show only half of the truth.
        hoped = replace(versus, cpu_ratio=1 - 2 * saved / baseline.cpu_ms.host_total)
        if verdict.is_worth_a_change(hoped, baseline):
            ranks[case.name] = verdict.is_slow(versus), -saved
    return sorted(ranks, key=ranks.__getitem__)


class _NoFrames(Exception):
    """The program as it is runs no loop, so that nothing can take turns."""

    def __init__(self, start: Start) -> None:
        self.start = start


class _Search:
    def __init__(self, tracer: Tracer, command: Sequence[str], seconds: float) -> None:
        self._tracer, self._command, self._seconds = tracer, command, seconds
        self._starts: list[Result] = []
        self._names = [ORIGINAL]
        self._skipped: dict[str, str] = {}
        self._notes: list[str] = []
        self._rounds = 0
        self._period_ms = 0.0
        self._usual_code = 0  # with which the program ends when nothing is changed
        self._ended_early = False

    def measure(self, names: Sequence[str], stage: _Stage) -> None:
        """The strategies take turns within a start, if the program allows, or else by restarts."""
        self._names += [name for name in names if name not in self._names]
        rounds = 0
        while rounds < _ROUNDS - 1 and (names := self._allowed(names)):  # one short will do
            if not (more := self._within_a_start(names, _ROUNDS - rounds)):
                break
            rounds += more
        if rounds < stage.restarted_rounds:
            names = self._allowed(names)[: stage.most_restarted]
            self._by_restarts(names, stage.restarted_rounds)

    def measure_throttled(self) -> None:
        if reason := candidates.why_not(THROTTLE, self._starts[0].device, None):
            self._skipped[THROTTLE] = reason
            return
        self._names.append(name := candidates.throttled(self.result(complete=True).recommended))
        self._by_restarts([name], _TOGETHER.restarted_rounds)

    def baseline(self) -> Case | None:
        return (
            next(iter(merge_starts.pool(self._starts, [ORIGINAL]).cases), None)
            if self._starts
            else None
        )

    def result(self, complete: bool) -> Result:
        measured = {case.name for start in self._starts for case in start.cases}
        why = "the program is too short to try so many" if complete else "the search was cut short"
        skipped = {name: why for name in self._names if name not in measured} | self._skipped
        pooled = merge_starts.pool(self._starts, self._allowed(self._names))
        return judge(
            replace(
                pooled,
                complete=complete and all(start.complete for start in self._starts),
                skipped=[Skipped(name, reason) for name, reason in skipped.items()],
                notes=[*pooled.notes, *self._notes, self._account()],
                exit_code=self._usual_code,
            )
        )

    def _within_a_start(self, names: Sequence[str], rounds: int) -> int:
        """Returns how many rounds they all had. With none, the start is not used."""
        began = time.monotonic()
        start = self._start([ORIGINAL, *names], StopCondition(self._seconds, rounds))
        if not self._starts and trust.fell_back(start.result):
            raise _NoFrames(start)
        if not self._is_sound(start):  # is that the program's own way, or a cure's fault?
            alone = self._start(
                [ORIGINAL], StopCondition(min(time.monotonic() - began, self._seconds))
            )
            if not _has_frames(alone) and self._starts:
                raise _cannot_restart(alone)
            if not _has_frames(alone):
                raise _NoFrames(alone)
            self._usual_code = alone.ending.code or self._usual_code
        if not self._is_sound(start):
            if start.ending.code:
                self._notes.append(
                    f"The program exited with code {start.ending.code} while cures took turns in "
                    "it, so each was then tried in short starts of its own. Test the winner well."
                )
            return 0
        self._rule_out(start.result)
        if count := _whole_rounds(start.result, [ORIGINAL, *self._allowed(names)]):
            self._add(start.result)
        return count

    def _by_restarts(self, names: Sequence[str], rounds: int) -> None:
        if not names and self._starts:
            return

        def start(name: str) -> Start:
            frames = candidates.LEARNING_FRAMES if parse(name).replay else _RESTARTED_FRAMES
            seconds = max(_RESTARTED_SECONDS, frames * self._period_ms / 1000)
            one = self._start([name], StopCondition(min(seconds, self._seconds)))
            if self._is_sound(one):  # however the program usually ends
                return Start(replace(one.result, complete=True), replace(one.ending, code=0))
            if name == ORIGINAL:
                raise _cannot_restart(one)
            return one

        restarts = Restarts([ORIGINAL, *names])
        restarts.take(rounds, start)
        result = restarts.result()
        self._skipped |= {
            c.name: f"with it, the program {c.failure}" for c in result.cases if c.failure
        }
        self._add(result)

    def _start(self, strategies: Sequence[str], enough: StopCondition) -> Start:
        self._tracer.progress(f"Start {self._tracer.starts + 1}: {', '.join(strategies)}", None)
        start = self._tracer.start(self._command, strategies, enough)
        if start.ending.why is End.SIGNALLED:
            if len(strategies) > 1 and _has_frames(start):
                self._add(start.result)
            raise KeyboardInterrupt
        if start.ending.why is End.NEVER_STEADY and self._tracer.starts == 1:
            raise _NoFrames(start)
        if _has_frames(start):
            self._period_ms = start.result.cases[0].period_ms
        self._ended_early |= start.ending.why is End.ENOUGH
        return start

    def _allowed(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self._skipped]

    def _is_sound(self, start: Start) -> bool:
        return _has_frames(start) and start.ending.code in (0, self._usual_code)

    def _add(self, result: Result) -> None:
        self._starts.append(merge_starts.after_rounds(result, self._rounds))
        self._rounds += len({each.index for case in result.cases for each in case.rounds})
        pooled = merge_starts.pool(self._starts, self._allowed(self._names))
        for case in pooled.cases:
            if reason := candidates.why_idle(case):
                self._skipped[case.name] = reason
        self._rule_out(pooled)

    def _rule_out(self, result: Result) -> None:
        baseline = next((case for case in result.cases if case.name == ORIGINAL), None)
        for name in self._names:
            if reason := candidates.why_not(name, result.device, baseline):
                self._skipped[name] = reason

    def _account(self) -> str:
        count = self._tracer.starts
        return (
            f"auto started the program {'once' if count == 1 else f'{count} times'}"
            + (", and ended it when it had measured enough" if self._ended_early else "")
            + ". It combined only the cures that looked good alone."
        )


def _has_frames(start: Start) -> bool:
    return any(case.frames for case in start.result.cases)


def _whole_rounds(result: Result, names: Sequence[str]) -> int:
    """The fewest rounds that any of these strategies shared with the baseline."""
    rounds = {case.name: {each.index for each in case.rounds} for case in result.cases}
    return min(len(rounds.get(name, set()) & rounds.get(ORIGINAL, set())) for name in names)


def _may_save_ms(baseline: Case, case: Case) -> float:
    saved = _saved_ms(baseline, case, lambda cpu: cpu.host_total)
    if case.name not in WAITS:  # a spin would hide what an option saves
        saved = max(saved, _saved_ms(baseline, case, lambda cpu: cpu.host_total - cpu.wait))
    if "replay" in verdict.idle_cures(case):  # it may still have been learning
        return max(saved, (baseline.cpu_ms.enqueue + baseline.cpu_ms.driver_threads) / 2)
    return 0 if verdict.is_untouched(case) else saved


def _saved_ms(baseline: Case, case: Case, part: Callable[[CpuMs], float]) -> float:
    """In the typical round, so that one disturbed round does not decide."""
    before = {each.index: part(each.cpu_ms) for each in baseline.rounds}
    return median(before[r.index] - part(r.cpu_ms) for r in case.rounds if r.index in before)


def _cannot_restart(start: Start) -> ClprobeError:
    return ClprobeError(
        f"Started again with no cure, the program {why_failed(start) or 'ran no frames'}. If it "
        "can be started only once, list the strategies in --strategy yourself."
    )


def _without_frames(start: Start) -> Result:
    reason = "the program ran no loop of frames in which strategies could take turns"
    result = replace(start.result, skipped=[Skipped("auto", reason)])
    if start.ending.why is End.NEVER_STEADY:
        raise IncompleteError(NEVER_STEADY, result)
    return result
