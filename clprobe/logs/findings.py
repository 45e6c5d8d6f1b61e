"""What a table means. A new finding is a function and an entry in RULES.

Rules look at figures and at what operators do, never at which log they are given.
"""

import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from clprobe.logs.table import CpuLoad, Group, LoadBlock, Log, Table
from clprobe.logs.v2basic import UNKNOWN_TYPE
from clprobe.logs.words import count, listed, ms, percent, short
from clprobe.result import Finding

_WAITING = re.compile(r"barrier|(?<![a-z])wait|Wait|listen_and_serv|sync_\w{1,10}_stream")
_LOADING = {"load", "load_combine"}
_EMBEDDING_GRADIENTS = {"lookup_table_grad", "lookup_table_v2_grad", "embedding_grad"}
_OPTIMISERS = {"sgd", "momentum", "adam", "adamw", "adamax", "adagrad", "adadelta", "rmsprop"}

# Shares of a table's time.
_NOTABLE = 0.1
_LARGE = 0.2
_DOMINANT = 0.25

_DAMAGED_TABLES_NAMED = 3


@dataclass(frozen=True)
class Profile:
    """A table, with the sums that every rule needs."""

    table: Table
    groups: list[Group]  # the costliest first
    whole_ms: float

    def share(self, *groups: Group) -> str:
        return percent(sum(group.total_ms for group in groups), self.whole_ms)

    def above(self, share: float) -> list[Group]:
        least = share * self.whole_ms
        return [group for group in self.groups[:10] if group.total_ms >= least > 0]

    @property
    def times_rank_work(self) -> bool:
        return not (self.table.enqueue_only or self.table.tick_ms)


def is_waiting(group: Group) -> bool:
    return bool(_WAITING.search(group.type))


def is_start_up(group: Group) -> bool:
    return group.type in _LOADING or _is_one_slow_call(group)


def _is_one_slow_call(group: Group) -> bool:
    return group.calls >= 5 and 0 < 0.8 * group.total_ms <= group.max_ms <= group.total_ms


def _enqueue_times(profile: Profile) -> str | None:
    table, rows_ms = profile.table, profile.whole_ms
    if not table.enqueue_only:
        return None
    text = "The rows are enqueue times, not GPU times"
    if table.frame_ms and (table.complete or table.stated_ms is not None):
        if rows_ms < 0.8 * table.frame_ms:
            text += (
                f": they explain only {ms(rows_ms)} of the {ms(table.frame_ms)} ms a frame. The "
                f"other {ms(table.frame_ms - rows_ms)} ms go to the wait and to transfers"
            )
        else:
            text += (
                f", yet they take {ms(rows_ms)} ms of a {ms(table.frame_ms)} ms frame: enqueueing "
                "is the bottleneck (on Adreno, try MNN_GPU_RECORD_BATCH), or the driver blocks"
            )
    if table.backend:
        return f"{text}. On {table.backend}, this tool does not wait for each operator."
    return f"{text}. (The log names no backend, but on the CPU the rows would fill the frame.)"


def _load_a_frame(profile: Profile) -> str | None:
    table = profile.table
    if not table.load:
        return None
    text = _describe_load(table.load)
    if not (table.load.avg and table.frame_ms):
        return text
    cpu_ms = table.load.avg.single_core_pct / 100 * table.frame_ms
    text += f" If the loop ran back to back, that is about {ms(cpu_ms)} ms of CPU a frame"
    if not table.enqueue_only or not (table.complete or table.stated_ms is not None):
        return f"{text}."
    rest = cpu_ms - profile.whole_ms
    if rest <= cpu_ms / 2:
        return f"{text}, and enqueueing ({ms(profile.whole_ms)} ms) can explain the larger part."
    spin = (
        "That is enough for a wait that spins all the time."
        if table.load.avg.single_core_pct >= 80
        else "A wait that spun all the time would cost a whole core."
    )
    return (
        f"{text}, most of it ({ms(rest)} ms) outside enqueueing: in the wait, the copies, the "
        f"driver's threads or the application. {spin}"
    )


