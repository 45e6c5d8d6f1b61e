"""Comparing by restarts: each turn is a whole start of a program.

That serves whatever cannot share a process: the commands of `versus`, a strategy that has an
after-effect, and `throttle`, which acts when a queue is made.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from clprobe.analysis.comparison import common_frame, merge_starts
from clprobe.analysis.comparison.judge import judge
from clprobe.findings import trust
from clprobe.record.starts import Start
from clprobe.record.supervisor import End
from clprobe.result import Result
from clprobe.strategies.order import balanced_orders
from clprobe.target.measuring import Progress, keeping, silent

# A shell's exit codes for them, on Linux and Android.
CRASHES = {132: "SIGILL", 134: "SIGABRT", 135: "SIGBUS", 136: "SIGFPE", 139: "SIGSEGV"}


@dataclass
class Restarts:
    """The starts so far. One that fails takes its name out of the later rounds."""

    names: Sequence[str]
    starts: dict[str, list[Start]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def take(self, rounds: int, start: Callable[[str], Start], progress: Progress = silent) -> None:
        count = len(self.names)
        for round, order in enumerate(balanced_orders(count, rounds)):
            for place, name in enumerate(self.names[number] for number in order):
                if name not in self.failures:
                    done = (round * count + place) / (rounds * count)
                    progress(f"Round {round + 1} of {rounds}: {name}", done)
                    self._add(name, start(name))
                    if len(self.failures) == count:
                        return

    def result(self) -> Result:
        """Without comparisons. A failed name keeps the figures of its failed start alone."""
        failures = self.failures | self._incomparable()
        names = [name for name in self.names if name in self.starts]
        working = {name: self.starts[name] for name in names if name not in failures}
        if len(working) > 1:  # the others need a baseline
            names.sort(key=lambda name: name != next(iter(working)))
        frame = common_frame.choose({n: [s.result for s in own] for n, own in working.items()})
        turns = [
            _as_turn(start, name, round, frame.kernel)
            for name, starts in working.items()
            for round, start in enumerate(starts)
        ]
        turns += [_as_turn(self.starts[name][-1], name) for name in names if name in failures]
        pooled = merge_starts.pool(turns, names)
        return replace(
            pooled,
            complete=True,
            cases=[replace(case, failure=failures.get(case.name)) for case in pooled.cases],
            compared_by=frame.by,
            notes=[*pooled.notes, *frame.notes],
        )

    def _add(self, name: str, start: Start) -> None:
        if start.ending.why is End.SIGNALLED:
            raise KeyboardInterrupt
        if failure := why_failed(start):
            self.failures[name] = failure
        if len(start.result.loops) < 2:  # no other frame can be chosen, and captures are large
            start = replace(start, captures=())
        self.starts.setdefault(name, []).append(start)

    def _incomparable(self) -> dict[str, str]:
        """Those that only look cheap, because they did not do what the others did."""
        working = {
            name: [start.result for start in starts]
            for name, starts in self.starts.items()
            if name not in self.failures
        }
        everything = [start for starts in working.values() for start in starts]
        has_frames = any(start.cases[0].frames for start in everything)
        has_gpu = any(start.device.type != "cpu" for start in everything)
        found = {}
        for name, starts in working.items():
            if has_gpu and (cpus := [each.device for each in starts if each.device.type == "cpu"]):
                found[name] = f"fell back to the CPU, by choosing the device {cpus[0].label}"
            elif has_frames and not all(each.cases[0].frames for each in starts):
                found[name] = (
                    "ran no loop of frames on the device, and may have fallen back to the CPU"
                )
        return found


def _as_turn(start: Start, name: str, round: int = 0, frame: str | None = None) -> Result:
    result = start.with_frame(frame).result if frame and start.captures else start.result
    case = result.cases[0] if result.cases else merge_starts.unmeasured(name, result.conditions)
    case = merge_starts.as_one_turn(replace(case, name=name), round)
    return replace(result, cases=[replace(case, start_up=result.start_up)])


def compare_by_restarts(
    names: Sequence[str],
    rounds: int,
    start: Callable[[str], Start],
    finish: Callable[[Result], Result],
    progress: Progress = silent,
) -> Result:
    """`finish` adds what is particular to the command. A mishap keeps the finished turns."""
    restarts = Restarts(names)

    def so_far(complete: bool) -> Result:
        result = restarts.result()
        first = next((case for case in result.cases if not case.failure), result.cases[0])
        note = (
            "Each turn was a start of its own. The timeline and the tables by kernel are of the "
            f"first start of {first.name}."
        )
        return judge(finish(replace(result, complete=complete, notes=[*result.notes, note])))

    with keeping(lambda: so_far(complete=False) if restarts.starts else None):
        restarts.take(rounds, start, progress)
    return so_far(complete=True)


def why_failed(start: Start) -> str | None:
    """A clause that follows "it"."""
    result, code = start.result, start.ending.code
    if code:
        return exited_with(code) + (f": {start.last_line}" if start.last_line else "")
    if start.ending.why is End.HUNG:
        return "hung"
    if start.ending.why is End.NEVER_STEADY and start.captures:
        return "hung, or reached no steady state"
    if trust.fell_back(result) or not result.cases:
        return "fell back to the CPU, or never used the device"
    return None if result.complete else "could not be recorded to its end"


def exited_with(code: int) -> str:
    crash = CRASHES.get(code)
    return (
        f"crashed with {crash}, and exited with code {code}"
        if crash
        else f"exited with code {code}"
    )
