"""Findings about what an average hides: stalls, changes of load, memory and start-up.

The analysis has told these from noise already. None takes CPU out of the sight of other rules.
"""

from collections.abc import Iterator

from clprobe.findings import calls
from clprobe.findings.evidence import Evidence, sentences
from clprobe.result import Finding, Leak, Level, LoadChange, Memory, Result, Stalls
from clprobe.words import capitalised, counted, duration, listed, percentage, rounded

START_UP_PARTS = {
    "building": "building from source",
    "loading": "loading binaries",
    "tuning": "tuning",
    "uploading": "uploading",
    "other": "the rest",
}
_PLACES = {
    "app": "the program's own code",
    "upload": "uploads",
    "enqueue": "launches",
    "other_calls": "calls that launch nothing",
    "wait": "the wait for the device",
    "readback": "the readback",
    "driver_threads": "the driver's threads",
    "unattributed": "short-lived threads",
}
_MINUTE_MS = 60_000
_LEAST_GROWTH_MB = 2
_MANY_OBJECTS = 50  # that leak, however small they are
_LARGEST_SMALL_OBJECT_MB = 0.01  # an event or a kernel, whose size the driver does not give
# Start-up is long from the first of these, if the second goes on getting kernels and data ready.
# Whatever it goes on, it is long from the third.
_LONG_START_MS, _LONG_PREPARING_MS, _VERY_LONG_START_MS = 1000, 750, 3000
_WORTH_A_WORD = 0.15  # of start-up
_CHANGED = 1.1  # a period or a clock that differs by this factor


def stalls(evidence: Evidence) -> Iterator[Finding]:
    if not (found := evidence.result.stalls):
        return
    count, p99 = len(found.numbers), evidence.case.frame_ms.p99
    is_asleep = found.phase == "app" and found.extra_cpu_ms < found.extra_ms / 2
    which = (
        f"Frame {found.numbers[0]:,} of {found.frames:,} took {duration(found.slowest_ms)}"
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
        else f"the frames changed, at a load of about {percentage(loads[1])} of one core"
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
    period = evidence.case.period_ms if evidence.case.frames else 0

    def rate(amount: str, a_minute: float, a_frame: str) -> str:
        return f"{amount} a minute" + (f", or {a_frame} a frame" if period and a_minute else "")

    def held(leak: Leak) -> str:
        number = leak.objects_a_minute * (period / _MINUTE_MS if period else 1)
        return (
            f"{counted(number, _kind(leak))} a {'frame' if period else 'minute'} from {leak.call}"
        )

    speed, leaks = memory.growth_mb_a_minute, memory.leaks
    sized = sum(leak.mb_a_minute for leak in leaks)
    grows = speed * minutes >= _LEAST_GROWTH_MB
    # Events that leak have a finding of their own.
    piles = [
        x for x in leaks if x.objects_a_minute * minutes >= _MANY_OBJECTS and _kind(x) != "event"
    ]
    if not grows and not piles:
        return
    named = listed([held(leak) for leak in (leaks if grows else piles)[:3]])
    cure = sentences("Release each, or make it once and reuse it.", evidence.switch("objects"))
    cause = (leaks if grows else piles)[0].call if leaks else None
    if not grows:
        text = f"The program never releases {named}. They take little memory so far. {cure}"
    else:
        frame = _size(speed * period / _MINUTE_MS)
        text = (
            f"Memory grows by {rate(_size(speed), speed, frame)}, from "
            f"{memory.growing_from_ms / 1000:,.1f} s to the end. "
        )
        if sized >= speed / 2:
            text += f"Unreleased OpenCL objects explain it: {named}. {cure}"
        elif _may_explain(memory):
            text += f"Unreleased OpenCL objects probably explain it: {named}. {cure}"
        elif memory.opencl_mb is None:
            text += "From outside, OpenCL's objects cannot be seen: `clprobe trace` counts them."
        else:
            cause = None
            text += sentences(
                "It is not in OpenCL's objects, so the program or the driver leaks host memory.",
                "A heap profiler, such as heaptrack or Android's heapprofd, finds where.",
                f"The program also never releases {named}." if leaks else "",
            )
    title = "Memory keeps growing" if grows else "OpenCL objects pile up"
    yield Finding("memory-growth", title=title, text=text, cause=cause)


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
    start = evidence.result.start_up
    if not start or not start.parts_ms or not evidence.case.frames:
        return
    parts = start.parts_ms
    before_work = start.wall_ms - start.frames * evidence.case.period_ms
    is_preparing = start.wall_ms - parts["other"] >= _LONG_PREPARING_MS
    if before_work < (_LONG_START_MS if is_preparing else _VERY_LONG_START_MS):
        return
    weighty = [p for p in START_UP_PARTS if parts.get(p, 0) >= _WORTH_A_WORD * start.wall_ms]
    shown = sorted((p for p in parts if parts[p] >= 0.01 * start.wall_ms), key=lambda p: -parts[p])
    division = listed([f"{duration(parts[p])} for {START_UP_PARTS.get(p, p)}" for p in shown])
    built, loaded = (counted(n, "program") for n in (start.programs_built, start.programs_loaded))
    if not start.programs_loaded:
        cache = f"it built {built} from source, and loaded no cached binary"
    elif start.programs_built:
        cache = f"a cache gave it {loaded}, but it built {start.programs_built:,} from source"
    else:
        cache = f"a cache was used, and gave it {loaded}"
    if "tuning" in weighty:
        cache += f", and it tuned again, with {counted(start.tuning_launches, 'trial launch')}"
    switches = [evidence.switch("cache") * ("building" in weighty)]
    switches += [evidence.switch("tuning") * ("tuning" in weighty)]
    yield Finding(
        "slow-start",
        title="Start-up is slow",
        text=sentences(
            f"Start-up takes {duration(start.wall_ms)}: {division}. {capitalised(cache)}.",
            "Save the built programs, and load them with clCreateProgramWithBinary."
            * ("building" in weighty and not switches[0]),
            "Save the local sizes that win." * ("tuning" in weighty and not switches[1]),
            *switches,
            "Store the weights as the device needs them, and in fewer bytes."
            * ("uploading" in weighty),
            "The rest is the program's own work, and the driver's in each kernel's first launch."
            * (shown[0] == "other"),
        ),
        cause=shown[0],
    )
