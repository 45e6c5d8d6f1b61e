"""Findings about the measurement itself, and about the device."""

from collections.abc import Iterator
from statistics import fmean

from clprobe.findings import calls, commands
from clprobe.findings.evidence import Evidence, sentences
from clprobe.findings.obstacles import describe
from clprobe.findings.trust import LEAST_COVERAGE
from clprobe.findings.verdict import idle_cures
from clprobe.formats.capture.runtimes import how_kernels_are_counted
from clprobe.result import Case, Finding, Result
from clprobe.stats import ratio_interval
from clprobe.words import counted, covered, duration, listed, percentage

CAPTURE_FULL = (
    "The capture had no room for its later frames. Their CPU is in the load over time, and their "
    "calls are in the totals by call and by kernel."
)
# Frames have drifted if they surely changed by this factor.
_DRIFT = 1.05
_MANY_DECLINED = 0.15  # of the launches
_ONE_MODEL = 0.9  # the share of the frames that one loop must have, for them to be alike
# A launch dominates with this share of the device's time, and this many times the others' mean.
_DOMINANT = 0.3
_OUTLIER = 3
_PART_NAMES = {
    "app": "the program's own code",
    "upload": "uploading",
    "enqueue": "enqueueing",
    "other_calls": "the other OpenCL calls",
    "wait": "waiting",
    "readback": "getting the output",
    "driver_threads": "the driver's threads",
    "unattributed": "short-lived threads",
}


def no_opencl_calls(result: Result) -> Iterator[Finding]:
    """A trace that has no case because its recording failed has a coverage of zero."""
    if result.command == "trace" and not result.cases and result.coverage is None:
        yield Finding(
            "no-opencl-calls",
            title="The program never called OpenCL",
            text=_failed_first(result)
            or "The program probably fell back to the CPU: check that it asks for the OpenCL "
            "backend, and that there is a device. One that is statically linked, setuid or clears "
            "its environment cannot be traced; use `clprobe watch` for those.",
            command=commands.list_devices(result),
        )


def no_kernels(evidence: Evidence) -> Iterator[Finding]:
    result = evidence.result
    if result.command != "trace" or not result.complete or evidence.case.kernels_per_frame:
        return
    if not evidence.calls_in_whole_run(*calls.LAUNCHES, *calls.REPLAYS):
        yield Finding(
            "no-kernels",
            title="The program launched no kernel",
            text=sentences(
                _failed_first(result)
                or "The program called OpenCL but launched nothing, so it probably fell back to "
                "the CPU. Its log may say why; many frameworks accept only a device of type GPU.",
                evidence.switch("backend"),
            ),
            command=commands.list_devices(result),
        )


def _failed_first(result: Result) -> str:
    if not result.exit_code:
        return ""
    return f"The program failed before that, with code {result.exit_code}. Read its own error."


def wrong_output(evidence: Evidence) -> Iterator[Finding]:
    result = evidence.result
    if not (wrong := [case for case in result.cases if case.output_verified is False]):
        return
    if result.command != "run":
        yield from (_changed_outputs(case) for case in wrong)
        return
    errors, allowed = [case.output_error for case in wrong], result.workload.tolerance
    how = "it has gaps"
    if allowed is not None and None not in errors:
        how = f"it is off by up to {max(filter(None, errors)):.3g}, where {allowed:.3g} is allowed"
    yield Finding(
        "wrong-output",
        title="The output is wrong",
        text=sentences(
            f"The output of {listed([case.name for case in wrong])} is not the NumPy reference's: "
            f"{how}.",
            "Try --precision fp32 and --memory buffer; if it stays, the driver is at fault."
            if len(wrong) == len(result.cases)
            else "It was stale or unfinished when the wait ended. Avoid that on this driver.",
        ),
    )


def _changed_outputs(case: Case) -> Finding:
    return Finding(
        "wrong-output",
        title=f"`{case.name}` changes the program's outputs",
        text=f"Never use `{case.name}` with this program on this driver, whatever it saves. If the "
        "framework has a switch that does the same, check its outputs too.",
        cause=case.name,
    )


def low_coverage(evidence: Evidence) -> Iterator[Finding]:
    coverage = evidence.result.coverage
    if coverage and coverage.least < LEAST_COVERAGE:
        advice = (
            "Trace for a shorter time, with --seconds."
            if CAPTURE_FULL in evidence.result.notes
            else "Let the program run its loop for longer, or end the trace with --seconds before "
            "it turns to other work."
        )
        yield Finding(
            "low-coverage",
            title="The figures leave out part of the run",
            text=f"The figures cover only {covered(coverage)}. {advice}",
        )


