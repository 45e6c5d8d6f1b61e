"""Findings about what an average hides: stalls, changes of load, memory and start-up.

The analysis has told these from noise already. None takes CPU out of the sight of other rules.
"""

from collections.abc import Iterator

from clprobe.findings import calls
from clprobe.findings.evidence import EVERY_FRAME, Evidence, sentences
from clprobe.result import Finding, Leak, Level, LoadChange, Memory, Result, Stalls, StartUp
from clprobe.words import counted, duration, listed, percentage, rounded

START_UP_PARTS = {
    "building": "building from source",
    "loading": "loading binaries",
    "tuning": "tuning",
    "uploading": "uploading",
    "other": "the rest",
}
_PLACES = {
    "app": "the program's own code",
    "upload": "uploading",
    "enqueue": "launching kernels",
    "other_calls": "calls that launch nothing",
    "wait": "the wait for the device",
    "readback": "the readback",
    "driver_threads": "the driver's threads",
    "unattributed": "short-lived threads",
}
_MINUTE_MS = 60_000
_LEAST_GROWTH_MB = 2
_MANY_OBJECTS = 50  # that leak, however small they are
_LEAKS_NAMED = 3
_LARGEST_SMALL_OBJECT_MB = 0.01  # an event or a kernel, whose size the driver does not give
# Start-up is long from the first of these, if the second goes on getting kernels and data ready.
# Whatever it goes on, it is long from the third.
_LONG_START_MS, _LONG_PREPARING_MS, _VERY_LONG_START_MS = 1000, 750, 2000
_WORTH_A_WORD = 0.15  # of start-up
_CHANGED = 1.15  # a figure that differs by this factor


def stalls(evidence: Evidence) -> Iterator[Finding]:
    if not (found := evidence.result.stalls):
        return
    count, p99 = len(found.numbers), evidence.case.frame_ms.p99
    is_asleep = found.phase == "app" and found.extra_cpu_ms < found.extra_ms / 2
    which = (
        f"Frame {found.numbers[0]:,} took {duration(found.slowest_ms)}"
        if count == 1
        else f"{count:,} of {found.frames:,} frames stalled, about one in {_spacing(found):,}. The "
        f"slowest took {duration(found.slowest_ms)}"
    )
    launches = ""
    if found.kernels >= 1.5 * found.usual_kernels:
        launches = f"It launches {found.kernels:,.0f} kernels, not {found.usual_kernels:,.0f}."
    yield Finding(
        "stalls",
        title="Some frames stall" if count > 1 else "One frame stalled",
        text=sentences(
            f"{which}, where {duration(found.usual_ms)} is usual"
            + (f"; p99 is {duration(p99)}." if p99 and count > 1 and not is_asleep else "."),
            f"A stall spends {duration(found.extra_ms)} more "
            f"{'asleep or blocked ' * is_asleep}in {found.call or _PLACES[found.phase]}"
            + (
                ", which other frames do not call." if found.call and not found.usual_calls else "."
            ),
            launches,
            _against_stalls(evidence, found, is_asleep, bool(launches)),
        ),
        cause=found.call or found.phase,
    )


def _spacing(found: Stalls) -> int:
    return round(found.frames / len(found.numbers))


def _against_stalls(evidence: Evidence, found: Stalls, is_asleep: bool, does_more: bool) -> str:
    if found.call in calls.PROGRAMS:
        return sentences(
            "Build every program before the loop, or pad inputs to a few fixed sizes, so that no "
            "frame compiles.",
            evidence.switch("cache"),
        )
    if found.call in calls.LIFETIMES:
        return sentences("Make each object once, and reuse it.", evidence.switch("objects"))
    if does_more:
        return "Spread that work over several frames, or give it a queue and a thread of its own."
    if is_asleep:
        return "Unless it is waiting for input, look for a file, a lock or a sleep between frames."
    if found.phase == "app":
        return "Look for work that comes now and then, such as logging or collecting garbage."
    if found.phase == "wait":
        return (
            "The device finished late: look for another user of the GPU, or for a kernel that the "
            "driver compiles at its first launch."
        )
    return "The HTML report draws these frames call by call."


