"""What the figures say of the baseline's wait: where it is, how long, and whether it spins."""

from clprobe.findings import calls
from clprobe.findings.evidence import NOTABLE, Evidence
from clprobe.findings.remedies import added_cures
from clprobe.formats.capture.runtimes import kernels_run_in
from clprobe.result import Call, Case
from clprobe.strategies.strategy import SLEEPING_WAITS

# Going to sleep and waking costs some tens of microseconds. A wait that costs this much spins:
SPIN_MS = 0.2  # if it is awake for nearly all of its length, or if it weighs
NEARLY_ALL = 0.8
_PARTIAL_SPIN_MS = 0.5  # if it is awake for a quarter of it
QUARTER = 0.25
_SURE_SPIN_MS = 2.0  # whatever else is known of it
# Even uncached memory gives far more bytes in a millisecond, so fewer do not explain the time.
_BYTES_A_MS = 10_000
# Waits shorter than this are not worth a remark.
LONG_WAIT_MS = 1.0


def only_waits(evidence: Evidence) -> bool:
    """On some CPU runtimes, the thread that seems to wait is computing."""
    return kernels_run_in(evidence.result.device) not in ("enqueue", "wait")


def count(evidence: Evidence) -> float:
    return evidence.habit("waits") or evidence.case.waits_per_frame


def wall_ms(evidence: Evidence) -> float:
    """Without the time that enqueues spend on a full queue."""
    in_enqueues = evidence.tally(*calls.SUBMISSIONS).wait_wall_ms
    return max(evidence.case.wall_ms.get("wait", 0) - in_enqueues, 0)


def main_call(evidence: Evidence) -> Call | None:
    rows = (r for r in evidence.case.calls if r.wait_wall_ms and r.name not in calls.SUBMISSIONS)
    return max(rows, key=lambda row: row.wait_wall_ms, default=None)


def polls(evidence: Evidence) -> bool:
    return evidence.habit("polled") > 0.5


def spins_throughout(evidence: Evidence) -> bool:
    cpu = evidence.unexplained["wait"]
    is_awake = evidence.with_ready_time(cpu) >= NEARLY_ALL * wall_ms(evidence)
    return is_awake and cpu / max(count(evidence), 1) >= SPIN_MS


def spins(evidence: Evidence) -> bool:
    case, cpu = evidence.case, evidence.unexplained["wait"]
    if cpu < min(NOTABLE * evidence.total, LONG_WAIT_MS):
        return False
    if spins_throughout(evidence):
        return True
    if case.split_estimated and cpu < QUARTER * case.cpu_ms.readback:
        return False  # within the error of dividing a costly read
    each = cpu / max(count(evidence), 1)
    is_partial = each >= _PARTIAL_SPIN_MS and cpu >= QUARTER * wall_ms(evidence)
    return is_partial or each >= _SURE_SPIN_MS or (evidence.weighs(cpu) and each >= SPIN_MS)


def is_too_dear_for_its_size(evidence: Evidence, readback_ms: float) -> bool:
    """Then the driver may spin while the transfer is under way, which only another wait shows."""
    size = evidence.result.workload.readback_bytes
    return bool(size and size < readback_ms * _BYTES_A_MS) and evidence.weighs(readback_ms)


def cheaper_waits(evidence: Evidence) -> list[Case]:
    """The strategies that differ from the baseline only in how they wait, and save much."""
    result = evidence.result
    return [
        case
        for case in result.cases[1:]
        if (cures := set(added_cures(result, case)))
        and cures <= set(SLEEPING_WAITS)
        and (versus := case.vs_baseline)
        and versus.verdict == "lower"
        and versus.cpu_ratio < 1 - QUARTER
    ]


def saved_in_copy(evidence: Evidence) -> float:
    """A spin that starts afresh in every read looks like the copy's cost, until a wait saves it."""
    copies = [case.cpu_ms.readback for case in cheaper_waits(evidence)]
    saved = evidence.parts["readback"] - min(copies, default=evidence.parts["readback"])
    return saved if saved >= max(QUARTER * evidence.total, SPIN_MS) else 0
