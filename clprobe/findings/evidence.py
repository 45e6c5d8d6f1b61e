"""What the rules look at: the baseline's figures, and the CPU that no finding explains yet."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from clprobe.findings import calls
from clprobe.findings.frameworks import Topic, recognise
from clprobe.result import HOST_PARTS, Call, Case, Result, Role, Thread
from clprobe.words import duration

# Whatever takes this share of the host's CPU gets a finding, and a habit gets one from the second.
WEIGHTY = 0.25
NOTABLE = 0.1
# But some part is the largest even in a program that costs next to nothing. One is light if its
# largest part stays below both of these, and its total below twice as much.
_LIGHT_MS = 2.0
_LIGHT_LOAD = 0.1  # of one core
# `watch` sees no frames. This share of a core is _LIGHT_MS at 20 frames a second.
_LIGHT_WATCHED = 0.04
# Something happens "in every frame" from this rate on, which leaves room for the window's edges.
EVERY_FRAME = 0.5
# A thread that runs, or waits for a core, for this share of the time is always awake.
_ALWAYS = 0.9
HOST_ROLES: tuple[Role, ...] = ("caller", "app", "driver")


@dataclass(frozen=True)
class Tally:
    """Several functions together. The first two times leave out any waiting for the device."""

    calls: float
    cpu_ms: float
    wall_ms: float
    wait_cpu_ms: float
    wait_wall_ms: float
    costliest: str | None


def tally(rows: Iterable[Call]) -> Tally:
    rows = sorted(rows, key=lambda row: row.wait_cpu_ms - row.cpu_ms)
    wait_cpu, wait_wall = sum(r.wait_cpu_ms for r in rows), sum(r.wait_wall_ms for r in rows)
    return Tally(
        calls=sum(row.calls for row in rows),
        cpu_ms=max(sum(row.cpu_ms for row in rows) - wait_cpu, 0),
        wall_ms=max(sum(row.wall_ms for row in rows) - wait_wall, 0),
        wait_cpu_ms=wait_cpu,
        wait_wall_ms=wait_wall,
        costliest=rows[0].name if rows else None,
    )


def tally_of(case: Case, names: Collection[str]) -> Tally:
    return tally(row for row in case.calls if row.name in names)


def launches(case: Case) -> float:
    """Of single kernels, outside any recording."""
    return tally_of(case, calls.LAUNCHES).calls


class Evidence:
    """A result with at least one case. Times are a frame's, or totals if there are no frames."""

    def __init__(self, result: Result) -> None:
        self.result, self.case = result, result.cases[0]
        self.framework = recognise(result)
        self.total = self.case.cpu_ms.host_total
        self.parts: dict[str, float] = {p: getattr(self.case.cpu_ms, p) for p in HOST_PARTS}
        self.unexplained = dict(self.parts)
        self.a_frame = " a frame" if self.case.frames else ""

    def explain(self, part: str, cpu_ms: float = float("inf")) -> float:
        """Takes CPU out of the sight of later rules, and returns how much of it was still there."""
        taken = max(min(cpu_ms, self.unexplained[part]), 0)
        self.unexplained[part] -= taken
        return taken

    @property
    def is_light(self) -> bool:
        period = self.case.period_ms
        little = _LIGHT_WATCHED * period if self.result.command == "watch" else _LIGHT_MS
        limit = min(little, _LIGHT_LOAD * period)
        return max(self.parts.values()) <= limit and self.total <= 2 * little

    def weighs(self, cpu_ms: float, share: float = WEIGHTY) -> bool:
        return not self.is_light and cpu_ms >= share * self.total

    def tally(self, *names: str) -> Tally:
        return tally_of(self.case, names)

    def habit(self, name: str) -> float:
        return self.case.habits.get(name, 0.0)

    def calls_in_whole_run(self, *names: str) -> int:
        """With start-up, shutting down and every strategy's turns."""
        return sum(e.calls for e in self.result.events if e.kind == "api" and e.name in names)

    def threads(self, *roles: Role) -> list[Thread]:
        """The busiest first."""
        chosen = (thread for thread in self.case.threads if thread.role in roles)
        return sorted(chosen, key=lambda thread: -thread.cpu_ms)

    def never_rests(self, thread: Thread) -> bool:
        """A thread that is busy with real work still sleeps when a frame's work is done."""
        if thread.sleeps == 0:
            return self.weighs(thread.cpu_ms, NOTABLE)
        awake = thread.cpu_ms + (thread.ready_ms or 0)
        sleeps = self.case.frames and (thread.sleeps or 0) >= EVERY_FRAME
        return awake >= _ALWAYS * self.case.period_ms and not sleeps

    @property
    def device_busy_ms(self) -> float:
        """At most so long in a period does the device have work: from an input to its output."""
        case = self.case
        if not case.frames or not sum(case.wall_ms.get(each, 0) for each in ("wait", "readback")):
            return case.period_ms  # nothing shows when it finishes
        loops = sum(each.per_second * each.latency_ms for each in self.result.loops)
        return max(case.frame_ms.mean, loops * case.period_ms / 1000)

    @property
    def async_uploads(self) -> tuple[float, float]:
        """How many uploads from ordinary memory do not block, and their bytes."""
        workload = self.result.workload
        if self.result.command != "run":
            return self.habit("async-uploads"), self.habit("async-upload-bytes")
        # Only a stand-in for MNN uploads as MNN does, through pinned memory.
        return (0, 0) if workload.framework == "MNN" else (1, workload.upload_bytes or 0)

    @property
    def callers_ready_ms(self) -> float:
        """How long the threads that call OpenCL waited for a core. That is not sleep."""
        return sum(thread.ready_ms or 0 for thread in self.threads("caller"))

    def with_ready_time(self, cpu_ms: float) -> float:
        """Some of the callers' CPU, and its share of the time for which they waited for a core."""
        callers = sum(thread.cpu_ms for thread in self.threads("caller"))
        return cpu_ms + self.callers_ready_ms * min(cpu_ms / callers, 1) if callers else cpu_ms

    def cpu(self, cpu_ms: float) -> str:
        return f"{duration(cpu_ms)} of CPU{self.a_frame}"

    def switch(self, topic: Topic) -> str:
        """A sentence on what the program's framework offers, or nothing."""
        if self.framework is None or topic not in self.framework.switches:
            return ""
        return f"In {self.framework.name}, {self.framework.switches[topic]}."


def named(thread: Thread) -> str:
    return f"{thread.name} ({thread.tid})" if thread.name else str(thread.tid)


def sentences(*texts: str) -> str:
    return " ".join(filter(None, texts))
