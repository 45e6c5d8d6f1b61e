"""Findings about waiting for the device."""

from collections.abc import Iterator

from clprobe.analysis.findings import calls
from clprobe.analysis.findings.evidence import (
    EVERY_FRAME,
    NOTABLE,
    Evidence,
    counted,
    launches,
    sentences,
)
from clprobe.analysis.findings.remedies import (
    SLEEPING_WAITS,
    Remedy,
    added_cures,
    cures_of,
    remedy,
)
from clprobe.analysis.words import duration
from clprobe.capture.runtimes import kernels_run_in
from clprobe.result import Call, Case, Finding

# Going to sleep and waking costs some tens of microseconds. A wait that costs this much spins:
_SPIN_MS = 0.2  # if it is awake for nearly all of its length, or if it weighs
_NEARLY_ALL = 0.8
_PARTIAL_SPIN_MS = 0.5  # if it is awake for a quarter of it
_QUARTER = 0.25
# Waits shorter than this are not worth a remark.
_LONG_WAIT_MS = 1.0
# Dividing a call into a wait and its own work is no finer than this.
_FINEST_MS = 0.1
# Enqueues that block for this share of the time are held up by the device, not by chance.
_BLOCKED_SHARE = 0.2
# A frame may well wait for an upload and for an output or two. This many more are a habit.
_MANY_WAITS = 4
# A read is mostly a wait if that takes this many times as long as the copy.
_MOSTLY_WAIT = 3


def queue_full(evidence: Evidence) -> Iterator[Finding]:
    submitting = evidence.tally(*calls.SUBMISSIONS)
    blocked = submitting.wait_wall_ms - evidence.callers_ready_ms
    spins = evidence.weighs(submitting.wait_cpu_ms, NOTABLE)
    if not _only_waits(evidence) or not (
        spins or blocked >= max(_BLOCKED_SHARE * evidence.case.period_ms, _LONG_WAIT_MS)
    ):
        return
    rows = (row for row in evidence.case.calls if row.name in calls.SUBMISSIONS)
    name = max(rows, key=lambda row: row.wait_wall_ms).name
    cpu = evidence.explain("wait", submitting.wait_cpu_ms)
    yield Finding(
        "queue-full",
        title=f"Enqueues {'spin' if spins else 'block'} because the queue is full",
        text=f"{name} waits {duration(submitting.wait_wall_ms)}{evidence.a_frame} for the device "
        f"to catch up, and uses {duration(cpu)} of CPU in that time. The enqueue itself is not "
        "slow. Keep fewer kernels in flight: every few launches, sleep until an earlier one has "
        "finished.",
        cpu_ms=cpu,
        cause=name,
    )


def too_many_waits(evidence: Evidence) -> Iterator[Finding]:
    result, waits = evidence.result, _waits(evidence)
    # Each run of each loop needs one wait, and so does each round trip.
    runs = sum(loop.per_second for loop in result.loops) * evidence.case.period_ms / 1000
    extra = waits - max(runs, 1) - evidence.habit("round-trips")
    if not evidence.case.frames or extra < _MANY_WAITS:
        return
    # One long wait would spin for as long as all the short ones, so that is a cause of its own.
    spins = _only_waits(evidence) and _spins_throughout(evidence)
    cpu = 0 if spins else evidence.explain("wait") * extra / waits
    call = _waiting_call(evidence)
    most = f", mostly in {call.name}" if call else ""
    dear = cpu / extra >= _SPIN_MS / 2
    fix = remedy(evidence, SLEEPING_WAITS, ["wait"]) if dear else Remedy("")
    yield Finding(
        "too-many-waits",
        title="The program waits many times in each frame",
        text=sentences(
            f"The program waits {waits:,.0f} times a frame for "
            f"{counted(launches(evidence.case), 'kernel')}{most}.",
            f"The extra waits take {evidence.cpu(cpu)}, and the device idles after each."
            if cpu
            else "The device idles after each wait.",
            "A queue keeps its kernels in order by itself, so wait once, for the frame's output.",
            evidence.switch("waits"),
            f"Until then, use or try `{fix.strategy}` for cheaper waits." if fix.strategy else "",
        ),
        cpu_ms=cpu or None,
        cause=call.name if call else None,
        strategy=fix.strategy,
        command=fix.command,
    )


