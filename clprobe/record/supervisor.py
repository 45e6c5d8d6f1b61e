"""Seeing a traced program through to its end: its signals, its children and its time."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from clprobe.errors import UsageError
from clprobe.formats.capture.read import read
from clprobe.record.program import TracedProgram
from clprobe.record.signals import STOPPING, catching
from clprobe.record.timer import Reading, StopCondition, Timer
from clprobe.strategies.cures import order_of_turns

GRACE_SECONDS = 3  # between SIGTERM and SIGKILL
_TICK_SECONDS = 0.02
_HINT_AFTER_SECONDS = 2
# Between looks for children. A process in mid-exec shows nothing, so the last look is repeated.
_FOLLOW_SECONDS, _SECOND_LOOK_SECONDS = 0.5, 0.05
# A child that never calls OpenCL may be some unrelated daemon. It gets longer to begin if the
# trace would otherwise be empty.
_IDLE_CHILD_SECONDS, _ONLY_CHILD_SECONDS = 3, 20

Say = Callable[[str], None]


class End(Enum):
    BY_ITSELF = auto()
    SIGNALLED = auto()  # clprobe got a signal to stop
    ENOUGH = auto()
    NEVER_STEADY = auto()
    HUNG = auto()


@dataclass(frozen=True)
class Ending:
    why: End
    code: int  # as a shell gives it: 128 + N after signal N; 0 if clprobe's timer ended it
    killed: bool = False  # it ignored SIGTERM
    left_running: int = 0  # children that never called OpenCL


def library_settings(
    strategies: Sequence[str], device_times: bool, stacks: bool, seed: int
) -> dict[str, str]:
    """Every variable that the library reads is given, so that none of the user's own leaks in."""
    return {
        "CLPROBE_STRATEGY": ",".join(strategies),
        "CLPROBE_TURNS": ",".join(map(str, order_of_turns(len(strategies), seed))),
        "CLPROBE_DEVICE_TIMES": "1" if device_times else "",
        "CLPROBE_STACKS": "1" if stacks else "",
        "CLPROBE_OUTPUTS": "",
        "CLPROBE_CHECK": "",
    }


def supervise(program: TracedProgram, enough: StopCondition | None, say: Say) -> Ending:
    """Returns when the program has ended, and its captures are in its folder."""
    supervisor = _Supervisor(program, enough, say)
    with catching() as caught:
        ending = supervisor.wait_for_the_end(caught)
    if ending.why is End.SIGNALLED:
        say("Analysing what was recorded. A second Ctrl-C stops that, and keeps the capture.")
    program.collect()
    if ending.killed:  # it ran on for the time of grace, which nobody asked to measure
        for path, data in supervisor.last_look.items():
            path.write_bytes(data)
    return ending


class _Supervisor:
    def __init__(self, program: TracedProgram, enough: StopCondition | None, say: Say) -> None:
        self.last_look: dict[Path, bytes] = {}
        self._program, self._say = program, say
        self._timer = Timer(enough, time.monotonic()) if enough else None
        self._stops: list[str] = []
        self._hint_at = math.inf
        self._next_search = 0.0
        self._last_use: float | None = None  # when a child was last seen to be recording
        self._children: set[int] = set()

    def wait_for_the_end(self, caught: deque[str]) -> Ending:
        while True:
            code = self._program.exit_code()
            while caught:
                self._pass_on(caught.popleft())
            if self._stops and (code is not None or self._is_urgent()):
                return self._end(End.SIGNALLED)
            if code is not None and not self._is_worth_following():
                return Ending(End.BY_ITSELF, code, left_running=len(self._children))
            if (reading := self._read_timer()) is not Reading.GO_ON:
                return self._end(End[reading.name])
            if time.monotonic() > self._hint_at:
                self._hint_at = math.inf
                self._say("The program is still running. Press Ctrl-C again to end it.")
            time.sleep(_TICK_SECONDS)

    def _pass_on(self, name: str) -> None:
        self._program.pass_on(name)
        if name in STOPPING:
            self._stops.append(name)
        if name == "SIGINT":
            self._hint_at = time.monotonic() + _HINT_AFTER_SECONDS

    def _is_urgent(self) -> bool:
        """Only these count, because services take SIGHUP and SIGQUIT for other requests."""
        return sum(name in ("SIGINT", "SIGTERM") for name in self._stops) > 1

    def _is_worth_following(self) -> bool:
        """Whether the command, which has ended, left a child that uses OpenCL or yet may."""
        now = time.monotonic()
        if now < self._next_search:
            return True
        self._next_search = now + _FOLLOW_SECONDS
        self._children = self._program.processes()
        if not self._children:
            time.sleep(_SECOND_LOOK_SECONDS)
            self._children = self._program.processes()
        if not self._children:
            return False
        if self._last_use is None:
            self._say("The command has ended. Following its children; Ctrl-C ends them.")
        recorders = {int(name.partition("-")[0]) for name in self._program.capture_names()}
        if self._last_use is None or recorders & self._children:
            self._last_use = now
        return now - self._last_use < (_IDLE_CHILD_SECONDS if recorders else _ONLY_CHILD_SECONDS)

    def _read_timer(self) -> Reading:
        now = time.monotonic()
        if not self._timer or not self._timer.is_due(now):
            return Reading.GO_ON
        self._program.refresh()
        seen = {path: path.read_bytes() for path in self._program.folder.glob("*.clcap")}
        captures = []
        for data in seen.values():
            with suppress(UsageError):  # caught in mid-write; the next look will do
                captures.append(read(data))
        reading = self._timer.read(captures, now)
        if reading is Reading.ENOUGH:
            self.last_look = seen
        return reading

    def _end(self, why: End) -> Ending:
        """Politely at first."""
        killed = not self._ends_after("SIGTERM")
        if killed:
            self._ends_after("SIGKILL")
        code = self._program.exit_code() if why is End.SIGNALLED else 0
        return Ending(why, 128 + 9 if code is None else code, killed)

    def _ends_after(self, name: str) -> bool:
        self._program.signal_all(name)
        deadline = time.monotonic() + GRACE_SECONDS
        while self._program.processes() or self._program.exit_code() is None:
            if time.monotonic() > deadline:
                return False
            time.sleep(_SECOND_LOOK_SECONDS)
        return True
