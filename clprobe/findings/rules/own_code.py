"""Findings about the program's own code and threads, which timing OpenCL's calls never shows."""

import re
from collections.abc import Iterator

from clprobe.findings import calls, commands
from clprobe.findings.evidence import Evidence, launches, named, sentences
from clprobe.result import Finding
from clprobe.words import counted, duration, percentage

# Hardly any network runs in this few kernels.
_FEW_KERNELS = 2
_OPENMP = re.compile(r"lib(g|i)?omp\d*[.-]")
# By the habit that holds the CPU: what the program maps, and the other way to do it.
_MAPPINGS = {
    "read-mapped-cpu-ms": (
        "an output",
        "Try a copy: read it into ordinary memory with clEnqueueReadBuffer, or memcpy the mapping "
        "once, and work there.",
    ),
    "write-mapped-cpu-ms": (
        "an input",
        "Write it once, in order, and never read it back. Or try a copy: prepare it in ordinary "
        "memory, and memcpy that.",
    ),
}


def mapped_work(evidence: Evidence) -> Iterator[Finding]:
    for habit, (what, advice) in _MAPPINGS.items():
        if not evidence.weighs(min(evidence.habit(habit), evidence.unexplained["app"])):
            continue
        cpu = evidence.explain("app", evidence.habit(habit))
        yield Finding(
            "app-bound",
            title="Working on mapped memory is costly",
            text=f"The program's own code takes {evidence.cpu(cpu)} between the map of {what} and "
            f"its unmap. Mapped memory may be uncached, and then many times slower. {advice} If "
            "the time stays, the work itself is slow: profile it.",
            cpu_ms=cpu,
            cause=evidence.tally(*calls.MAPS).costliest,
        )


def busy_app_thread(evidence: Evidence) -> Iterator[Finding]:
    threads = evidence.threads("app")
    cpu = min(sum(thread.cpu_ms for thread in threads), evidence.unexplained["app"])
    # From outside nobody is seen to call OpenCL, and in a program that fell back nobody does.
    if not evidence.threads("caller") or not threads or not evidence.weighs(cpu):
        return
    busiest = threads[0]
    alike = sum(thread.cpu_ms >= busiest.cpu_ms / 4 for thread in threads[1:])
    who = f"The thread {named(busiest)}"
    who += f" and {counted(alike, 'other')} take" if alike else " takes"
    background = evidence.case.background_pct / 100 * evidence.case.period_ms
    unpaced = ", and would be as busy at any frame rate" * (background > cpu / 2)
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
        text=sentences(f"{who} {evidence.cpu(cpu)}{unpaced}.", advice, evidence.switch("pool")),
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
        text=f"The busiest thread is {named(threads[0])}, with {load} of one core{restless}. "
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