def cure_not_applied(evidence: Evidence) -> Iterator[Finding]:
    """One for each cure, however many strategies have it."""
    seen = set()
    for case in evidence.result.cases:
        # The winner's row has shown what even a few chances are worth.
        for name in idle_cures(case) if case.name != evidence.result.recommended else ():
            if name in seen:
                continue
            seen.add(name)
            cure = case.cures[name]
            chances = cure.applied + cure.declined
            because = f", mostly because {cure.reason}" * bool(cure.reason and not cure.obstacles)
            facts = (
                f"`{name}` acted on {cure.applied:,} of {counted(chances, 'chance')}{because}."
                if chances
                else f"The program gave `{name}` nothing to act on."
            )
            yield Finding(
                "cure-not-applied",
                title=f"The cure `{name}` mostly could not act",
                text=sentences(
                    facts,
                    describe(cure.obstacles, cure.reason),
                    f"The row for `{case.name}` says nothing about what it would save.",
                ),
                cause=name,
            )


def replay_limited(evidence: Evidence) -> Iterator[Finding]:
    """Where replay acts, but a change to the program would let it take many more launches."""
    result = evidence.result
    replaying = [case for case in result.cases if "replay" in case.cures and not case.failure]
    case = next((c for c in replaying if c.name == result.recommended), next(iter(replaying), None))
    if not case or ("replay" in idle_cures(case) and case.name != result.recommended):
        return
    cure = case.cures["replay"]
    chances = cure.applied + cure.declined
    if cure.declined >= _MANY_DECLINED * chances > 0 and cure.obstacles:
        yield Finding(
            "replay-limited",
            title="Some launches could not be replayed",
            text=f"`replay` left {cure.declined / chances:.0%} of the launches to be sent one by "
            f"one. {describe(cure.obstacles)}",
            cause=cure.obstacles[0].kernel or None,
        )


def slow_kernel(evidence: Evidence) -> Iterator[Finding]:
    result = evidence.result
    times = [each.per_frame * (each.device_ms or 0) for each in result.operators]
    if result.command == "run" or len(times) < 2 or not (total := sum(times)):
        return  # run's kernels are not the user's
    most, place = max(times), times.index(max(times))
    if most < max(_DOMINANT * total, _OUTLIER * (total - most) / (len(times) - 1)):
        return
    launch, loops = result.operators[place], [each.loop for each in result.operators]
    which = f"launch {place - loops.index(launch.loop) + 1} of {loops.count(launch.loop)}"
    yield Finding(
        "slow-kernel",
        title="One kernel dominates the device's time",
        text=f"{launch.name}, {which} with {launch.work_items:,} work-items, runs for "
        f"{duration(launch.device_ms or 0)}: {most / total:.0%} of the device's time. For faster "
        "frames, tune or shrink that layer first.",
        cause=launch.name,
    )


def cpu_device(evidence: Evidence) -> Iterator[Finding]:
    if (device := evidence.result.device).type != "cpu":
        return
    yield Finding(
        "cpu-device",
        title="This device is the CPU",
        text=sentences(
            f"Running the kernels takes {evidence.cpu(evidence.case.cpu_ms.device_workers)}.",
            how_kernels_are_counted(device),
            "A GPU's driver behaves differently, so measure on the one that you ship on.",
        ),
    )


def drift(evidence: Evidence) -> Iterator[Finding]:
    times = [each.frame_ms for each in evidence.case.rounds]
    if (third := len(times) // 3) < 2 or evidence.result.load_change:
        return
    loops, frames = evidence.result.loops, sum(case.frames for case in evidence.result.cases)
    if loops and loops[0].runs < _ONE_MODEL * frames:
        return  # one model took over from another
    first, last = times[:third], times[-third:]
    _, low, high = ratio_interval(list(zip(first, last, strict=True)))
    if low is None or high is None or (low < _DRIFT and high > 1 / _DRIFT):
        return
    yield Finding(
        "drift",
        title="Frames changed speed during the measurement",
        text=sentences(
            f"Frames went from {duration(fmean(first))} in the first rounds to "
            f"{duration(fmean(last))} in the last.",
            "Strategies took turns, so their ratios hold." * (len(evidence.result.cases) > 1),
            "Unless the work itself changed, repeat on a cool, idle device for absolute figures.",
        ),
    )


def light_load(evidence: Evidence) -> Iterator[Finding]:
    has_cause = evidence.unexplained != evidence.parts or evidence.result.recommended
    is_steady = not (evidence.result.load_change or evidence.result.stalls)
    if not evidence.is_light or has_cause or not is_steady:
        return
    part, cpu = max(evidence.parts.items(), key=lambda pair: pair[1])
    load = percentage(100 * cpu / evidence.case.period_ms)
    yield Finding(
        "light-load",
        title="No part costs much CPU",
        text=f"Even the largest part, {_PART_NAMES[part]}, takes only {evidence.cpu(cpu)}, or "
        f"{load} of one core.",
        cpu_ms=cpu,
    )