def spinning_wait(evidence: Evidence) -> Iterator[Finding]:
    if not _only_waits(evidence):
        return
    wall, call = _wait_wall_ms(evidence), _waiting_call(evidence)
    # A spin that starts afresh in every read looks like the copy's own cost, until a wait that
    # sleeps has saved it.
    in_copy = _saved_in_copy(evidence)
    if not in_copy and not _spins(evidence):
        return
    cpu = evidence.explain("wait") + evidence.explain("readback", in_copy)
    where = f" in {call.name}" if call else ""
    facts = f"takes {evidence.cpu(cpu)}, in {duration(wall + in_copy)} of wall time."
    if (ready := min(evidence.with_ready_time(cpu), wall) - cpu) > _QUARTER * wall:
        facts += f" For {duration(ready)} of that, other threads had the core."
    title = "The driver spins while it waits"
    if _polls(evidence):
        title = "The program spins while it waits"
        facts = f"The program polls clGetEventInfo in its own loop. That {facts}"
        advice = "Sleep between the checks, or until clSetEventCallback wakes the thread."
        fix = Remedy(sentences(advice, evidence.switch("polling")))
    elif call and _is_hidden(evidence, call):
        title = "The driver spins inside a call that should not block"
        facts = f"The driver waits for the device{where}. That {facts}"
        advice = (
            "Before that call, flush and sleep until the last kernel has finished, by polling its "
            "event between naps or with clSetEventCallback."
        )
        fix = _measured_only(evidence) or Remedy(advice)
    else:
        facts = f"Waiting{where} {facts}"
        throttle = ["throttle"] * ("cl_khr_throttle_hints" in evidence.result.device.extensions)
        otherwise = "Sleep for most of the frame's usual length before waiting."
        fix = remedy(evidence, [*SLEEPING_WAITS, *throttle], ["wait", "readback"], otherwise)
    yield Finding(
        "spinning-wait",
        title=title,
        text=sentences(facts, fix.text),
        cpu_ms=cpu,
        cause=call.name if call else None,
        strategy=fix.strategy,
        command=fix.command,
    )


def spinning_callback(evidence: Evidence) -> Iterator[Finding]:
    """A program that sleeps until a callback, on a driver whose thread then spins in its place."""
    case, threads = evidence.case, evidence.threads("driver")
    # Some programs set callbacks only to tidy up, and wait in another way.
    waits_itself = case.wall_ms.get("wait", 0) > _QUARTER * case.frame_ms.mean
    uses_callbacks = evidence.tally("clSetEventCallback").calls >= EVERY_FRAME and not waits_itself
    if not threads or not (uses_callbacks or "callback" in cures_of(case)):
        return
    thread = threads[0]
    awake, latency = thread.cpu_ms + (thread.ready_ms or 0), case.frame_ms.mean
    waited = case.wall_ms["wait"] if waits_itself else latency
    if not evidence.weighs(thread.cpu_ms) or not _NEARLY_ALL * waited <= awake <= latency:
        return
    otherwise = "Instead of a callback, poll the event between naps."
    cures = [] if uses_callbacks else ["poll", "predict"]
    fix = remedy(evidence, cures, ["driver_threads"], otherwise)
    yield Finding(
        "spinning-wait",
        title="A thread of the driver spins until the callback is due",
        text=sentences(
            f"The driver's thread {thread.name} takes {evidence.cpu(thread.cpu_ms)}, about as long "
            "as the program sleeps for its callback.",
            fix.text,
        ),
        cpu_ms=evidence.explain("driver_threads", thread.cpu_ms),
        cause=thread.name,
        strategy=fix.strategy,
        command=fix.command,
    )


def wait_billed_to_copy(evidence: Evidence) -> Iterator[Finding]:
    case, call = evidence.case, _waiting_call(evidence)
    wait, copy = _wait_wall_ms(evidence), case.wall_ms.get("readback", 0)
    if wait < max(_MOSTLY_WAIT * copy, _LONG_WAIT_MS) or _saved_in_copy(evidence):
        return
    seems = f"{duration(wait + copy)}, but only {duration(copy)} is the copy"
    if call.name in (*calls.READS, *calls.MAPS) if call else case.split_estimated:
        facts = f"{call.name if call else 'The blocking read'} seems to take {seems}"
        advice = "To time the copy alone, call clFinish before it."
    elif call and call.name == "clFinish" and _downloads_by_map(evidence):
        # Libraries do this inside their own download function, where the user cannot see it.
        facts = f"A download that calls clFinish and then maps seems to take {seems}"
        advice = "To time the copy alone, start the timer after a clFinish of your own."
    else:
        return
    yield Finding(
        "wait-billed-to-copy",
        title="The download only seems slow: it waits for the kernels",
        text=sentences(
            f"{facts}. The rest is the device finishing the kernels.",
            evidence.switch("read"),
            advice,
        ),
        cause=call.name if call else None,
    )


