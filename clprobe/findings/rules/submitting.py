"""Findings about handing kernels to the driver."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import linear_regression, median

from clprobe.findings import calls
from clprobe.findings.evidence import EVERY_FRAME, NOTABLE, Evidence, launches, sentences, tally_of
from clprobe.findings.remedies import Remedy, remedy
from clprobe.result import Case, Finding, Operator
from clprobe.words import counted, duration, rounded

# Frameworks flush every 10 to 24 kernels on phones, which keeps the device fed.
_FLUSH_INTERVAL = 10
# Fewer flushes than this in a frame leave nothing to thin out.
_MANY_FLUSHES = 3
# A handful of events may simply be alive at the window's end.
_MANY_EVENTS = 20
# A kernel stands out if each launch costs this many times the usual, and more than waking a thread.
_OUTLIER = 5
_DEAR_LAUNCH_MS = 0.3
_FUSE = "Launch fewer kernels: fuse operators."


def flush_interval(case: Case) -> int | None:
    """The N of a flush=N that would drop at least half of the program's flushes, if any would."""
    flushes = tally_of(case, ["clFlush"]).calls
    if flushes < _MANY_FLUSHES or launches(case) < _MANY_FLUSHES:
        return None
    now = launches(case) / flushes
    return _FLUSH_INTERVAL if 2 * now <= _FLUSH_INTERVAL else round(min(4 * now, launches(case)))


def fewer_submissions(evidence: Evidence) -> list[str]:
    """The cures that give the driver less to submit."""
    cures = [f"flush={interval}"] if (interval := flush_interval(evidence.case)) else []
    replays = evidence.habit("replayed-launches") > launches(evidence.case)
    return cures if replays else [*cures, "replay"]


def leaked_events(evidence: Evidence) -> Iterator[Finding]:
    released = evidence.tally("clReleaseEvent").calls - evidence.tally("clRetainEvent").calls
    leaked, frames = evidence.habit("events") - released, max(evidence.case.frames, 1)
    in_flight = 2 * evidence.habit("events") if evidence.case.frames else 0
    if leaked < EVERY_FRAME or leaked * frames < max(_MANY_EVENTS, in_flight):
        return
    if _releases_later(evidence, released) > leaked / 2:
        return
    growth = _enqueue_growth(evidence)
    cpu = evidence.explain("enqueue", growth) if evidence.weighs(growth, NOTABLE) else None
    effect = (
        f"Enqueueing grows dearer as they pile up: by {evidence.cpu(cpu)} on average so far."
        if cpu
        else "They pile up in the driver for as long as the program runs."
    )
    yield Finding(
        "leaked-events",
        title="Events are never released",
        text=f"The program asks for {counted(leaked, 'event')}{evidence.a_frame} that it never "
        f"releases. {effect} Call clReleaseEvent on each, or pass NULL where none is needed.",
        cpu_ms=cpu,
        cause="clReleaseEvent",
    )


def profiling_queue(evidence: Evidence) -> Iterator[Finding]:
    profiled, reading = evidence.habit("profiled-launches"), "clGetEventProfilingInfo"
    if profiled <= launches(evidence.case) / 2 or evidence.tally(reading).calls:
        return
    if evidence.habit("events") and evidence.calls_in_whole_run(reading):
        return  # it keeps the events, and reads them at the end
    cost = evidence.tally(*calls.LAUNCHES).cpu_ms
    cpu = evidence.explain("enqueue", cost) if evidence.weighs(cost) else None
    yield Finding(
        "profiling-queue",
        title="The queue is profiled, and nobody reads the times",
        text=sentences(
            f"The queue has CL_QUEUE_PROFILING_ENABLE, so the driver times every launch, but the "
            f"program never calls {reading}.",
            f"Launches take {evidence.cpu(cpu)}, {_each(cost, profiled)} each, and the flag's "
            "share of that shows only without it."
            if cpu
            else "",
            "Make the queue without the flag.",
            evidence.switch("profiling"),
        ),
        cpu_ms=cpu,
        cause="CL_QUEUE_PROFILING_ENABLE",
    )


def slow_enqueue(evidence: Evidence) -> Iterator[Finding]:
    costs: dict[str, list[Operator]] = defaultdict(list)
    for launch in evidence.result.operators:
        costs[launch.name].append(launch)
    if len(costs) < 2 or evidence.result.command == "run":  # run's kernels are not the user's
        return
    a_frame = {n: sum(op.per_frame * op.enqueue_cpu_ms for op in own) for n, own in costs.items()}
    name, cpu = max(a_frame.items(), key=lambda item: item[1])
    launches = sum(op.per_frame for op in costs.pop(name))
    usual = median(op.enqueue_cpu_ms for others in costs.values() for op in others)
    stands_out = cpu / launches >= max(_OUTLIER * usual, _DEAR_LAUNCH_MS)
    if not stands_out or not evidence.weighs(min(cpu, evidence.unexplained["enqueue"])):
        return
    yield Finding(
        "slow-enqueue",
        title="One kernel is costly to enqueue",
        text=f"Enqueueing {name} takes {evidence.cpu(cpu)}: {_each(cpu, launches)} a launch, where "
        f"the others take {_each(usual, 1)}. Look at what sets it apart: many or large arguments, "
        "a buffer made with CL_MEM_USE_HOST_PTR, or a local size that keeps changing.",
        cpu_ms=evidence.explain("enqueue", cpu),
        cause=name,
    )


