"""Findings about compiling, making objects, and the other calls that launch nothing."""

from collections.abc import Iterator

from clprobe.findings import calls, commands
from clprobe.findings.evidence import EVERY_FRAME, NOTABLE, Evidence, sentences, tally
from clprobe.result import Finding
from clprobe.words import counted, listed

# Without frames, this many releases are a habit and no longer start-up.
_MANY = 50
# Builds that are rarer than frames count as a habit from this many on, if they weigh.
_SEVERAL = 3


def rebuilds(evidence: Evidence) -> Iterator[Finding]:
    builds, frames = evidence.tally(*calls.BUILDS), evidence.case.frames
    cost = evidence.tally(*calls.PROGRAMS).cpu_ms
    recurs = builds.calls * frames >= _SEVERAL and evidence.weighs(cost)
    if not frames or not (builds.calls >= EVERY_FRAME or recurs):
        return
    cpu = evidence.explain("other_calls", cost)
    rate = (
        f"{counted(builds.calls, 'program')} in every frame"
        if builds.calls >= EVERY_FRAME
        else f"a program about every {1 / builds.calls:,.0f} frames"
    )
    yield Finding(
        "rebuilds",
        title="Kernels are compiled again and again",
        text=sentences(
            f"{builds.costliest} compiles {rate}, which takes {evidence.cpu(cpu)}. Build once, "
            "keep the program and its kernels, and pass whatever changes as an argument.",
            evidence.switch("cache"),
        ),
        cpu_ms=cpu,
        cause=builds.costliest,
    )


def object_churn(evidence: Evidence) -> Iterator[Finding]:
    churned = {
        kind: count
        for kind, (made, released) in calls.OBJECTS.items()
        if (count := evidence.tally(*made).calls) >= EVERY_FRAME
        and (evidence.case.frames or evidence.tally(*released).calls >= _MANY)
    }
    makers = evidence.tally(*(name for kind in churned for name in calls.OBJECTS[kind][0]))
    releasers = evidence.tally(*(name for kind in churned for name in calls.OBJECTS[kind][1]))
    if not churned or not evidence.weighs(cost := makers.cpu_ms + releasers.cpu_ms, NOTABLE):
        return
    cpu = evidence.explain("other_calls", cost)
    objects = listed([counted(count, kind) for kind, count in churned.items()])
    fate = "releases as many" if releasers.calls >= makers.calls / 2 else "releases few or none"
    yield Finding(
        "object-churn",
        title=f"{listed([f'{kind}s' for kind in churned]).capitalize()} are made again and again",
        text=sentences(
            f"The program makes {objects}{evidence.a_frame}, and {fate}. That takes "
            f"{evidence.cpu(cpu)}. Make each object once, and reuse it.",
            evidence.switch("objects"),
        ),
        cpu_ms=cpu,
        cause=makers.costliest,
    )


def costly_call(evidence: Evidence) -> Iterator[Finding]:
    """Whatever else weighs among the other calls. Without frames, that is mostly start-up."""
    left = evidence.unexplained["other_calls"]
    setting_up = 0 if evidence.case.frames else evidence.tally(*calls.SETTING_UP).cpu_ms
    if not evidence.weighs(left - setting_up):
        return
    elsewhere = (*calls.SUBMISSIONS, *calls.ARGUMENTS, *calls.WAITS_AND_TRANSFERS)
    rows = (row for row in evidence.case.calls if row.name not in elsewhere)
    name = tally(
        row for row in rows if not setting_up or row.name not in calls.SETTING_UP
    ).costliest
    most = evidence.tally(name or "")
    cpu = evidence.explain("other_calls", left - setting_up)
    yield Finding(
        "costly-call",
        title="A call that launches nothing is costly",
        text=sentences(
            f"Calls other than launches, transfers and waits take {evidence.cpu(cpu)}.",
            f"The costliest is {name}, with {counted(most.calls, 'call')}{evidence.a_frame}. Call "
            "it once and keep what it gives, or call it less often."
            if name
            else "",
        ),
        cpu_ms=cpu,
        cause=name,
        command=None if name else commands.trace_again(evidence.result),
    )


def start_up(evidence: Evidence) -> Iterator[Finding]:
    setting_up = evidence.tally(*calls.SETTING_UP)
    cpu = min(setting_up.cpu_ms, evidence.unexplained["other_calls"])
    if evidence.case.frames or not evidence.weighs(cpu):
        return
    saved, sources = map(evidence.tally, ("clCreateProgramWithBinary", "clCreateProgramWithSource"))
    compiles = setting_up.costliest in calls.PROGRAMS and saved.calls <= sources.calls
    yield Finding(
        "start-up",
        title="Starting OpenCL is paid for once",
        text=sentences(
            f"Loading the driver, compiling and making objects take {evidence.cpu(cpu)}, more in "
            f"{setting_up.costliest} than in any other call. Run the model in a loop to see what "
            "a frame costs.",
            "To start sooner, save the built programs and load them with clCreateProgramWithBinary."
            if compiles
            else "",
            evidence.switch("cache") if compiles else "",
        ),
        cpu_ms=cpu,
        cause=setting_up.costliest,
    )