def sleeping_wait(evidence: Evidence) -> Iterator[Finding]:
    result, case = evidence.result, evidence.case
    cpu, wall = case.cpu_ms.wait, case.wall_ms.get("wait", 0)
    asleep = wall - cpu - evidence.callers_ready_ms
    if not _only_waits(evidence) or set(cures_of(case)) & set(SLEEPING_WAITS):
        return
    if wall < _LONG_WAIT_MS or cpu > _QUARTER * wall or asleep < wall / 2:
        return
    explained = evidence.unexplained["wait"] < cpu
    if explained or evidence.weighs(cpu) or any(map(_is_cheaper, _other_waits(evidence))):
        return
    who = "The program sleeps between its polls" if _polls(evidence) else "The driver sleeps"
    amount = duration(cpu) if cpu >= _FINEST_MS else f"under {_FINEST_MS} ms"
    call = _waiting_call(evidence) if result.command != "run" else None
    yield Finding(
        "sleeping-wait",
        title="The wait is not the problem",
        text=f"{who} while the device works: {duration(wall)} of waiting"
        f"{f' in {call.name}' if call else ''} take {amount} of CPU.",
        cause=call.name if call else None,
    )


def _only_waits(evidence: Evidence) -> bool:
    """On some CPU runtimes, the thread that seems to wait is computing."""
    return kernels_run_in(evidence.result.device) not in ("enqueue", "wait")


def _waits(evidence: Evidence) -> float:
    return evidence.habit("waits") or evidence.case.waits_per_frame


def _wait_wall_ms(evidence: Evidence) -> float:
    """Without the time that enqueues spend on a full queue."""
    in_enqueues = evidence.tally(*calls.SUBMISSIONS).wait_wall_ms
    return max(evidence.case.wall_ms.get("wait", 0) - in_enqueues, 0)


def _waiting_call(evidence: Evidence) -> Call | None:
    rows = (r for r in evidence.case.calls if r.wait_wall_ms and r.name not in calls.SUBMISSIONS)
    return max(rows, key=lambda row: row.wait_wall_ms, default=None)


def _polls(evidence: Evidence) -> bool:
    return evidence.habit("polled") > 0.5


def _is_hidden(evidence: Evidence, call: Call) -> bool:
    """Whether the program did not ask to wait there, as with a non-blocking read."""
    if call.name in calls.WAITS:
        return False
    hidden = evidence.habit("hidden-waits") >= EVERY_FRAME
    in_enqueues = evidence.tally(*calls.SUBMISSIONS).wait_wall_ms >= _LONG_WAIT_MS
    return call.name not in calls.WAITS_AND_TRANSFERS or (hidden and not in_enqueues)


def _downloads_by_map(evidence: Evidence) -> bool:
    maps, reads = evidence.tally(*calls.MAPS), evidence.tally(*calls.READS)
    return maps.calls > reads.calls and bool(evidence.result.workload.readback_bytes)


def _spins_throughout(evidence: Evidence) -> bool:
    cpu = evidence.unexplained["wait"]
    is_awake = evidence.with_ready_time(cpu) >= _NEARLY_ALL * _wait_wall_ms(evidence)
    return is_awake and cpu / max(_waits(evidence), 1) >= _SPIN_MS


def _spins(evidence: Evidence) -> bool:
    case, cpu = evidence.case, evidence.unexplained["wait"]
    if cpu < min(NOTABLE * evidence.total, _LONG_WAIT_MS):
        return False
    if _spins_throughout(evidence):
        return True
    if case.split_estimated and cpu < _QUARTER * case.cpu_ms.readback:
        return False  # within the error of dividing a costly read
    each = cpu / max(_waits(evidence), 1)
    is_partial = each >= _PARTIAL_SPIN_MS and cpu >= _QUARTER * _wait_wall_ms(evidence)
    return is_partial or (evidence.weighs(cpu) and each >= _SPIN_MS)


def _other_waits(evidence: Evidence) -> list[Case]:
    """The strategies that differ from the baseline only in how they wait."""
    result = evidence.result
    changes = ((case, set(added_cures(result, case))) for case in result.cases[1:])
    return [case for case, cures in changes if cures and cures <= set(SLEEPING_WAITS)]


def _is_cheaper(case: Case) -> bool:
    versus = case.vs_baseline
    return bool(versus and versus.verdict == "lower" and versus.cpu_ratio < 1 - _QUARTER)


def _saved_in_copy(evidence: Evidence) -> float:
    copies = [case.cpu_ms.readback for case in _other_waits(evidence) if _is_cheaper(case)]
    saved = evidence.parts["readback"] - min(copies, default=evidence.parts["readback"])
    return saved if evidence.weighs(saved) else 0


def _measured_only(evidence: Evidence) -> Remedy | None:
    """For a wait that the library may be unable to replace: a cure only if it has been seen to."""
    fix = remedy(evidence, SLEEPING_WAITS, ["wait", "readback"])
    return fix if any(case.name == fix.strategy for case in evidence.result.cases[1:]) else None
