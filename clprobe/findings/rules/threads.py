"""Findings about CPU that is spent outside OpenCL's calls, and that timing them never shows."""

import math
import re
from collections.abc import Iterator

from clprobe.findings import calls, commands
from clprobe.findings.evidence import Evidence, launches, sentences
from clprobe.findings.remedies import Remedy, remedy
from clprobe.findings.rules.submitting import fewer_submissions
from clprobe.result import Finding, Thread
from clprobe.words import counted, duration, percentage

# Hardly any network runs in this few kernels.
_FEW_KERNELS = 2
# A strategy that leaves less than this share of the threads' load has shown that they had work.
_RELIEVED = 0.5
_OPENMP = re.compile(r"lib(g|i)?omp\d*[.-]")


def idle_spin(evidence: Evidence) -> Iterator[Finding]:
    spinning = [thread for thread in evidence.threads("driver") if _spins_idly(evidence, thread)]
    if not spinning:
        return
    cpu = evidence.explain("driver_threads", sum(thread.cpu_ms for thread in spinning))
    facts = f"The driver's thread {_named(spinning[0])} runs all the time"
    release = (
        "Release every queue and context that the program does not need, since a driver may poll "
        "for each."
    )
    trial = None
    if _was_busy_without_work(evidence, spinning[0]):
        text = (
            f"{facts}, whether or not it has work, and takes {evidence.cpu(cpu)}. Giving it less "
            f"work cannot help. {release} If it stays, report it to the driver's vendor."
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


def driver_threads(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.weighs(evidence.unexplained["driver_threads"]):
        return
    cpu = evidence.explain("driver_threads")
    busiest = next((t for t in evidence.threads("driver") if not _spins_idly(evidence, t)), None)
    most = f", and the busiest is {_named(busiest)}" if busiest else ""
    if busiest and evidence.never_rests(busiest):
        most += ", which never sleeps: it is overloaded, or it spins"
    fix = _less_work(evidence)
    yield Finding(
        "driver-threads",
        title="The driver's own threads are busy",
        text=sentences(f"The driver's threads take {evidence.cpu(cpu)}{most}.", fix.text),
        cpu_ms=cpu,
        cause=busiest.name if busiest else None,
        strategy=fix.strategy,
        command=fix.command if fix.strategy else commands.sample_stacks(evidence.result),
    )


def busy_app_thread(evidence: Evidence) -> Iterator[Finding]:
    threads = evidence.threads("app")
    cpu = min(sum(thread.cpu_ms for thread in threads), evidence.unexplained["app"])
    # From outside nobody is seen to call OpenCL, and in a program that fell back nobody does.
    if not evidence.threads("caller") or not threads or not evidence.weighs(cpu):
        return
    busiest = threads[0]
    alike = sum(thread.cpu_ms >= busiest.cpu_ms / 4 for thread in threads[1:])
    who = f"The thread {_named(busiest)}"
    who += f" and {counted(alike, 'other')} take" if alike else " takes"
    libraries = [busiest.library] if busiest.library else evidence.result.workload.libraries
    if any(map(_OPENMP.match, libraries)):
        advice = (
            "The program uses OpenMP, whose threads spin between parallel loops. Set "
            "OMP_WAIT_POLICY=passive (with LLVM's OpenMP, as on Android, also KMP_BLOCKTIME=0)."
        )
    elif evidence.never_rests(busiest):
        advice = "It never sleeps. If it waits for work, let it block on a condition variable."
    else:
        advice = "No change to OpenCL can help: profile that work."
    yield Finding(
        "busy-app-thread",
        title="A thread that never calls OpenCL is busy",
        text=sentences(f"{who} {evidence.cpu(cpu)}.", advice, evidence.switch("pool")),
        cpu_ms=evidence.explain("app", cpu),
        cause=busiest.name,
        command=commands.sample_stacks(evidence.result),
    )


def app_bound(evidence: Evidence) -> Iterator[Finding]:
    if evidence.result.command == "watch" or not evidence.weighs(evidence.unexplained["app"]):
        return
    cpu, case = evidence.explain("app"), evidence.case
    library = max(case.libraries, key=lambda each: each.cpu_ms, default=None)
    if library and library.cpu_ms < cpu / 2:
        library = None
    yield Finding(
        "app-bound",
        title="The program's own code is busy",
        text=sentences(
            f"The program's own code takes {evidence.cpu(cpu)}, outside any OpenCL call.",
            f"The busiest library is {library.name}, with {duration(library.cpu_ms)}."
            if library
            else "",
            _for_own_code(evidence),
        ),
        cpu_ms=cpu,
        cause=library.name if library else None,
        command=commands.sample_stacks(evidence.result),
    )


def busy_thread(evidence: Evidence) -> Iterator[Finding]:
    """All that `watch` can say of the program's threads."""
    threads = evidence.threads("app")
    if evidence.result.command != "watch" or not threads:
        return
    if not evidence.weighs(evidence.unexplained["app"]):
        return
    load = percentage(100 * threads[0].cpu_ms / evidence.case.period_ms)
    restless = ", and it never sleeps" if evidence.never_rests(threads[0]) else ""
    yield Finding(
        "busy-thread",
        title="The program's own threads are busy",
        text=f"The busiest thread is {_named(threads[0])}, with {load} of one core{restless}. "
        "Start the program under `clprobe trace` to see what it does.",
        cpu_ms=evidence.explain("app"),
        cause=threads[0].name,
    )


def short_lived_threads(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.weighs(evidence.unexplained["unattributed"]):
        return
    cpu = evidence.explain("unattributed")
    yield Finding(
        "short-lived-threads",
        title="Threads come and go",
        text=f"Threads that ended too soon to be seen take {evidence.cpu(cpu)}. If the program "
        "starts them, keep a pool instead: that saves starting them, and shows what they do.",
        cpu_ms=cpu,
        command=commands.sample_stacks(evidence.result),
    )


def _less_work(evidence: Evidence) -> Remedy:
    cures = fewer_submissions(evidence) if evidence.case.frames else []
    return remedy(evidence, cures, ["driver_threads"], "Give it fewer kernels: fuse operators.")


def _spins_idly(evidence: Evidence, thread: Thread) -> bool:
    """An overloaded thread never sleeps either, so this needs a sign that it has no work."""
    ioctls = (each for each in evidence.case.ioctls if each.purpose == "submit")
    submits = any(str(thread.tid) in each.places for each in ioctls)
    if not evidence.never_rests(thread) or submits or _was_relieved(evidence):
        return False
    # Some drivers begin to poll when they have more than one queue to serve.
    has_queues = evidence.calls_in_whole_run(*calls.OBJECTS["queue"][0]) > 1
    return has_queues or _was_busy_without_work(evidence, thread)


def _was_relieved(evidence: Evidence) -> bool:
    """By load, since a spin's CPU a frame also falls when the frames get shorter."""
    baseline, *others = (
        case.cpu_ms.driver_threads / case.period_ms
        for case in evidence.result.cases
        if case.period_ms and not case.failure
    )
    return any(load < _RELIEVED * baseline for load in others)


def _was_busy_without_work(evidence: Evidence, thread: Thread) -> bool:
    """Before the first launch. The timelines of `run` and `watch` do not show that time."""
    result = evidence.result
    if result.command in ("run", "watch"):
        return False
    launched = (each.first_end_ms for each in result.events if each.kind == "kernel")
    first_launch = min(launched, default=math.inf)
    loads = (each.single_core_pct for each in result.timeline.threads if each.tid == thread.tid)
    timed = zip(result.timeline.time_ms, next(loads, []), strict=False)
    usual = 100 * thread.cpu_ms / evidence.case.period_ms
    return any(time < first_launch and load > usual / 2 for time, load in timed)


def _for_own_code(evidence: Evidence) -> str:
    count = launches(evidence.case) + evidence.habit("replayed-launches")
    if not count:
        fell_back = "It launches no kernel in that time, so the model probably runs on the CPU."
        return sentences(fell_back, evidence.switch("backend"))
    if advice := evidence.switch("host"):
        return advice
    if count <= _FEW_KERNELS:
        few = f"It launches only {counted(count, 'kernel')}{evidence.a_frame}."
        check = "If you expected more, most of the model runs on the CPU."
        return sentences(few, check, evidence.switch("fallback"))
    return "No change to OpenCL can help: profile that code."


def _named(thread: Thread) -> str:
    return f"{thread.name} ({thread.tid})" if thread.name else str(thread.tid)
