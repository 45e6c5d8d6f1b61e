"""A stand-in for the tracer. It makes each start's capture on invented time, and analyses that."""

import itertools
import math
import struct
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

import clprobe
from clprobe.analysis.attribution.after_effects import REST
from clprobe.analysis.of_trace import analyse_trace
from clprobe.formats import records
from clprobe.formats.capture import write
from clprobe.formats.capture.inside import InsideKind
from clprobe.formats.capture.read import read
from clprobe.formats.records import Kind, TallyKind
from clprobe.record.starts import Start
from clprobe.record.supervisor import End, Ending
from clprobe.result import Device, Workload
from clprobe.strategies.cures import WAITS, cures_in, order_of_turns
from clprobe.strategies.extensions import COMMAND_BUFFERS
from tests.invented import captures
from tests.invented.captures import MS, Batch, Rest, Work

LINGERING = 98  # the id of that thread
FOR_EVER = 1e9
_LONGEST_REST = 2000 * MS


@dataclass(frozen=True)
class Habits:
    """What a program and its driver do. The dicts' keys are cures."""

    frame: tuple = (Batch("abcdefgh"),)
    period_ms: float = 0  # 0: unpaced
    frames: float = math.inf
    background: float = 0  # a helper thread's share of a core
    launch_ms: float = 0.5  # of CPU
    factors: dict = field(default_factory=dict)  # by which a cure changes that
    lingers_ms: dict = field(default_factory=dict)  # a thread spins for so long after its frames
    # From the cure's fourth frame on: crash, hang, wrong, or wrong-together with any other cure.
    faults: dict = field(default_factory=dict)
    is_live: bool = False  # its inputs never repeat
    pauses: bool = False  # for so long, at its 20th frame, that it looks like a hang
    exit_code: int = 0
    extensions: tuple = (COMMAND_BUFFERS,)

    def launch_ms_under(self, strategy):
        return self.launch_ms * math.prod(self.factors.get(c, 1) for c in cures_in(strategy))


class Simulated(captures.Program):
    """One start, whose turns and rests come as the library's do."""

    def __init__(self, habits, strategies, is_enough, number=0, settings=()):
        self.habits, self.frames, self.fault = habits, 0, None
        self._is_enough, self._number, self._settings = is_enough, number, settings
        self._order = enumerate(itertools.cycle(order_of_turns(len(strategies), number)))
        self._spins_until, self._rest_start, self._acted = 0, None, Counter()
        self.round, self._is_over, self._has_given_up = 0, False, False
        launch_ms = {name: habits.launch_ms_under(name) for name in strategies}
        actors = [self._loop(), *([self._helper()] if habits.background else [])]
        super().__init__(actors, tuple(strategies), enqueue_ms=launch_ms, sample_ms=1, exit_ms=1)
        self._out.append(write.note(f"thread/{LINGERING}/origin", "/vendor/lib/libgpu.so"))
        self._out.append(write.note(f"thread/{LINGERING}/name", "linger"))
        if self._spins_until:  # Linux shows that the thread never sleeps
            for time in self._samples:
                row = struct.pack("<6q2i", time, LINGERING, time, 0, 0, 0, 0, 0)
                self._out.append(write.record(InsideKind.SCHEDULING, row))

    @property
    def seconds(self):
        return (self.end - self.start) / 1000 / MS

    def _loop(self):
        while self.frames < self.habits.frames and not self._is_enough(self):
            cures = cures_in(self.strategies[self._turns[-1][0]])
            self._acted.update(cures)
            faults = {self.habits.faults.get(cure) for cure in cures if self._acted[cure] > 3}
            if fault := faults & {"crash", "hang"}:
                [self.fault] = fault
                break
            yield from self.habits.frame
            self._give_output("wrong" in faults or ("wrong-together" in faults and len(cures) > 1))
            self.frames += 1
            if self.habits.period_ms:
                yield Rest(self.habits.period_ms, since_last=True)
        self._is_over = True

    def _helper(self):
        while not self._is_over:
            yield Work(7 * self.habits.background)
            yield Rest(7, since_last=True)

    def _give_output(self, is_wrong):
        if "CLPROBE_OUTPUTS" in self._settings:
            digest = self.frames + 10**6 * (self._number * self.habits.is_live) + 10**9 * is_wrong
            fields = {"has_digest": 1, "bytes": 4, "digest": digest}
            self._out.append(write.fixed(Kind.OUTPUT, records.OUTPUT, **fields))
        if "CLPROBE_CHECK" in self._settings and "replay" in self.strategies[0]:
            self._count("check/different" if is_wrong else "check/same", self.end, self.end)

    def _count(self, name, start, end):
        self._grow(captures.MAIN, start, end, {(TallyKind.COUNT, name): (1, 0)})

    def _write_batch(self, step, tid, queue, begin, end, done):
        super()._write_batch(step, tid, queue, begin, end, done)
        for cure in cures_in(self.strategies[self._turns[-1][0]]):
            if cure not in WAITS:
                self._count(f"{cure}/applied", begin, done)
            if ms := self.habits.lingers_ms.get(cure):
                start = max(begin, self._spins_until)
                self._spins_until = self._spend(LINGERING, start, done + int(ms * MS) - start)

    def _next_turn(self, now):
        self._samples.append(now)
        steps = sum(isinstance(step, Batch) for step in self.habits.frame)
        if self._turns and not self._rest_start and self._batches < self._turn_batch + 6 * steps:
            return
        self._turn_batch = self._batches
        was_busy = self._turns and self._spins_until > self._turns[-1][1]
        self._has_given_up |= now - (self._rest_start or now) >= _LONGEST_REST
        if was_busy and not self._has_given_up:
            self._rest_start, variant, round = self._rest_start or now, 0, REST
        else:
            count, variant = next(self._order)
            self._rest_start, self.round = None, count // len(self.strategies)
            round = self.round
        self._turns.append((variant, now))
        fields = {"variant": variant, "round": round, "start": now}
        self._out.append(write.fixed(Kind.TURN, records.TURN, **fields))
        self._waits.clear()