def _coarse_clock(profile: Profile) -> str | None:
    table = profile.table
    if not table.tick_ms:
        return None
    zeros = sum(not op.total_ms for op in table.ops)
    return (
        f"The clock ticks at {table.tick_ms} ms, so the ranking is noise: a row shows how many "
        f"ticks happened to fall in it during {count(table.runs or 1, 'run')}, and {zeros:,} of "
        f"{len(table.ops):,} rows caught none. Only their sum means something; a ranking needs "
        "thousands of runs."
    )


def _barriers(profile: Profile) -> str | None:
    waits = [group for group in profile.above(0.001) if is_waiting(group)]
    if not waits or sum(group.total_ms for group in waits) < _LARGE * profile.whole_ms:
        return None
    text = f"{profile.share(waits[0])} of the time is waiting in {short(waits[0].type)}"
    if len(waits) > 1:
        text += f" (and {profile.share(*waits[1:])} in other waits)"
    return (
        f"{text}, not computing. Faster operators here will not shorten that: look at what is "
        "waited for, such as the parameter server, the network or the slowest trainer."
    )


def _dominant_ops(profile: Profile) -> str | None:
    leaders = [
        group
        for group in profile.above(_LARGE)
        if not (is_waiting(group) or is_start_up(group) or group.type == UNKNOWN_TYPE)
    ]
    if not (profile.times_rank_work and leaders):
        return None
    if dense := _dense_embedding(profile):
        return dense
    # Among a few types, a quarter of the time is no more than a fair share.
    fair_share = 1 / len(profile.groups)
    if leaders[0].total_ms < max(_DOMINANT, min(1.25 * fair_share, 0.6)) * profile.whole_ms:
        return None
    top, *others = leaders
    text = f"{short(top.type)} leads with {profile.share(top)} of the time"
    if others:
        text += f", then {listed([f'{short(g.type)} with {profile.share(g)}' for g in others])}"
    parts = [op for op in profile.table.nested if op.inside == top.type]
    if parts:
        part = max(parts, key=lambda op: op.total_ms)
        text += f"; its largest part is {short(part.name)} ({ms(part.total_ms)} ms)"
    return f"{text}. That is where faster computing pays most."


def _dense_embedding(profile: Profile) -> str | None:
    """A sparse gradient costs about as much as the lookup; a dense one fills the whole table."""
    heavy = profile.above(_NOTABLE)
    gradient = next((group for group in heavy if group.type in _EMBEDDING_GRADIENTS), None)
    optimiser = next((group for group in heavy if group.type in _OPTIMISERS), None)
    if not (gradient and optimiser):
        return None
    lookup = gradient.type.removesuffix("_grad")
    if any(g.type == lookup and 3 * g.total_ms > gradient.total_ms for g in profile.groups):
        return None
    return (
        f"{gradient.type} ({profile.share(gradient)}) and {optimiser.type} "
        f"({profile.share(optimiser)}) take {profile.share(gradient, optimiser)} of the time, the "
        "sign of dense updates to a large embedding: each step rewrites all of it. Make the "
        "embedding sparse (is_sparse=True, or sparse=True in Paddle 2)."
    )


def _start_up(profile: Profile) -> str | None:
    groups = [g for g in profile.above(_NOTABLE) if is_start_up(g) and not is_waiting(g)]
    if not groups:
        return None
    reasons = [
        f"{short(group.type)} ({profile.share(group)}, "
        + (
            f"{ms(group.max_ms)} ms in one call)"
            if _is_one_slow_call(group)
            else "reading weights)"
        )
        for group in groups
    ]
    return (
        f"{listed(reasons)} {'looks' if len(groups) == 1 else 'look'} like start-up, not a cost "
        "of each step. Start the profiler after the first step."
    )


