"""Findings about a wait that keeps a core busy."""

from collections.abc import Iterator

from clprobe.findings import calls, commands, wait_metrics
from clprobe.findings.evidence import EVERY_FRAME, Evidence, sentences
from clprobe.findings.remedies import WAITS_TO_TRY, Remedy, cures_of, remedy
from clprobe.result import Call, Finding
from clprobe.strategies.extensions import can_throttle
from clprobe.words import duration

# One call is said to hold the whole wait from this share of it.
_ALL = 0.98


def spinning_wait(evidence: Evidence) -> Iterator[Finding]:
    if not wait_metrics.only_waits(evidence):
        return
    wall, call = wait_metrics.wall_ms(evidence), wait_metrics.main_call(evidence)
    in_copy = wait_metrics.saved_in_copy(evidence)
    if not in_copy and not wait_metrics.spins(evidence):
        return
    cpu = evidence.explain("wait") + evidence.explain("readback", in_copy)
    where = f" in {call.name}" if call else ""
    is_shared = call and call.wait_cpu_ms < _ALL * evidence.parts["wait"] and not in_copy
    facts = f"takes {evidence.cpu(cpu)}, in {duration(wall + in_copy)} of wall time."
    if (ready := min(evidence.with_ready_time(cpu), wall) - cpu) > wait_metrics.QUARTER * wall:
        facts += f" For {duration(ready)} of that, other threads had the core."
    title = "The driver spins while it waits"
    if wait_metrics.polls(evidence):
        title = "The program spins while it waits"
        facts = f"The program polls clGetEventInfo in its own loop. That {facts}"
        advice = "Sleep between the checks, for 50 µs at first and up to 1 ms. Then measure again."
        fix = Remedy(advice, command=commands.trace_again(evidence.result))
    elif call and _is_hidden(evidence, call):
        title = "The driver spins inside a call that should not block"
        facts = f"The driver waits for the device{where}. That {facts}"
        advice = (
            "Before that call, flush and sleep until the last kernel has finished, by polling its "
            "event between naps. Then measure again."
        )
        unmeasured = Remedy(advice, command=commands.trace_again(evidence.result))
        fix = _measured_only(evidence) or unmeasured
    else:
        facts = f"Waiting, mostly{where}, {facts}" if is_shared else f"Waiting{where} {facts}"
        throttle = ["throttle"] if can_throttle(evidence.result.device) else []
        otherwise = "Sleep for most of the frame's usual length before waiting."
        fix = remedy(evidence, [*WAITS_TO_TRY, *throttle], ["wait", "readback"], otherwise)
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
    waits_itself = case.wall_ms.get("wait", 0) > wait_metrics.QUARTER * case.frame_ms.mean
    uses_callbacks = evidence.tally("clSetEventCallback").calls >= EVERY_FRAME and not waits_itself
    if not threads or not (uses_callbacks or "callback" in cures_of(case)):
        return
    thread = threads[0]
    awake, latency = thread.cpu_ms + (thread.ready_ms or 0), case.frame_ms.mean
    waited = case.wall_ms["wait"] if waits_itself else latency
    is_as_long = wait_metrics.NEARLY_ALL * waited <= awake <= latency / wait_metrics.NEARLY_ALL
    if not is_as_long or not evidence.weighs(thread.cpu_ms) or thread.sleeps == 0:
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


def _is_hidden(evidence: Evidence, call: Call) -> bool:
    """Whether the program did not ask to wait there, as with a non-blocking read."""
    if call.name in calls.WAITS:
        return False
    hidden = evidence.habit("hidden-waits") >= EVERY_FRAME
    in_enqueues = evidence.tally(*calls.SUBMISSIONS).wait_wall_ms >= wait_metrics.LONG_WAIT_MS
    return call.name not in calls.WAITS_AND_TRANSFERS or (hidden and not in_enqueues)


def _measured_only(evidence: Evidence) -> Remedy | None:
    """For a wait that the library may be unable to replace: a cure only if it has been seen to."""
    fix = remedy(evidence, WAITS_TO_TRY, ["wait", "readback"])
    return fix if any(case.name == fix.strategy for case in evidence.result.cases[1:]) else None
