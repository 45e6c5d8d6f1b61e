"""Findings: evidence, then the change to make. To add one, write a rule and list it in RULES."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from clprobe.analysis.stats import ratio_interval
from clprobe.analysis.verdict import milliseconds as ms
from clprobe.capture.runtimes import kernels_run_in
from clprobe.plan.strategy import parse, why_unavailable
from clprobe.result import Case, Device, Finding

_DRIVER_WAITS = ("blocking", "finish", "event", "original")


@dataclass(frozen=True)
class Evidence:
    cases: Sequence[Case]  # each has frames; the first is the baseline
    device: Device
    traced: bool = False
    polls: bool = False  # the program waits in a loop of its own

    @property
    def baseline(self) -> Case:
        return self.cases[0]

    @property
    def driver_wait(self) -> Case | None:
        """A case that leaves the waiting to the driver, where the wait is only a wait."""
        if kernels_run_in(self.device) in ("enqueue", "wait"):
            return None
        return next((c for c in self.cases if c.name.partition("+")[0] in _DRIVER_WAITS), None)

    @property
    def place(self) -> str:
        """The flag that brings another command to the same board."""
        return f" --serial {shlex.quote(self.device.serial)}" if self.device.serial else ""

    def weighs(self, cpu_ms: float) -> bool:
        """Whether a part of the baseline's CPU is worth a user's time."""
        share, load = cpu_ms / self.baseline.cpu_ms.host_total, cpu_ms / self.baseline.period_ms
        return (share >= 0.25 and cpu_ms >= 2) or (share >= 0.5 and load >= 0.1)

    def of_total(self, cpu_ms: float) -> str:
        return f"{ms(cpu_ms)} of each frame's {ms(self.baseline.cpu_ms.host_total)}"

    def try_out(self, option: str) -> str:
        """The command that measures an option, unless this run has done so."""
        if any(option in case.name.split("+") for case in self.cases):
            return ""
        if reason := why_unavailable(parse(f"blocking+{option}"), self.device, "native"):
            return f" But {reason}."
        workload = " --workload RESULT.json" if self.traced else ""
        engine = " --engine native" if option == "replay" and not self.device.serial else ""
        flags = f"{self.place}{workload}{engine} --strategy blocking,blocking+{option}"
        return f" Measure it: clprobe run{flags}"


Weighted = tuple[float, str] | None  # the CPU at stake, for ranking, and the text


def _spins(case: Case) -> bool:
    """Going to sleep and waking costs some tens of microseconds, and a split has its error."""
    cpu, wall = case.cpu_ms.wait, case.wall_ms["wait"]
    each = cpu / max(case.waits_per_frame, 1)
    if case.split_estimated and cpu < 0.25 * case.cpu_ms.readback and cpu < 0.8 * wall:
        return False
    return (
        (each >= 0.2 and cpu >= 0.8 * wall)
        or (each >= 0.5 and cpu >= 0.25 * wall)
        or (each >= 1.5 and cpu >= 0.25 * case.cpu_ms.host_total)
    )


def _way_to_callback(evidence: Evidence) -> str:
    if not evidence.traced or all(case.name != "callback" for case in evidence.cases):
        return f"clprobe trace{evidence.place} --strategy original,callback -- PROGRAM"
    if evidence.device.serial:
        return "push what `clprobe library ABI` names, and preload it with CLPROBE_WAIT=callback."
    return "CLPROBE_WAIT=callback LD_PRELOAD=$(clprobe library) PROGRAM"


def spinning_wait(evidence: Evidence) -> Weighted:
    if not (case := evidence.driver_wait) or not _spins(case):
        return None
    cpu = case.cpu_ms.wait
    facts = f"{ms(cpu)} of each frame's {ms(case.cpu_ms.host_total)}"
    facts += f", in a wait of {ms(case.wall_ms['wait'])}."
    if evidence.polls:
        return cpu, (
            f"The program spins in its own loop on clGetEventInfo: {facts} Sleep between the "
            "checks, or until clSetEventCallback wakes the thread."
        )
    return cpu, (
        f"The driver spins while it waits: {facts} Read without blocking, clFlush, and sleep until "
        "clSetEventCallback wakes the thread. No MNN setting does this, but clprobe's library does "
        f"it without a rebuild: {_way_to_callback(evidence)}"
    )


def sleeping_wait(evidence: Evidence) -> Weighted:
    if not (case := evidence.driver_wait) or _spins(case):
        return None
    cpu, wall = case.cpu_ms.wait, case.wall_ms["wait"]
    if wall < 1 or cpu > 0.25 * wall or evidence.weighs(cpu):
        return None
    who = "The program sleeps between its polls" if evidence.polls else "The driver sleeps"
    amount = ms(cpu) if cpu >= 0.1 else "under 0.1 ms"  # a split is no finer than that
    return 0, (
        f"{who} while it waits: {amount} of CPU in a wait of {ms(wall)}. No other wait can save "
        "the calling thread more than that, in OpenCL or in MNN."
    )


def enqueue_bound(evidence: Evidence) -> Weighted:
    cpu, kernels = evidence.baseline.cpu_ms.enqueue, evidence.baseline.kernels_per_frame
    if not evidence.weighs(cpu):
        return None
    each = f", {1000 * cpu / kernels:.0f} µs a kernel" if kernels else ""
    return cpu, (
        f"Enqueueing takes {evidence.of_total(cpu)}{each}. Record the kernels once and replay them "
        "(cl_qcom_recordable_queues or cl_khr_command_buffer), or fuse operators. In MNN on "
        f"Adreno, add MNN_GPU_RECORD_BATCH to the schedule's mode.{evidence.try_out('replay')}"
    )


def readback_bound(evidence: Evidence) -> Weighted:
    if not evidence.weighs(cpu := evidence.baseline.cpu_ms.readback):
        return None
    return cpu, (
        f"Getting the output takes {evidence.of_total(cpu)}, apart from the wait. Map a "
        "CL_MEM_ALLOC_HOST_PTR buffer instead of copying, or shrink the output on the device. In "
        f"MNN, use Tensor::map instead of copyToHostTensor.{evidence.try_out('map')}"
    )


def upload_bound(evidence: Evidence) -> Weighted:
    if not evidence.weighs(cpu := evidence.baseline.cpu_ms.upload):
        return None
    return cpu, (
        f"Uploading takes {evidence.of_total(cpu)}. Write the input straight into a mapped "
        "CL_MEM_ALLOC_HOST_PTR buffer, or send 8-bit pixels and convert them on the device. In "
        "MNN, use Tensor::map instead of copyFromHostTensor."
    )


def driver_threads(evidence: Evidence) -> Weighted:
    if not evidence.weighs(cpu := evidence.baseline.cpu_ms.driver_threads):
        return None
    busiest = next((each for each in evidence.baseline.threads if each.role == "driver"), None)
    most = f", most of it on thread {busiest.tid} ({busiest.name})" if busiest else ""
    return cpu, (
        f"The driver's own threads take {evidence.of_total(cpu)}{most}; timing the calls would "
        "never show it. Give it fewer submissions: fewer clFlush calls, or a replayed recording "
        f"(in MNN, MNN_GPU_RECORD_BATCH).{evidence.try_out('replay')}"
    )


def app_bound(evidence: Evidence) -> Weighted:
    if not evidence.weighs(cpu := evidence.baseline.cpu_ms.app):
        return None
    return cpu, (
        f"The program's own code takes {evidence.of_total(cpu)}, outside any OpenCL call. Profile "
        "it with perf or simpleperf, or with --stacks if it is Python. In MNN, build with "
        "OPENCL_FALLBACK_LOG to find operators that ran on the CPU."
    )


def wait_billed_to_copy(evidence: Evidence) -> Weighted:
    wall = evidence.baseline.wall_ms
    if not evidence.baseline.split_estimated or wall["wait"] < max(3 * wall["readback"], 1):
        return None
    return -1, (
        f"The blocking read (MNN's copyToHostTensor) seems to take "
        f"{ms(wall['wait'] + wall['readback'])}, but only {ms(wall['readback'])} is the copy: the "
        "rest is the device finishing the kernels. To time the copy, call clFinish first."
    )


def cpu_device(evidence: Evidence) -> Weighted:
    if evidence.device.type != "cpu":
        return None
    place, cpu = kernels_run_in(evidence.device), evidence.baseline.cpu_ms.device_workers
    detail = (
        "That is counted apart, and is not overhead."
        if place == "workers"
        else f"This runtime computes inside the {place} too, so all of that phase is counted there."
    )
    return -2, (
        f"This device is the CPU: its kernels take {ms(cpu)} of CPU a frame. {detail} A GPU's "
        "driver behaves differently, so measure on yours: clprobe run --device adreno"
    )


def drift(evidence: Evidence) -> Weighted:
    times = [each.frame_ms for each in evidence.baseline.rounds]
    if (third := len(times) // 3) < 2:
        return None
    _, low, high = ratio_interval(list(zip(times[:third], times[-third:], strict=True)))
    if low is None or high is None or (low < 1.05 and high > 1 / 1.05):
        return None
    return -3, (
        f"Frames went from {ms(float(np.mean(times[:third])))} in the first rounds to "
        f"{ms(float(np.mean(times[-third:])))} in the last, through heat or other load. Strategies "
        "took turns, so the ratios hold; for absolute figures, repeat on a cool, idle device."
    )


RULES: Sequence[Callable[[Evidence], Weighted]] = (
    spinning_wait,
    sleeping_wait,
    enqueue_bound,
    readback_bound,
    upload_bound,
    driver_threads,
    app_bound,
    wait_billed_to_copy,
    cpu_device,
    drift,
)


def find(evidence: Evidence) -> list[Finding]:
    """A rule's name is its finding's id."""
    if not evidence.baseline.cpu_ms.host_total or not evidence.baseline.period_ms:
        return []
    hits = [(hit, rule.__name__.replace("_", "-")) for rule in RULES if (hit := rule(evidence))]
    return [Finding(id, text) for (_, text), id in sorted(hits, key=lambda each: -each[0][0])]
