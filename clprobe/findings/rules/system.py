"""Findings about the operating system: time in the Linux kernel, and waiting for a core."""

from collections import defaultdict
from collections.abc import Iterator

from clprobe.findings import commands
from clprobe.findings.evidence import HOST_ROLES, Evidence, sentences
from clprobe.findings.remedies import Remedy, remedy
from clprobe.findings.rules.driver_threads import starving_thread
from clprobe.findings.rules.submitting import fewer_submissions
from clprobe.result import Finding, Ioctl, Thread
from clprobe.words import counted, duration

# The kernel divides CPU into user and system time by samples, 4 or 10 ms apart. This much in the
# whole measurement is enough of them.
_LEAST_SYSTEM_MS = 100
# A page fault that has to clear a page costs from one to a few microseconds.
_FAULT_MS = 0.002
# A kind of system call is to blame if it has this share of the system time.
_TO_BLAME = 0.25
_MOSTLY = 0.8
# A thread is held up if it waits for a core for this share of the time.
_HELD_UP = 0.2

_BY_PURPOSE = {
    "sync caches": "Use memory that needs no syncing: map a CL_MEM_ALLOC_HOST_PTR buffer, or use "
    "coherent memory, such as fine-grained shared virtual memory.",
    "allocate": "Make buffers once, and reuse them.",
    "map": "Make buffers once and reuse them, so that they stay mapped.",
    "wait": "Wait less often: once a frame is enough.",
}


def system_time(evidence: Evidence) -> Iterator[Finding]:
    """This cuts across the parts, so it is CPU that other findings may speak of too."""
    case, threads = evidence.case, evidence.threads(*HOST_ROLES)
    cpu = min(sum(thread.system_ms or 0 for thread in threads), evidence.total)
    if not evidence.weighs(cpu) or cpu * max(case.frames, 1) < _LEAST_SYSTEM_MS:
        return
    faults = sum(thread.page_faults or 0 for thread in threads)
    ioctls = _costliest_purpose(case.ioctls)
    in_ioctls = sum(each.cpu_ms for each in ioctls)
    if in_ioctls >= max(_TO_BLAME * cpu, min(faults * _FAULT_MS, cpu - in_ioctls)):
        cause, purpose = ioctls[0].name, ioctls[0].purpose
        facts = (
            f"{duration(in_ioctls)} of it is in {counted(sum(e.calls for e in ioctls), 'ioctl')}"
            f"{f' to {purpose}' if purpose else ''}, above all {cause}."
        )
        fix = _for_ioctls(evidence, ioctls[0])
    elif not case.frames and evidence.result.command != "watch":
        return  # loading a driver is full of page faults and system calls
    elif faults * _FAULT_MS >= _TO_BLAME * cpu:
        cause, facts = "page faults", f"It handles {counted(faults, 'page fault')} in that time."
        fix = Remedy("Memory is given back and touched afresh. Allocate it once, and reuse it.")
    elif thread := _thread_in_kernel(evidence):
        cause, share = thread.name, (thread.system_ms or 0) / thread.cpu_ms
        facts = f"The thread {cause} spends {share:.0%} of its CPU there."
        if ioctls:
            facts += f" {ioctls[0].name} and its like explain only {duration(in_ioctls)}."
        fix = Remedy("Look for other system calls, such as those of locks and clocks.")
    else:
        return
    yield Finding(
        "system-time",
        title="Much of the CPU is spent in the Linux kernel",
        text=sentences(f"The Linux kernel takes {evidence.cpu(cpu)}.", facts, fix.text),
        cpu_ms=cpu,
        cause=cause,
        strategy=fix.strategy,
        command=fix.command if fix.strategy else commands.sample_stacks(evidence.result),
    )


def contended(evidence: Evidence) -> Iterator[Finding]:
    case, threads = evidence.case, evidence.threads("caller") or evidence.threads(*HOST_ROLES)
    if starving_thread(evidence):
        return  # that is a cause, and has been told
    worst = max(threads, key=lambda thread: thread.ready_ms or 0, default=None)
    if not worst or not worst.ready_ms or worst.ready_ms < _HELD_UP * case.period_ms:
        return
    is_own = case.process_cpu_ms - worst.cpu_ms >= _MOSTLY * worst.ready_ms
    yield Finding(
        "contended",
        title="Threads often wait for a core",
        text=sentences(
            f"The thread {worst.name} was ready to run but had no core for "
            f"{min(worst.ready_ms / case.period_ms, 1):.0%} of the time. CPU times hold, but wall "
            "times and the frame rate mislead.",
            "The program's other threads compete with it: run fewer, or allow it more cores."
            if is_own
            else "Stop what else is running, or give the program cores of its own.",
        ),
        cause=worst.name,
    )


def _thread_in_kernel(evidence: Evidence) -> Thread | None:
    """A thread to point to, unless its system calls are only how it spins or keeps the time."""
    spinning = evidence.parts["wait"]
    for thread in evidence.threads(*HOST_ROLES):
        system = (thread.system_ms or 0) - spinning * (thread.role == "caller")
        # In the program's own threads, the calls that it was in have told more already.
        is_opaque = thread.role == "driver" or evidence.result.command == "watch"
        is_telling = is_opaque and not evidence.never_rests(thread)
        if evidence.weighs(system) and (is_telling or system >= _MOSTLY * thread.cpu_ms):
            return thread
    return None


def _costliest_purpose(ioctls: list[Ioctl]) -> list[Ioctl]:
    """The costliest request first. One of unknown purpose stands alone."""
    groups: dict[str, list[Ioctl]] = defaultdict(list)
    for ioctl in sorted(ioctls, key=lambda each: -each.cpu_ms):
        groups[ioctl.purpose or ioctl.request].append(ioctl)
    return max(groups.values(), key=lambda group: sum(each.cpu_ms for each in group), default=[])


def _for_ioctls(evidence: Evidence, costliest: Ioctl) -> Remedy:
    purpose = costliest.purpose
    by_driver = sum(costliest.places.get(str(each.tid), 0) for each in evidence.threads("driver"))
    if purpose == "wait" and by_driver > costliest.cpu_ms / 2:
        return Remedy("A thread of the driver makes them, to poll the device.")
    if purpose == "submit":
        parts = ["enqueue", "driver_threads"]
        return remedy(evidence, fewer_submissions(evidence), parts, "Submit fewer kernels.")
    return Remedy(_BY_PURPOSE.get(purpose or "", "Stack samples show which code makes them."))
