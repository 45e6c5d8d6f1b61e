"""Running a plan's turns and measuring them. native/agent/schedule.c is the C side."""

import ctypes
import gc
import itertools
import os
import sys
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from clprobe.bench.engines.python import waits
from clprobe.bench.engines.python.device import Prepared
from clprobe.bench.engines.python.host import Host
from clprobe.bench.engines.python.sample import Sampler
from clprobe.bench.engines.python.steps import Slot, bind
from clprobe.formats import records
from clprobe.formats.capture import write
from clprobe.formats.records import Kind, Phase
from clprobe.plan.plan import SLOTS, Routine, Steps, Turn

_SAMPLE_PERIOD = 250_000_000
_EVENTS_HELD = 64

Actions = list[tuple[int, Callable[[], object]]]  # each with its phase
Frame = tuple[int, int, int, int, list[int], list[int]]  # start, submitted, end, core, cpu, wall

_current_core: Callable[[], int] = (
    ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else lambda: -1
)


class Run:
    def __init__(self, device: Prepared, host: Host, sampler: Sampler) -> None:
        self.device, self.plan, self.host, self.sampler = device, device.plan, host, sampler
        first = self.plan.examples[0]
        self.slots = [Slot(first, np.frombuffer(first.expected, "f4").copy()) for _ in range(SLOTS)]
        self.examples = itertools.cycle(self.plan.examples)
        self.actions = [self._bind(routine) for routine in self.plan.routines]
        self.due = 0

    def run_turns(self, sensors: Sequence[str]) -> None:
        gc.disable()  # nothing here makes cycles, and a collection would land in some phase
        for index, turn in enumerate(self.plan.turns):
            self.host.say("block", index)
            self._run_turn(turn)
            self.sampler.note_names()
            for path in sensors:
                with suppress(OSError):
                    self.host.note(f"sensor/{path}", Path(path).read_text())
            self.host.send_capture()
            if index == 0 and self.plan.cpus:
                self._pin()  # only now: threads that the driver starts would inherit it

    def _pin(self) -> None:
        if sys.platform != "linux":
            self.host.end("cpus", 0, "this system cannot pin a thread")
        try:
            os.sched_setaffinity(0, self.plan.cpus)
        except OSError as error:
            self.host.end("cpus", error.errno or 0, str(error.strerror))

    def _bind(self, routine: Routine) -> tuple[list[Actions], list[Actions]]:
        def for_each_slot(lists: tuple[Steps, ...]) -> list[Actions]:
            histories = defaultdict[int, waits.History](waits.History)  # by the step's place
            return [
                [
                    (int(step.phase), bind(step, slot, self.device, histories[place], self.host))
                    for place, step in enumerate(steps)
                ]
                for steps, slot in zip(lists, self.slots, strict=True)
            ]

        return for_each_slot(routine.submit), for_each_slot(routine.collect)

    def _run_frame(self, index: int, n: int) -> Frame:
        """Submits frame `n` of a turn and collects the one `lag` before it."""
        routine, (submit, collect) = self.plan.routines[index], self.actions[index]
        wall_clock, cpu_clock = time.perf_counter_ns, time.thread_time_ns
        if routine.period_us:
            time.sleep(max(self.due - wall_clock(), 0) / 1e9)
        self.host.heartbeat += 1
        slot, collected = self.slots[n % SLOTS], (n - routine.lag) % SLOTS
        slot.example = next(self.examples)
        actions = submit[n % SLOTS] + (collect[collected] if n >= routine.lag else [])
        cpu, wall = [0] * len(Phase), [0] * len(Phase)

        start = slot.submitted = then = wall_clock()
        used = cpu_clock()
        for phase, action in actions:
            action()
            now, using = wall_clock(), cpu_clock()
            cpu[phase] += using - used
            wall[phase] += now - then
            then, used = now, using

        self.due = max(self.due + routine.period_us * 1000, start)
        return start, self.slots[collected].submitted, then, _current_core(), cpu, wall

    def _run_turn(self, turn: Turn) -> None:
        for slot in self.slots:
            slot.copy.fill(np.nan)  # an earlier turn's output must never pass for this one's
        self.sampler.note_scheduling()
        self.due = time.perf_counter_ns()
        for n in range(turn.lead_in):
            self._run_frame(turn.routine, n)

        frames = []
        count = turn.lead_in + turn.frames
        start = end = self.sampler.take()
        for n in range(turn.lead_in, count):
            frames.append(self._run_frame(turn.routine, n))
            if n + 1 == count or time.perf_counter_ns() - end >= _SAMPLE_PERIOD:
                self._let_go_of_events(keep=_EVENTS_HELD)
                end = self.sampler.take()

        # Before draining, which would hide a wait that ended early.
        error, crc = _check(self.slots[(count - 1 - self.plan.routines[turn.routine].lag) % SLOTS])
        self.sampler.note_scheduling()
        self._drain()
        self._record_frames(turn, frames)
        self.host.records += write.fixed(
            Kind.BLOCK, records.BLOCK, variant=turn.routine, round=turn.round,
            start=start, end=end, error=error, crc=crc,
        )  # fmt: skip

    def _record_frames(self, turn: Turn, frames: list[Frame]) -> None:
        for start, submitted, end, core, cpu, wall in frames:
            self.host.records += write.fixed(
                Kind.SPAN, records.SPAN, tid=self.sampler.caller, variant=turn.routine,
                round=turn.round, start=start, submitted=submitted, end=end, core=core,
                cpu=cpu, wall=wall,
            )  # fmt: skip

    def _let_go_of_events(self, keep: int) -> None:
        for slot in self.slots:
            while len(slot.held) > keep:
                slot.held.popleft()

    def _drain(self) -> None:
        for slot in self.slots:
            slot.unmap()
        for queue in self.device.queues.values():
            queue.finish()
        for slot in self.slots:
            slot.event = None
        self._let_go_of_events(keep=0)


def _check(slot: Slot) -> tuple[float, int]:
    output = slot.copy if slot.mapped is None else slot.mapped
    error = np.abs(output - np.frombuffer(slot.example.expected, np.float32)).max()
    return float("inf" if np.isnan(error) else error), zlib.crc32(output.data)
