"""Findings about moving data between the host and the device."""

from collections.abc import Iterator

from clprobe.findings import calls, commands, wait_metrics
from clprobe.findings.evidence import EVERY_FRAME, Evidence, sentences
from clprobe.findings.remedies import WAITS_TO_TRY, Remedy, in_opencl, remedy
from clprobe.result import Finding
from clprobe.words import counted

_READ_LESS = "Read less often: gather several outputs in one buffer."
_MAP = "Write the input straight into a mapped CL_MEM_ALLOC_HOST_PTR buffer."
_SEND_LESS = "Send only what has changed, and send pixels as 8 bits, to convert on the device."
_INVALIDATE = (
    "With CL_MAP_WRITE, the driver first fetches what the buffer held. If the program overwrites "
    "all that it maps, use CL_MAP_WRITE_INVALIDATE_REGION instead."
)
_ONE_WAY = (
    "A map with both CL_MAP_READ and CL_MAP_WRITE copies both ways. Map an output with CL_MAP_READ "
    "alone, and an input with CL_MAP_WRITE_INVALIDATE_REGION."
)
_SHRINK = "Shrink the output on the device, so that only the final answer comes back."


def round_trips(evidence: Evidence) -> Iterator[Finding]:
    if (trips := evidence.habit("round-trips")) < EVERY_FRAME:
        return
    on_callers = evidence.parts["app"] - sum(each.cpu_ms for each in evidence.threads("app"))
    cpu = evidence.explain("app", evidence.case.habits.get("round-trip-cpu-ms", on_callers))
    for part in "readback", "upload":  # the frame's own input and output remain
        cpu += evidence.explain(part, evidence.parts[part] * trips / (trips + 1))
    yield Finding(
        "round-trips",
        title="Some operators run on the CPU in mid-frame",
        text=sentences(
            f"The program makes {counted(trips, 'round trip')}{evidence.a_frame}: it downloads "
            f"data, works on it and uploads it again. That takes {evidence.cpu(cpu)}, and the "
            "device idles meanwhile. Give those steps a kernel, or replace them in the model.",
            evidence.switch("fallback"),
        ),
        cpu_ms=cpu,
        cause=evidence.tally(*calls.READS, *calls.MAPS).costliest,
    )


def readback_bound(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.weighs(evidence.unexplained["readback"]):
        return
    cpu, size = evidence.explain("readback"), evidence.result.workload.readback_bytes
    cause = evidence.tally(*calls.READS, *calls.MAPS).costliest
    facts = f"Getting the output{_sized(size)} takes {evidence.cpu(cpu)}, apart from the wait."
    is_small = wait_metrics.is_too_dear_for_its_size(evidence, cpu)
    fix = _cheaper_readback(evidence, cause, _READ_LESS if is_small else _SHRINK)
    if is_small and evidence.result.command != "run":
        trial = remedy(evidence, WAITS_TO_TRY, ["readback"])
        if trial.command and trial.strategy:
            doubt = f"So few bytes need less, so try `{trial.strategy}` first: it may be a spin."
            fix = Remedy(sentences(doubt, fix.text), trial.strategy, trial.command)
    yield Finding(
        "readback-bound",
        title="Getting the output is costly",
        text=sentences(facts, fix.text, evidence.switch("readback")),
        cpu_ms=cpu,
        cause=cause,
        strategy=fix.strategy,
        command=fix.command,
    )


def upload_bound(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.weighs(evidence.unexplained["upload"]):
        return
    cpu, size = evidence.explain("upload"), evidence.result.workload.upload_bytes
    copies = evidence.tally(*calls.WRITES)
    maps = evidence.tally(*calls.MAPS, "clEnqueueUnmapMemObject", "clEnqueueSVMUnmap")
    by_map = bool(maps.calls) and copies.cpu_ms < cpu / 2
    title, advice = "Uploading the input is costly", sentences(_MAP * (not by_map), _SEND_LESS)
    if by_map and evidence.habit("fetching-maps") >= EVERY_FRAME:
        title, advice = "Mapping the input fetches its old contents", _INVALIDATE
    yield Finding(
        "upload-bound",
        title=title,
        text=sentences(
            f"Uploading{_sized(size)} takes {evidence.cpu(cpu)}.", advice, evidence.switch("upload")
        ),
        cpu_ms=cpu,
        cause=evidence.tally(*calls.MAPS).costliest if by_map else copies.costliest,
    )


def _cheaper_readback(evidence: Evidence, cause: str | None, read_less: str) -> Remedy:
    if evidence.result.command == "run":
        return remedy(evidence, ["map"], ["readback"], read_less)
    if cause in calls.MAPS:
        both_ways = evidence.habit("read-write-maps") >= EVERY_FRAME
        return Remedy(sentences(_ONE_WAY * both_ways, read_less))
    # A framework with its own way of mapping is not what a stand-in would measure.
    trial = commands.run_stand_in(evidence.result, ["blocking", "blocking+map"])
    command = None if evidence.switch("readback") else trial
    return Remedy(sentences(in_opencl("map"), read_less), command=command)


def _sized(size: int | None) -> str:
    return f" ({size:,} bytes)" if size else ""
