"""Comparing by restarts: each turn is a whole start of a program.

`versus` needs that for its commands, and `trace` for `throttle`, which acts when a queue is made.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from clprobe.analysis.attribution.cases import judge
from clprobe.analysis.comparison import merge_starts
from clprobe.findings import trust
from clprobe.record.starts import Start
from clprobe.record.supervisor import End
from clprobe.result import Result
from clprobe.strategies.order import balanced_orders
from clprobe.target.measuring import Progress, keeping, silent


@dataclass
class Restarts:
    """The starts so far. One that fails takes its name out of the later rounds."""

    names: Sequence[str]
    starts: dict[str, list[Result]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def take(self, rounds: int, start: Callable[[str], Start], progress: Progress = silent) -> None:
        count = len(self.names)
        for round, order in enumerate(balanced_orders(count, rounds)):
            for place, name in enumerate(self.names[number] for number in order):
                if name not in self.failures:
                    done = (round * count + place) / (rounds * count)
                    progress(f"Round {round + 1} of {rounds}: {name}", done)
                    self._add(name, round, start(name))
                    if len(self.failures) == count:
                        return

    def result(self) -> Result:
        """Without comparisons. A failed name keeps the figures of its failed start alone."""
        failures = self.failures | self._incomparable()
        names = [name for name in self.names if name in self.starts]
        working = [name for name in names if name not in failures]
        if len(working) > 1:  # the others need a baseline
            names.sort(key=lambda name: name != working[0])
        starts = [each for name in working for each in self.starts[name]]
        starts += [self.starts[name][-1] for name in names if name in failures]
        pooled = merge_starts.pool(starts, names)
        cases = [replace(case, failure=failures.get(case.name)) for case in pooled.cases]
        return replace(pooled, cases=cases, complete=True)

    def _add(self, name: str, round: int, start: Start) -> None:
        if start.ending.why is End.SIGNALLED:
            raise KeyboardInterrupt
        result = start.result
        case = result.cases[0] if result.cases else merge_starts.unmeasured(name, result.conditions)
        case = merge_starts.as_one_turn(replace(case, name=name), round)
        self.starts.setdefault(name, []).append(replace(result, cases=[case]))
        if failure := why_failed(start):
            self.failures[name] = failure

    def _incomparable(self) -> dict[str, str]:
        """Those that only look cheap, because they did not do what the others did."""
        working = {name: each for name, each in self.starts.items() if name not in self.failures}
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
        return f"exited with code {code}" + (f": {start.last_line}" if start.last_line else "")
    if trust.fell_back(result) or not result.cases:
        return "fell back to the CPU, or never used the device"
    if start.ending.why is End.NEVER_STEADY:
        return "reached no steady state"
    return None if result.complete else "could not be recorded to its end"