class StandIn:
    """`programs` has the habits of each command, by its last word."""

    target = None

    def __init__(self, **programs):
        self.programs, self.started = programs, []

    @property
    def starts(self):
        return len(self.started)

    def progress(self, what, done):
        pass

    def versus(self, monkeypatch, **options):
        monkeypatch.setattr("clprobe.commands.versus.open_tracer", lambda *_: nullcontext(self))
        return clprobe.versus([*self.programs], **options)

    def trace(self, monkeypatch, **options):
        monkeypatch.setattr("clprobe.commands.trace.open_tracer", lambda *_: nullcontext(self))
        return clprobe.trace([*self.programs], **options)

    def start(self, command, strategies, enough, quiet=False, settings=None):
        habits = self.programs[command[-1]]
        self.started.append((tuple(strategies), bool(settings)))
        seems_hung = habits.pauses and enough.may_hang
        is_enough = (lambda run: run.frames >= 20) if seems_hung else _is_enough(enough)
        run = Simulated(habits, strategies, is_enough, self.starts, settings or ())

        if run.fault == "hang" or seems_hung:
            ending = Ending(End.HUNG, 0)
        elif run.fault or run.frames >= habits.frames:
            ending = Ending(End.BY_ITSELF, 139 if run.fault else habits.exit_code)
        else:
            ending = Ending(End.ENOUGH, 0)
        draft = replace(
            captures.draft(),
            complete=not run.fault,
            device=Device("GPU", type="gpu", extensions=habits.extensions),
            workload=Workload(command[-1], command=list(command)),
            exit_code=ending.code,
        )
        found = [read(run.capture())]
        return Start(analyse_trace(draft, found), ending, captures=found, draft=draft)


def _is_enough(enough):
    def is_enough(run):
        counts = [
            (enough.seconds, run.seconds),
            (enough.rounds, run.round - 1),
            (enough.frames, run.frames),
            (enough.launches, run.launches),
        ]
        return run.frames > 3 and any(wanted and count >= wanted for wanted, count in counts)

    return is_enough
