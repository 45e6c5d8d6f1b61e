"""Findings about how often a program waits, and in which calls."""

from collections.abc import Iterator

from clprobe.findings import calls, wait_metrics
from clprobe.findings.evidence import NOTABLE, Evidence, launches, sentences
from clprobe.findings.remedies import WAITS_TO_TRY, Remedy, cures_of, remedy
from clprobe.result import Call, Finding
from clprobe.strategies.strategy import SLEEPING_WAITS
from clprobe.words import counted, duration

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
    if not wait_metrics.only_waits(evidence) or not (
        spins or blocked >= max(_BLOCKED_SHARE * evidence.case.period_ms, wait_metrics.LONG_WAIT_MS)
    ):
        return
    rows = (row for row in evidence.case.calls if row.name in calls.SUBMISSIONS)
    name = max(rows, key=lambda row: row.wait_wall_ms).name
    cpu = evidence.explain("wait", submitting.wait_cpu_ms)
    yield Finding(
        "queue-full",
        title=f"Enqueues {'spin' if spins else 'block'} because the queue is full",
        text=sentences(
            f"{name} waits {duration(submitting.wait_wall_ms)}{evidence.a_frame} for the device to "
            f"catch up, and uses {duration(cpu)} of CPU in that time.",
            "The enqueue itself is not slow.",
            "Keep fewer kernels in flight: every few launches, sleep until an earlier one is done."
            if spins
            else "It matters only if the thread has other work to do meanwhile.",
        ),
        cpu_ms=cpu,
        cause=name,
    )


def too_many_waits(evidence: Evidence) -> Iterator[Finding]:
    result, waits = evidence.result, wait_metrics.count(evidence)
    # Each run of each loop needs one wait, and so does each round trip.
    runs = sum(loop.per_second for loop in result.loops) * evidence.case.period_ms / 1000
    extra = waits - max(runs, 1) - evidence.habit("round-trips")
    if not evidence.case.frames or extra < _MANY_WAITS:
        return
    # One long wait would spin for as long as all the short ones, so that is a cause of its own.
    spins = wait_metrics.only_waits(evidence) and wait_metrics.spins_throughout(evidence)
    cpu = 0 if spins else evidence.explain("wait") * extra / waits
    call = wait_metrics.main_call(evidence)
    most = f", mostly in {call.name}" if call else ""
    dear = cpu / extra >= wait_metrics.SPIN_MS / 2
    fix = remedy(evidence, WAITS_TO_TRY, ["wait"]) if dear else Remedy("")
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


def wait_bound(evidence: Evidence) -> Iterator[Finding]:
    """Waits that neither spin nor crowd into one frame, but come very often."""
    if not wait_metrics.only_waits(evidence) or not evidence.weighs(evidence.unexplained["wait"]):
        return
    cpu, call = evidence.explain("wait"), wait_metrics.main_call(evidence)
    rate = 1000 * wait_metrics.count(evidence) / evidence.case.period_ms
    yield Finding(
        "wait-bound",
        title="Waiting for such short pieces of work is costly",
        text=f"The program waits {rate:,.0f} times a second, which takes {evidence.cpu(cpu)}. Give "
        "the device more work for each wait, such as several inputs at once.",
        cpu_ms=cpu,
        cause=call.name if call else None,
    )


def wait_billed_to_copy(evidence: Evidence) -> Iterator[Finding]:
    case, call = evidence.case, wait_metrics.main_call(evidence)
    wait, copy = wait_metrics.wall_ms(evidence), case.wall_ms.get("readback", 0)
    is_transfer = call and call.name in (*calls.READS, *calls.WRITES, *calls.MAPS)
    if call and is_transfer:
        wait, copy = call.wait_wall_ms, max(call.wall_ms - call.wait_wall_ms, 0)
    if wait < max(_MOSTLY_WAIT * copy, wait_metrics.LONG_WAIT_MS) or wait_metrics.saved_in_copy(
        evidence
    ):
        return
    seems = f"{duration(wait + copy)}, but only {duration(copy)} is the copy"
    if is_transfer or (not call and case.split_estimated):
        facts = f"{call.name if call else 'The blocking read'} seems to take {seems}"
        advice = "To time the copy alone, call clFinish before it."
    elif call and _is_inside_download(evidence, call):
        facts = f"A download that waits in {call.name} seems to take {seems}"
        advice = "To time the copy alone, let the device finish before you start the timer."
    else:
        return
    yield Finding(
        "wait-billed-to-copy",
        title="The copy only seems slow, because it waits for the kernels",
        text=sentences(
            f"{facts}. The rest is the device finishing the kernels.",
            evidence.switch("read"),
            advice,
        ),
        cause=call.name if call else None,
    )


def sleeping_wait(evidence: Evidence) -> Iterator[Finding]:
    case = evidence.case
    cpu, wall = case.cpu_ms.wait, case.wall_ms.get("wait", 0)
    # A spin that yields a busy core gets little CPU, but it never goes to sleep.
    never_sleeps = [each.sleeps for each in evidence.threads("caller")] == [0]
    asleep = 0 if never_sleeps else wall - evidence.with_ready_time(cpu)
    if not wait_metrics.only_waits(evidence) or set(cures_of(case)) & set(SLEEPING_WAITS):
        return
    if wall < wait_metrics.LONG_WAIT_MS or cpu > wait_metrics.QUARTER * wall or asleep < wall / 2:
        return
    explained = evidence.unexplained["wait"] < cpu
    if explained or evidence.weighs(cpu) or wait_metrics.cheaper_waits(evidence):
        return
    if wait_metrics.is_too_dear_for_its_size(evidence, evidence.parts["readback"]):
        return
    who = (
        "The program sleeps between its polls"
        if wait_metrics.polls(evidence)
        else "The driver sleeps"
    )
    amount = duration(cpu) if cpu >= _FINEST_MS else f"under {_FINEST_MS} ms"
    call = wait_metrics.main_call(evidence)
    yield Finding(
        "sleeping-wait",
        title="The wait is not the problem",
        text=f"{who} while the device works: {duration(wall)} of waiting"
        f"{f' in {call.name}' if call else ''} takes {amount} of CPU.",
        cause=call.name if call else None,
    )


def _is_inside_download(evidence: Evidence, call: Call) -> bool:
    """Libraries wait inside their own download function, where the user cannot see it."""
    result = evidence.result
    if result.command == "run" or not result.workload.readback_bytes:
        return False
    if call.name == "clFinish":  # and then they map, as OpenCV does
        return evidence.tally(*calls.MAPS).calls > evidence.tally(*calls.READS).calls
    return call.name == "clWaitForEvents" and bool(evidence.switch("read"))