def _framework_overhead(profile: Profile) -> str | None:
    overhead = profile.table.overhead_ms
    if not overhead or not 0 < _DOMINANT * profile.whole_ms <= overhead:
        return None
    return (
        f"{percent(overhead, profile.whole_ms)} of the time is the framework's overhead, not "
        "computation. If that remains after start-up, use larger batches or fuse operators."
    )


def _warm_up(profile: Profile) -> str | None:
    table = profile.table
    if not (table.stated_ms and table.frame_ms) or table.stated_ms <= 1.02 * table.frame_ms:
        return None
    return (
        f"OpSum ({ms(table.stated_ms)} ms) is above Avg ({ms(table.frame_ms)} ms), because old "
        "versions of MNN counted the warm-up runs in the rows. Trust the rows' proportions, and "
        "Avg for the frame time."
    )


# The weightiest first.
RULES: dict[str, Callable[[Profile], str | None]] = {
    "enqueue-times-only": _enqueue_times,
    "cpu-load": _load_a_frame,
    "coarse-clock": _coarse_clock,
    "barrier-dominates": _barriers,
    "dominant-op": _dominant_ops,
    "start-up-cost": _start_up,
    "framework-overhead": _framework_overhead,
    "warm-up-counted": _warm_up,
}


def of_table(profile: Profile) -> list[Finding]:
    return [Finding(name, text) for name, rule in RULES.items() if (text := rule(profile))]


def of_log(log: Log) -> list[Finding]:
    """What concerns no single table: damage, and load that belongs to no run."""
    findings = []
    if losses := _by_table(log, _losses):
        findings.append(Finding("incomplete-log", f"{losses} It is read as far as it goes."))
    if log.unreadable_loads:
        lines = count(log.unreadable_loads, "line")
        findings.append(Finding("incomplete-log", f"{lines} of CPU load could not be read."))
    if doubts := _by_table(log, _doubts):
        findings.append(Finding("figures-disagree", f"{doubts} Check it against the original."))
    if log.loads and not any(table.load for table in log.tables):
        findings.append(Finding("cpu-load", _unmatched_load(log.loads)))
    return findings


def _losses(table: Table) -> str:
    unreadable = table.unreadable_rows
    clauses = [f"{count(unreadable, 'row')} could not be read"] if unreadable else []
    return "" if table.complete else f"is incomplete: {listed([*clauses, *table.gaps])}."


def _doubts(table: Table) -> str:
    return f"contradicts itself: {listed(table.doubts)}." if table.doubts else ""


def _by_table(log: Log, describe: Callable[[Table], str]) -> str:
    several = len(log.tables) > 1
    sentences = [
        f"{f'Table {number}' if several else 'The table'} {text}"
        for number, table in enumerate(log.tables, 1)
        if (text := describe(table))
    ]
    if more := len(sentences[_DAMAGED_TABLES_NAMED:]):
        sentences[_DAMAGED_TABLES_NAMED:] = [f"The like holds for {count(more, 'more table')}."]
    return " ".join(sentences)


def _unmatched_load(blocks: list[LoadBlock]) -> str:
    averages = [block.avg.single_core_pct for block in blocks if block.avg]
    text = _describe_load(blocks[-1])
    if len(averages) > 1:
        text = (
            f"The load averages {statistics.fmean(averages):.2f}% of one core over "
            f"{len(averages):,} readings, from {min(averages):.2f}% to {max(averages):.2f}%."
        )
    return f"{text} It cannot be tied to one run's frame time, so the cost of a frame is unknown."


def _describe_load(block: LoadBlock) -> str:
    readings = (("on average", block.avg), ("at its peak", block.max))
    return f"The load is {listed([_reading(load, when) for when, load in readings if load])}."


def _reading(load: CpuLoad, when: str) -> str:
    kdmips = f" ({load.kdmips:g} KDMIPS)" if load.kdmips else ""
    return f"{load.single_core_pct:.2f}% of one core{kdmips} {when}"