def load_changed(evidence: Evidence) -> Iterator[Finding]:
    if not (change := evidence.result.load_change):
        return
    before, after = change.before, change.after
    loads = before.single_core_pct, after.single_core_pct
    periods = (before.period_ms or 0, after.period_ms or 0)
    costs = _cpu(before, before.single_core_pct), _cpu(after, after.single_core_pct)
    has_frames = all(periods)
    sign = 1 if (costs[1] > costs[0] if has_frames else loads[1] > loads[0]) else -1

    facts, advice = [], ""
    if has_frames and not _differ(*costs):  # only the pace has changed
        sign = 1 if periods[1] > periods[0] else -1
        part = max(after.wall_ms, key=lambda p: sign * (after.wall_ms[p] - before.wall_ms[p]))
        title = "Frames slowed down" if sign > 0 else "Frames sped up"
        walls = _from_to(before.wall_ms[part], after.wall_ms[part])
        facts.append(f"A frame's CPU stayed the same; its time in {_PLACES[part]} went {walls}.")
    else:

        def spent(part: str) -> tuple[float, float]:
            old, new = before.parts_pct[part], after.parts_pct[part]
            return (_cpu(before, old), _cpu(after, new)) if has_frames else (old, new)

        part = max(after.parts_pct, key=lambda p: sign * (spent(p)[1] - spent(p)[0]))
        subject = "The load" if _differ(*loads) else "The CPU of a frame"
        rose = loads[1] > loads[0] if _differ(*loads) else sign > 0
        title = f"{subject} {'rose' if rose else 'fell'}"
        amounts = (
            f"{_from_to(*spent(part))} of CPU a frame"
            if has_frames
            else f"from {percentage(spent(part)[0])} to {percentage(spent(part)[1])}"
        )
        facts.append(f"What {'grew' if sign > 0 else 'shrank'} is {_PLACES[part]}, {amounts}.")
        advice = _against_growth(part) if sign > 0 else ""
    if has_frames and _differ(*periods):
        facts.append(f"The time from frame to frame went {_from_to(*periods)}.")
    went = (
        f"the load went from {percentage(loads[0])} to {percentage(loads[1])} of one core"
        if _differ(*loads)
        else f"frames changed, while the load stayed near {percentage(loads[1])} of one core"
    )
    sensors, throttles = _sensors(evidence.result, change)
    yield Finding(
        "load-changed",
        title=f"{title} {'for a while' if change.shape == 'spell' else 'during the measurement'}",
        text=sentences(
            f"{_when(change)}, {went}.",
            *facts,
            sensors,
            "A clock fell, so the same work costs more: budget for the later figure."
            if throttles and sign > 0
            else advice,
        ),
        cause=part,
    )


def _cpu(level: Level, percent: float) -> float:
    return percent / 100 * (level.period_ms or 0)


def _differ(one: float, other: float) -> bool:
    return max(one, other) > _CHANGED * min(one, other)


def _from_to(old_ms: float, new_ms: float) -> str:
    return f"from {duration(old_ms)} to {duration(new_ms)}"


def _when(change: LoadChange) -> str:
    start, end = (f"{ms / 1000:,.1f} s" for ms in (change.start_ms, change.end_ms))
    frame = f" (frame {change.frame + 1:,})" if change.frame is not None else ""
    return {
        "step": f"At {start}{frame}",
        "creep": f"Little by little, from {start} to {end}",
        "spell": f"Between {start}{frame} and {end}",
    }[change.shape]


def _against_growth(part: str) -> str:
    if part == "wait":
        return "The wait now spins, or spins for longer. A wait that sleeps avoids that."
    if part == "app":
        return "Look for work that grows with the program's age, or for a core that has slowed."
    return "Look for more or larger work in a frame, or for objects that pile up in the driver."


def _sensors(result: Result, change: LoadChange) -> tuple[str, bool]:
    """The sensor of each unit that changed most, and whether any clock fell."""
    old, new = change.before.sensors, change.after.sensors
    said, fell = [], False
    for unit in "MHz", "°C":
        read = [s.name for s in result.timeline.sensors if s.unit == unit and s.name in old]
        if name := max(read, key=lambda name: abs(new[name] - old[name]), default=None):
            values = f"{old[name]:,.0f}", f"{new[name]:,.0f}"
            how = "stayed at" if values[0] == values[1] else f"went from {values[0]} to"
            said.append(f"{name} {how} {values[1]} {unit}")
            fell |= unit == "MHz" and old[name] > _CHANGED * new[name]
    return f"Meanwhile {listed(said)}." if said else "", fell


def memory_growth(evidence: Evidence) -> Iterator[Finding]:
    memory = evidence.result.memory
    if not memory or memory.growing_from_ms is None or memory.growing_to_ms is None:
        return
    minutes = (memory.growing_to_ms - memory.growing_from_ms) / _MINUTE_MS
    frames_a_minute = _MINUTE_MS / evidence.case.period_ms if evidence.case.frames else 0
    speed, leaks = memory.growth_mb_a_minute, memory.leaks
    if not (grows := speed * minutes >= _LEAST_GROWTH_MB):
        many = (leak for leak in leaks if leak.objects_a_minute * minutes >= _MANY_OBJECTS)
        leaks = [leak for leak in many if _kind(leak) != "event"]  # those have their own finding
    named = listed([_leaked(leak, frames_a_minute) for leak in leaks[:_LEAKS_NAMED]])
    cure = sentences("Release each, or make it once and reuse it.", evidence.switch("objects"))
    if not grows:
        if leaks:
            text = f"The program never releases {named}. They take little memory so far. {cure}"
            yield Finding(
                "memory-growth", text, title="OpenCL objects pile up", cause=leaks[0].call
            )
        return

    sure = sum(leak.mb_a_minute for leak in leaks) >= speed / 2
    if is_explained := sure or _may_explain(memory):
        why = f"Unreleased OpenCL objects {'probably ' * (not sure)}explain it: {named}. {cure}"
    elif memory.opencl_mb is None:
        why = "From outside, OpenCL's objects cannot be seen: `clprobe trace` counts them."
    else:
        why = sentences(
            "It is not in OpenCL's objects, so the program or the driver leaks host memory.",
            "A heap profiler, such as heaptrack or Android's heapprofd, finds where.",
            f"The program also never releases {named}." if leaks else "",
        )
    a_frame = f"{_size(speed / frames_a_minute)} a frame, or " if frames_a_minute else ""
    yield Finding(
        "memory-growth",
        title="Memory keeps growing",
        text=f"Memory grows by {a_frame}{_size(speed)} a minute, from "
        f"{memory.growing_from_ms / 1000:,.1f} s to the end. {why}",
        cause=leaks[0].call if is_explained else None,
    )


