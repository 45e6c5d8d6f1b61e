"""Findings: the habit behind the CPU, and the change that cures it.

A rule is a function that yields findings from the `Evidence`. To add one, list it below.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from clprobe.findings.evidence import Evidence
from clprobe.findings.keeping import keep
from clprobe.findings.rules import (
    driver_threads,
    measurement,
    objects,
    own_code,
    spinning,
    story,
    submitting,
    system,
    transfers,
    waiting,
)
from clprobe.findings.rules.submitting import flush_interval
from clprobe.findings.verdict import conclude
from clprobe.result import Finding, Result

__all__ = ["advise", "flush_interval"]

Rule = Callable[[Evidence], Iterator[Finding]]

# What must be known before any figure is believed.
_ALARMS: Sequence[Rule] = (
    measurement.wrong_output,
    measurement.no_kernels,
    measurement.low_coverage,
)
# Each takes the CPU that it explains from the rules after it. So the habits come first, and a
# part as a whole is blamed only for what they leave. The findings are then sorted by weight.
_CAUSES: Sequence[Rule] = (
    waiting.queue_full,
    waiting.too_many_waits,
    spinning.spinning_wait,
    spinning.spinning_callback,
    submitting.leaked_events,
    submitting.profiling_queue,
    submitting.slow_enqueue,
    objects.rebuilds,
    objects.object_churn,
    transfers.round_trips,
    own_code.mapped_work,
    driver_threads.idle_spin,
    driver_threads.starved_device,
    driver_threads.staged_upload,
    own_code.busy_app_thread,
    submitting.enqueue_bound,
    waiting.wait_bound,
    transfers.readback_bound,
    transfers.upload_bound,
    objects.costly_call,
    driver_threads.driver_threads,
    own_code.app_bound,
    own_code.busy_thread,
    own_code.short_lived_threads,
)
# These follow in this order.
_REMARKS: Sequence[Rule] = (
    story.load_changed,
    story.stalls,
    story.memory_growth,
    story.slow_start,
    system.system_time,
    measurement.cure_not_applied,
    measurement.replay_limited,
    measurement.slow_kernel,
    waiting.wait_billed_to_copy,
    waiting.sleeping_wait,
    objects.start_up,
    measurement.light_load,
    system.contended,
    measurement.cpu_device,
    measurement.drift,
)


def advise(result: Result) -> Result:
    """The result with its verdict, findings and way to keep the winner, all worked out afresh."""
    if not result.cases:
        return replace(result, findings=[*measurement.no_opencl_calls(result)], keep=[])
    evidence = Evidence(conclude(result))
    findings = _apply(_ALARMS, evidence)
    if evidence.total and evidence.case.period_ms and not evidence.case.failure:
        findings += _by_weight(_apply(_CAUSES, evidence), evidence)
        findings += _apply(_REMARKS, evidence)
    framework = evidence.framework.name if evidence.framework else result.workload.framework
    workload = replace(result.workload, framework=framework)
    result = replace(result, findings=findings, keep=keep(evidence, findings), workload=workload)
    return conclude(result)  # again, since the summary names the main cause


def _apply(rules: Sequence[Rule], evidence: Evidence) -> list[Finding]:
    """Each finding is given the parts of the CPU that its rule took to make it."""
    findings = []
    before = dict(evidence.unexplained)
    for finding in (finding for rule in rules for finding in rule(evidence)):
        now = dict(evidence.unexplained)
        taken = {part: before[part] - left for part, left in now.items() if left < before[part]}
        findings.append(replace(finding, parts=taken if finding.cpu_ms else {}))
        before = now
    return findings


def _by_weight(causes: list[Finding], evidence: Evidence) -> list[Finding]:
    """The most CPU first, but where threads wait for a core their CPU understates the trouble.

    A starved device leads. A spin comes before the threads that take its core from it.
    """
    spins = any(each.id == "spinning-wait" for each in causes)
    is_known = any(each.ready_ms is not None for each in evidence.threads("caller"))
    waited = evidence.case.wall_ms.get("wait", 0)
    wanted = evidence.with_ready_time(evidence.parts["wait"]) if is_known else waited

    def place(finding: Finding) -> tuple[bool, bool, float]:
        cpu = finding.cpu_ms or 0
        takes_from_spin = spins and finding.id == "busy-app-thread" and cpu < wanted
        return finding.id != "contended", takes_from_spin, -cpu

    return sorted(causes, key=place)
