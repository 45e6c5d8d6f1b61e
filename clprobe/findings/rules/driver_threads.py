"""Findings about the driver's own threads, which spin, copy, submit, or wait for a core."""

import math
import re
from collections.abc import Iterator

from clprobe.findings import calls, commands
from clprobe.findings.evidence import EVERY_FRAME, NOTABLE, Evidence, launches, named, sentences
from clprobe.findings.remedies import Remedy, cures_of, remedy
from clprobe.findings.rules.submitting import fewer_submissions
from clprobe.result import Finding, Thread
from clprobe.strategies.strategy import kind
from clprobe.words import duration, listed

# A strategy that leaves less than this share of the threads' load has shown that they had work.
_RELIEVED = 0.5
# A thread is awake nearly all the time from this share of it, and a device rests below the second.
_AWAKE = 0.85
_RESTING = 0.7
# A thread starves the device if it waits for a core for this share of a frame's latency, and that
# and its work together fill the second share.
_STARVING = 0.4
_FILLS_THE_FRAME = 0.7
# Bytes in a millisecond. Any processor copies at the first rate, and none is below the second.
_BRISK_COPY = 800_000
_SLOWEST_COPY = 100_000
# What drivers call their threads, as Mali's mali-cmar-backend and Mesa's cs0.
_SUBMITS = re.compile(r"submit|cmar|:cs\d", re.IGNORECASE)
_COPIES = re.compile(r"stag(e|ing)|copy|upload|transfer|dma", re.IGNORECASE)
_PIN = (
    "Write the input straight into a mapped CL_MEM_ALLOC_HOST_PTR buffer, or upload it from such a "
    "mapping (pinned memory), which the device reads by itself."
)


def idle_spin(evidence: Evidence) -> Iterator[Finding]:
    spinning = [thread for thread in evidence.threads("driver") if _spins_idly(evidence, thread)]
    if not spinning:
        return
    cpu = evidence.explain("driver_threads", sum(thread.cpu_ms for thread in spinning))
    facts = f"The driver's thread {named(spinning[0])} runs all the time"
    release = (
        "Release every queue and context that the program does not need, since a driver may poll "
        "for each."
    )
    if _sets_callbacks(evidence):
        release += " Do without clSetEventCallback, which sets some drivers spinning."
    trial = None
    if proof := _proof_of_idling(evidence, spinning[0]):
        text = (
            f"{facts}, {proof}, and takes {evidence.cpu(cpu)}. Giving it less work cannot help. "
            f"{release} If it stays, report it to the driver's vendor."
        )
    else:
        fix = _less_work(evidence)
        text = sentences(
            f"{facts}, and takes {evidence.cpu(cpu)}. {release}",
            "If it stays, the thread may be overloaded instead.",
            fix.text,
        )
        trial = fix.command
    yield Finding(
        "idle-spin",
        title="A thread of the driver never sleeps",
        text=text,
        cpu_ms=cpu,
        cause=spinning[0].name,
        command=trial or commands.sample_stacks(evidence.result),
    )


def starving_thread(evidence: Evidence) -> Thread | None:
    """A driver's thread whose waits for a core set the frame's length."""
    latency = evidence.case.frame_ms.mean
    if not evidence.case.frames or evidence.case.wall_ms.get("wait", 0) < _STARVING * latency:
        return None  # the program does not wait for the device, so it is not the device that lags
    for thread in evidence.threads("driver"):
        ready = thread.ready_ms or 0
        # On a machine that is busy all round, the program's own threads wait for cores too.
        is_held_up = ready >= max(_STARVING * latency, 2 * evidence.callers_ready_ms)
        has_work = evidence.weighs(thread.cpu_ms) and not _spins_idly(evidence, thread)
        if is_held_up and has_work and thread.cpu_ms + ready >= _FILLS_THE_FRAME * latency:
            return thread
    return None


def starved_device(evidence: Evidence) -> Iterator[Finding]:
    """It leaves the thread's CPU to later rules, since a better core does not remove that."""
    if not (thread := starving_thread(evidence)):
        return
    cores = [core for core, share in thread.cores.items() if share >= NOTABLE]
    where = f" It ran on core{'s' * (len(cores) > 1)} {listed(cores)}." if cores else ""
    yield Finding(
        "contended",
        title="The device starves while the driver's busy thread waits for its core",
        text=f"The driver's thread {named(thread)} takes {evidence.cpu(thread.cpu_ms)}, and waits "
        f"{duration(thread.ready_ms or 0)} more for a core. The device gets its work that much "
        f"later.{where} Give it a free, fast core. A thread inherits its cores and its priority, "
        "so make the context before you pin any thread, or move it with taskset -p.",
        cpu_ms=thread.cpu_ms,
        cause=thread.name,
    )


def staged_upload(evidence: Evidence) -> Iterator[Finding]:
    thread = next((t for t in evidence.threads("driver") if _copies(evidence, t)), None)
    if not thread:
        return
    cpu, (_, size) = evidence.explain("driver_threads", thread.cpu_ms), evidence.async_uploads
    yield Finding(
        "driver-threads",
        title="A thread of the driver copies the upload",
        text=f"The driver's thread {named(thread)} takes {evidence.cpu(cpu)}. It wakes for each "
        f"non-blocking upload from ordinary memory ({size:,.0f} bytes a frame), which it must copy "
        f"for the device. {_PIN}",
        cpu_ms=cpu,
        cause=thread.name,
    )