def enqueue_bound(evidence: Evidence) -> Iterator[Finding]:
    """A finding for the largest of flushes, arguments and launches, and any other that weighs."""
    left = evidence.unexplained["enqueue"]
    if not evidence.weighs(left):
        return
    flushes = min(evidence.tally("clFlush").cpu_ms, left)
    arguments = min(evidence.tally(*calls.ARGUMENTS).cpu_ms, left - flushes)
    shares = [(flushes, _flushes), (arguments, _arguments), (left - flushes - arguments, _launches)]
    largest = max(cpu for cpu, _ in shares)
    told = [(cpu, rule) for cpu, rule in shares if cpu == largest or evidence.weighs(cpu)]
    for cpu, describe in told:
        # Launches come last. What they need in flushes and arguments is theirs, unless it weighs.
        yield describe(
            evidence, evidence.explain("enqueue", left if describe is _launches else cpu)
        )


def _flushes(evidence: Evidence, cpu: float) -> Finding:
    count = evidence.tally("clFlush").calls
    facts = (
        f"clFlush takes {evidence.cpu(cpu)}: {counted(count, 'call')} of {_each(cpu, count)} each, "
        f"for {counted(launches(evidence.case), 'kernel')}."
    )
    title = "Flushing so often is costly" if count >= _MANY_FLUSHES else "Each flush is costly"
    fix = remedy(evidence, fewer_submissions(evidence), ["enqueue"], _FUSE)
    return _enqueue_finding(title, facts, cpu, "clFlush", fix)


def _arguments(evidence: Evidence, cpu: float) -> Finding:
    setting, unchanged = evidence.tally(*calls.ARGUMENTS), evidence.habit("unchanged-arguments")
    facts = f"{setting.costliest} takes {evidence.cpu(cpu)}, in {counted(setting.calls, 'call')}."
    otherwise = "Keep a kernel object for each launch, so that its arguments stay as they are."
    if unchanged < setting.calls / 2:
        return _enqueue_finding(
            "Setting arguments is costly", facts, cpu, setting.costliest, Remedy(otherwise)
        )
    facts += f" {min(unchanged / setting.calls, 1):.0%} of them set an argument that is unchanged."
    fix = remedy(evidence, ["args"], ["enqueue"], "Set fewer arguments: pack scalars in a struct.")
    return _enqueue_finding(
        "Unchanged arguments are set again and again", facts, cpu, setting.costliest, fix
    )


def _launches(evidence: Evidence, cpu: float) -> Finding:
    case = evidence.case
    apart = ("clFlush", *calls.ARGUMENTS, *calls.WAITS_AND_TRANSFERS, "clEnqueueUnmapMemObject")
    names = [row.name for row in case.calls if row.name.startswith("clEnqueue")]
    cause = evidence.tally(*set(names) - set(apart)).costliest or calls.LAUNCHES[0]
    own = evidence.tally(cause)
    rate = f"{counted(own.calls, 'call')} of {_each(own.cpu_ms, own.calls)}"
    if duration(own.cpu_ms) == duration(cpu):
        facts = f"{cause} takes {evidence.cpu(cpu)}: {rate}."
    else:
        is_whole = duration(cpu) == duration(evidence.parts["enqueue"])
        what = "Enqueueing" if is_whole else "Apart from the other findings, enqueueing"
        facts = (
            f"{what} takes {evidence.cpu(cpu)}. {cause} takes {duration(own.cpu_ms)}, in {rate}."
        )
    if cause in calls.LAUNCHES:
        title = "Submitting kernels one by one is costly"
        fix = remedy(evidence, ["replay"] if case.frames else [], ["enqueue"], _FUSE)
    elif cause in calls.REPLAYS:
        title = "Replaying recordings is costly"
        fix = Remedy(
            sentences("Put more kernels in each recording.", evidence.switch("recordings"))
        )
    else:
        title = "Commands between the kernels are costly"
        fix = Remedy("Enqueue fewer of them, or let a kernel do their work.")
    return _enqueue_finding(title, facts, cpu, cause, fix)


def _enqueue_finding(title: str, facts: str, cpu: float, cause: str | None, fix: Remedy) -> Finding:
    text = sentences(facts, fix.text)
    return Finding("enqueue-bound", text, cpu, cause, fix.strategy, title, fix.command)


def _each(cpu_ms: float, count: float) -> str:
    each = cpu_ms / count if count else cpu_ms
    return f"{rounded(1000 * each)} µs" if each < 1 else duration(each)


def _releases_later(evidence: Evidence, released: float) -> float:
    """A frame's share of the releases that the loop does not account for, such as at the end."""
    whole = evidence.calls_in_whole_run
    if not (steady := launches(evidence.case)):
        return 0
    frames = max(whole(*calls.LAUNCHES) / steady, 1)
    return (whole("clReleaseEvent") - whole("clRetainEvent")) / frames - released


def _enqueue_growth(evidence: Evidence) -> float:
    """How much more the mean frame spends on enqueueing than the program's first one did."""
    series, start_up = evidence.case.series, evidence.result.start_up
    costs = series.cpu_ms.get("enqueue", [])
    if len(costs) < 2:
        return 0
    # Frames of warm-up, and of other strategies' turns, leak too.
    first = (start_up.frames if start_up else 0) / len(evidence.result.cases)
    slope, _ = linear_regression(range(len(costs)), costs)
    return max(slope * (first + len(costs) / 2), 0)