def _leaked(leak: Leak, frames_a_minute: float) -> str:
    if not frames_a_minute:
        rate = f"{counted(leak.objects_a_minute, _kind(leak))} a minute"
    elif (a_frame := leak.objects_a_minute / frames_a_minute) >= EVERY_FRAME:
        rate = f"{counted(a_frame, _kind(leak))} a frame"
    else:
        rate = f"1 {_kind(leak)} in {1 / a_frame:,.0f} frames"
    return f"{rate} from {leak.call}"


def _may_explain(memory: Memory) -> bool:
    """Whether objects of unknown size could hold that much. A program holds its compiled code."""
    unsized = [leak for leak in memory.leaks if not leak.mb_a_minute]
    most = sum(leak.objects_a_minute for leak in unsized) * _LARGEST_SMALL_OBJECT_MB
    is_large = any(_kind(leak) in ("program", "queue", "context") for leak in unsized)
    return is_large or most >= memory.growth_mb_a_minute / 2


def _kind(leak: Leak) -> str:
    """Every command makes an event, and each other function is named after what it makes."""
    if leak.call.startswith("clEnqueue"):
        return "event"
    kinds = ("kernel", "program", "image", "sampler", "queue", "context", "event")
    return next((kind for kind in kinds if kind in leak.call.lower()), "buffer")


def _size(mb: float) -> str:
    return f"{rounded(mb)} MB" if mb >= 0.1 else f"{rounded(1000 * mb)} kB"


def slow_start(evidence: Evidence) -> Iterator[Finding]:
    """In `versus`, that of the command that starts slowest."""
    starts = [(case.start_up, case) for case in evidence.result.cases if case.start_up]
    whose = evidence.result.start_up, evidence.case
    start, case = max(starts, key=lambda pair: pair[0].wall_ms) if starts else whose
    if not start or not case.frames or not _is_slow(start, case.period_ms):
        return
    subject = (
        f"The start-up of `{case.name}`" if evidence.result.command == "versus" else "Start-up"
    )
    parts = dict(sorted(start.parts_ms.items(), key=lambda item: -item[1]))
    weighty = [part for part, ms in parts.items() if ms >= _WORTH_A_WORD * start.wall_ms]
    division = [
        f"{duration(ms)} for {START_UP_PARTS.get(part, part)}"
        for part, ms in parts.items()
        if ms >= start.wall_ms / 100
    ]
    advice = {
        "building": evidence.switch("cache")
        or "Save the built programs, and load them with clCreateProgramWithBinary.",
        "tuning": f"It tuned afresh, with {counted(start.tuning_launches, 'trial launch')}. "
        + (evidence.switch("tuning") or "Save the local sizes that win."),
        "loading": "Load only the programs that the model uses.",
        "uploading": "Store the weights as the device needs them, and in fewer bytes.",
        "other": "The rest is the program's own work, and the driver's in first launches.",
    }
    yield Finding(
        "slow-start",
        title="Start-up is slow",
        text=sentences(
            f"{subject} takes {duration(start.wall_ms)}: {listed(division)}.",
            _use_of_cache(start),
            *(text for part, text in advice.items() if part in weighty),
        ),
        cause=next(iter(parts)),
    )


def _is_slow(start: StartUp, period_ms: float) -> bool:
    """Any program's first build loads the compiler, so one build is not held against it."""
    if not (parts := start.parts_ms):
        return False
    one_build = parts.get("building", 0) / max(start.programs_built, 1)
    is_preparing = start.wall_ms - parts.get("other", 0) - one_build >= _LONG_PREPARING_MS
    before_work = start.wall_ms - start.frames * period_ms
    return before_work >= (_LONG_START_MS if is_preparing else _VERY_LONG_START_MS)


def _use_of_cache(start: StartUp) -> str:
    built, loaded = (counted(n, "program") for n in (start.programs_built, start.programs_loaded))
    if not start.programs_loaded:
        return f"No cache of binaries was used: it built {built} from source."
    if start.programs_built:
        return f"A cache gave it {loaded}, but it built {built} from source."
    return f"A cache was used: it loaded {loaded}, and built none from source."
