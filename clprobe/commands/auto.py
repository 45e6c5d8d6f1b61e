"""`trace --strategy auto`: measuring every cure that is possible, then the best ones together."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median

from clprobe.analysis import pool, trust, verdict
from clprobe.analysis.cases import judge
from clprobe.commands.restarts import Turns, why_failed
from clprobe.commands.starts import NEVER_STEADY, Start, Tracer
from clprobe.engine.timer import Enough
from clprobe.engine.tracer import End
from clprobe.errors import ClprobeError, IncompleteError, Interrupted
from clprobe.plan import candidates
from clprobe.plan.candidates import BASELINE, SINGLES, THROTTLE
from clprobe.plan.cures import WAITS
from clprobe.result import Case, CpuMs, Result, Skipped


@dataclass(frozen=True)
class _Stage:
    rounds: int  # the aim, for each strategy
    least_rounds: int  # a program that soon ends is restarted for these, whatever the time


# At 20 frames a second a turn is 0.3 s, so that each of the three stages takes about 15 s.
_ALONE = _Stage(rounds=5, least_rounds=1)
_TOGETHER = _Stage(rounds=6, least_rounds=4)
_THROTTLED_ROUNDS, _THROTTLED_SECONDS = 4, 1.0
_STAGE_SECONDS = 12  # after this, no start is made beyond the least rounds
_MOST_STARTS = 12  # in one stage
_LONGEST_START_SECONDS = 120  # without --seconds; only a slow program comes near it


def search(tracer: Tracer, command: Sequence[str], seconds: float | None) -> Result:
    """`seconds` bounds the steady state of each start."""
    found = _Search(tracer, command, seconds or _LONGEST_START_SECONDS)
    try:
        found.measure(SINGLES, _ALONE)
        found.measure(candidates.finalists(found.promising()), _TOGETHER)
        found.measure_throttled()
    except _NoFrames as stop:
        return _without_frames(stop.start)
    except KeyboardInterrupt as stop:
        if not found.baseline():
            raise
        raise Interrupted(found.result(complete=False)) from stop
    except ClprobeError as error:
        if not found.baseline():
            raise
        raise IncompleteError(str(error), found.result(complete=False)) from error
    return found.result(complete=True)


class _NoFrames(Exception):
    """The program as it is runs no loop, so that nothing can take turns."""

    def __init__(self, start: Start) -> None:
        self.start = start


class _Search:
    def __init__(self, tracer: Tracer, command: Sequence[str], seconds: float) -> None:
        self._tracer, self._command, self._seconds = tracer, command, seconds
        self._starts: list[Result] = []
        self._names = [BASELINE]
        self._skipped: dict[str, str] = {}
        self._rounds = 0
        self._at_once = len(SINGLES)  # strategies in one start, beside the baseline
        self._usual_code = 0  # with which the program ends when nothing is changed
        self._ended_early = False

    def measure(self, names: Sequence[str], stage: _Stage) -> None:
        """Starts the program as often as it takes for each strategy to get its rounds."""
        self._names += [name for name in names if name not in self._names]
        before = {name: self._paired(name) for name in names}
        deadline = time.monotonic() + _STAGE_SECONDS
        for _ in range(_MOST_STARTS):
            aim = stage.rounds if time.monotonic() < deadline else stage.least_rounds
            got = {n: self._paired(n) - before[n] for n in names if n not in self._skipped}
            lacking = sorted((name for name in got if got[name] < aim), key=got.__getitem__)
            if not lacking or not self._at_once:
                return
            self._try(lacking[: self._at_once], stage.rounds - got[lacking[0]])

    def measure_throttled(self) -> None:
        if not self.baseline():
            raise _NoFrames(self._start([BASELINE], Enough(self._seconds)))
        if reason := candidates.why_not(THROTTLE, self._starts[0].device, None, None):
            self._skipped[THROTTLE] = reason
            return
        name = candidates.throttled(self.result(complete=True).recommended)
        enough = Enough(max(_THROTTLED_SECONDS, self._turn_seconds()))

        def start(strategy: str) -> Start:
            one = self._start([strategy], enough)
            usual = one.ending.code == self._usual_code
            return replace(one, ending=replace(one.ending, code=0)) if usual else one

        turns = Turns([BASELINE, name])
        turns.take(_THROTTLED_ROUNDS, start)
        self._names.append(name)
        if turns.failures:
            self._skipped[name] = f"the program {next(iter(turns.failures.values()))}"
        else:
            self._add(turns.result())

    def promising(self) -> list[str]:
        """The single cures that may save enough to matter, the best first."""
        if not (baseline := self.baseline()):
            return []
        ranks = {}
        for case in self.result(complete=True).cases[1:]:
            if versus := case.vs_baseline:
                saved = _saved_ms(baseline, case, lambda cpu: cpu.host_total)
                if case.name not in WAITS:  # a spin would hide what an option saves
                    outside_waits = _saved_ms(baseline, case, lambda c: c.host_total - c.wait)
                    saved = max(saved, outside_waits)
                # A few rounds may show only half of the truth.
                hoped = replace(versus, cpu_ratio=1 - 2 * saved / baseline.cpu_ms.host_total)
                if verdict.is_worth_a_change(hoped, baseline):
                    ranks[case.name] = verdict.is_slow(versus), -saved
        return sorted(ranks, key=ranks.__getitem__)

    def baseline(self) -> Case | None:
        return self._case(BASELINE)

    def result(self, complete: bool) -> Result:
        brief = "the program ends too soon" if complete else "the search was cut short"
        unmeasured = {
            n: f"{brief} for it to get a turn" for n in self._names[1:] if not self._paired(n)
        }
        skipped = unmeasured | self._skipped
        # The first start's tables describe the program, so it must hold the baseline.
        starts = sorted(self._starts, key=lambda each: each.cases[0].name != BASELINE)
        pooled = pool.pool(starts, [name for name in self._names if name not in skipped])
        return judge(
            replace(
                pooled,
                complete=complete and all(each.complete for each in starts),
                skipped=[Skipped(name, reason) for name, reason in skipped.items()],
                notes=[*pooled.notes, self._account()],
                exit_code=self._usual_code,
            )
        )

    def _try(self, names: Sequence[str], rounds: int) -> None:
        began = time.monotonic()
        start = self._start([BASELINE, *names], Enough(self._seconds, rounds))
        if not self._starts and trust.fell_back(start.result):
            raise _NoFrames(start)
        if not self._is_sound(start):
            alone = self._start([BASELINE], Enough(min(time.monotonic() - began, self._seconds)))
            if not _has_frames(alone):
                raise _NoFrames(alone)
            self._usual_code = alone.ending.code or self._usual_code
        if self._is_sound(start):
            self._add(start.result)
            # Two rounds should fit into a start, since its first turn goes to warming up.
            turns = sum(len(case.rounds) for case in start.result.cases)
            self._at_once = min(self._at_once, max(turns // 2 - 1, 1)) if turns > 1 else 0
        elif len(names) > 1:
            self._at_once = 1  # to find which of them the program cannot bear
        else:
            self._skipped[names[0]] = f"with it, the program {why_failed(start) or 'ran no frames'}"

    def _start(self, strategies: Sequence[str], enough: Enough) -> Start:
        self._tracer.progress(f"Start {self._tracer.starts + 1}: {', '.join(strategies)}", None)
        start = self._tracer.start(self._command, strategies, enough)
        if start.ending.why is End.SIGNALLED:
            if len(strategies) > 1 and _has_frames(start):
                self._add(start.result)
            raise KeyboardInterrupt
        if start.ending.why is End.NEVER_STEADY and not self._starts:
            raise _NoFrames(start)
        self._ended_early |= start.ending.why is End.ENOUGH
        return start

    def _is_sound(self, start: Start) -> bool:
        return _has_frames(start) and start.ending.code in (0, self._usual_code)

    def _add(self, result: Result) -> None:
        self._starts.append(pool.after_rounds(result, self._rounds))
        self._rounds += len({each.index for case in result.cases for each in case.rounds})
        baseline = self.baseline()
        for name in self._names[1:]:
            if reason := candidates.why_not(name, result.device, baseline, self._case(name)):
                self._skipped[name] = reason

    def _case(self, name: str) -> Case | None:
        cases = pool.pool(self._starts, [name]).cases if self._starts else []
        return cases[0] if cases else None

    def _paired(self, name: str) -> int:
        """The rounds in which both this strategy and the baseline had a turn."""

        def rounds(wanted: str) -> set[int]:
            cases = (case for each in self._starts for case in each.cases if case.name == wanted)
            return {each.index for case in cases for each in case.rounds}

        return len(rounds(name) & rounds(BASELINE))

    def _turn_seconds(self) -> float:
        """Long enough for several frames of a slow program."""
        baseline = self.baseline()
        return min(6 * baseline.period_ms / 1000 if baseline else 0, self._seconds)

    def _account(self) -> str:
        count = self._tracer.starts
        return (
            f"auto started the program {'once' if count == 1 else f'{count} times'}"
            + (", and ended it when it had measured enough" if self._ended_early else "")
            + ". It combined only the cures that looked good alone."
        )


def _has_frames(start: Start) -> bool:
    return any(case.frames for case in start.result.cases)


def _saved_ms(baseline: Case, case: Case, part: Callable[[CpuMs], float]) -> float:
    """In the typical round, so that one disturbed round does not decide."""
    before = {each.index: part(each.cpu_ms) for each in baseline.rounds}
    return median(before[r.index] - part(r.cpu_ms) for r in case.rounds if r.index in before)


def _without_frames(start: Start) -> Result:
    reason = "the program ran no loop of frames in which strategies could take turns"
    result = replace(start.result, skipped=[Skipped("auto", reason)])
    if start.ending.why is End.NEVER_STEADY:
        raise IncompleteError(NEVER_STEADY, result)
    return result