def driver_threads(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.weighs(evidence.unexplained["driver_threads"]):
        return
    cpu = evidence.explain("driver_threads")
    left = [
        thread
        for thread in evidence.threads("driver")
        if not (_spins_idly(evidence, thread) or _copies(evidence, thread))
    ]
    busiest = next(iter(left), None)
    whose = "other threads" if len(left) < len(evidence.threads("driver")) else "threads"
    most = f", and the busiest is {named(busiest)}" if busiest else ""
    if busiest and evidence.never_rests(busiest):
        most += ", which never sleeps: it is overloaded, or it spins"
    fix = _less_work(evidence)
    doubt = "If that does not help, it may be copying the non-blocking upload instead."
    yield Finding(
        "driver-threads",
        title="The driver's own threads are busy",
        text=sentences(
            f"The driver's {whose} take {evidence.cpu(cpu)}{most}.",
            fix.text,
            f"{doubt} {_PIN}" if busiest and _may_copy(evidence, busiest) else "",
        ),
        cpu_ms=cpu,
        cause=busiest.name if busiest else None,
        strategy=fix.strategy,
        command=fix.command if fix.strategy else commands.sample_stacks(evidence.result),
    )


def _less_work(evidence: Evidence) -> Remedy:
    cures = fewer_submissions(evidence) if evidence.case.frames else []
    return remedy(evidence, cures, ["driver_threads"], "Give it fewer kernels: fuse operators.")


def _may_copy(evidence: Evidence, thread: Thread) -> bool:
    """It wakes about once an upload, there are bytes enough, and nothing shows that it submits."""
    uploads, size = evidence.async_uploads
    wakes_for_uploads = uploads >= EVERY_FRAME and (thread.sleeps or 0) <= 2 * uploads + 1
    submits = _makes(evidence, thread, "submit") or _SUBMITS.search(thread.name)
    if not wakes_for_uploads or submits or thread.sleeps == 0 or _fewer_submissions_help(evidence):
        return False
    return size >= _SLOWEST_COPY * thread.cpu_ms or bool(_COPIES.search(thread.name))


def _copies(evidence: Evidence, thread: Thread) -> bool:
    """A thread that is behind with its launches wakes once a frame too, but is slower than this."""
    is_brisk = evidence.async_uploads[1] >= _BRISK_COPY * thread.cpu_ms
    is_telling = is_brisk or bool(_COPIES.search(thread.name))
    return evidence.weighs(thread.cpu_ms, NOTABLE) and is_telling and _may_copy(evidence, thread)


def _fewer_submissions_help(evidence: Evidence) -> bool:
    return any(
        case.cpu_ms.driver_threads < _RELIEVED * evidence.parts["driver_threads"]
        for case in evidence.result.cases[1:]
        if not case.failure and {"replay", "flush"} & set(map(kind, cures_of(case)))
    )


def _spins_idly(evidence: Evidence, thread: Thread) -> bool:
    """An overloaded thread never sleeps either, so this needs a sign that it has no work."""
    if _makes(evidence, thread, "submit") or _was_relieved(evidence):
        return False
    # Some drivers begin to poll when they have more than one queue to serve.
    has_queues = evidence.calls_in_whole_run(*calls.OBJECTS["queue"][0]) > 1
    return bool(_proof_of_idling(evidence, thread)) or (has_queues and evidence.never_rests(thread))


def _proof_of_idling(evidence: Evidence, thread: Thread) -> str | None:
    """A clause on why the thread cannot have had work all the time."""
    period, busy = evidence.case.period_ms, evidence.device_busy_ms
    is_awake = thread.cpu_ms + (thread.ready_ms or 0) >= _AWAKE * period
    if is_awake and busy < _RESTING * period and evidence.weighs(thread.cpu_ms, NOTABLE):
        return f"though the device has work for at most {busy / period:.0%} of it"
    if not evidence.never_rests(thread):
        return None
    if _makes(evidence, thread, "wait") > launches(evidence.case):
        return "only to ask the Linux kernel again and again whether the device is done"
    return "whether or not it has work" if _was_busy_before_launching(evidence, thread) else None


def _makes(evidence: Evidence, thread: Thread, purpose: str) -> float:
    """The calls of those ioctls of one purpose in which this thread has a part."""
    own = (each for each in evidence.case.ioctls if str(thread.tid) in each.places)
    return sum(each.calls for each in own if each.purpose == purpose)


def _sets_callbacks(evidence: Evidence) -> bool:
    return "callback" in cures_of(evidence.case) or evidence.tally("clSetEventCallback").calls > 0


def _was_relieved(evidence: Evidence) -> bool:
    """By load, since a spin's CPU a frame also falls when the frames get shorter."""
    baseline, *others = (
        case.cpu_ms.driver_threads / case.period_ms
        for case in evidence.result.cases
        if case.period_ms and not case.failure
    )
    return any(load < _RELIEVED * baseline for load in others)


def _was_busy_before_launching(evidence: Evidence, thread: Thread) -> bool:
    """The timelines of `run` and `watch` do not show that time."""
    result = evidence.result
    if result.command in ("run", "watch"):
        return False
    launched = (each.first_end_ms for each in result.events if each.kind == "kernel")
    first_launch = min(launched, default=math.inf)
    loads = (each.single_core_pct for each in result.timeline.threads if each.tid == thread.tid)
    timed = zip(result.timeline.time_ms, next(loads, []), strict=False)
    usual = 100 * thread.cpu_ms / evidence.case.period_ms
    return any(time < first_launch and load > usual / 2 for time, load in timed)
