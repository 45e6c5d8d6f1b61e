"""clprobe check: a saved result against an absolute budget, as a gate for CI."""

import math
from pathlib import Path
from typing import Annotated

import typer

from clprobe.cli.common.output import Format, publish, to_json
from clprobe.errors import UsageError


def command(
    path: Annotated[Path, typer.Argument(metavar="RESULT", help="The result to judge.")],
    max_load: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="The average load, of one core.")
    ] = None,
    max_cpu_ms: Annotated[
        float | None, typer.Option(metavar="MS", help="The host CPU of a frame.")
    ] = None,
    max_kdmips: Annotated[
        float | None, typer.Option(metavar="N", help="The average load, in KDMIPS.")
    ] = None,
    max_frame_ms: Annotated[
        float | None, typer.Option(metavar="MS", help="The mean latency of a frame.")
    ] = None,
    max_p99_ms: Annotated[
        float | None,
        typer.Option(
            metavar="MS", help="The p99 of frames, with the work before their first launch."
        ),
    ] = None,
    max_peak_load: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="The highest load over a quarter second."),
    ] = None,
    max_memory_growth: Annotated[
        float | None, typer.Option(metavar="MB_A_MINUTE", help="How fast memory keeps growing.")
    ] = None,
    max_start_up_ms: Annotated[
        float | None,
        typer.Option(metavar="MS", help="From the first OpenCL call to steady frames."),
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(metavar="N", help="Judge the average load that this frame rate would make."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the verdict as JSON.")] = False,
) -> None:
    """Hold a saved result against a budget.

    Exits 1 if its baseline is over a limit, or if the result is incomplete, has low coverage or is
    of a program that fell back to the CPU.
    """
    from clprobe.analysis.comparison.budget import QUANTITIES, judge
    from clprobe.analysis.of_files import open_result
    from clprobe.report.documents.budget import report

    flags = {
        "max-load": max_load,
        "max-cpu-ms": max_cpu_ms,
        "max-kdmips": max_kdmips,
        "max-frame-ms": max_frame_ms,
        "max-p99-ms": max_p99_ms,
        "max-peak-load": max_peak_load,
        "max-memory-growth": max_memory_growth,
        "max-start-up-ms": max_start_up_ms,
    }
    budget = {name: limit for name, limit in flags.items() if limit is not None}
    if not budget:
        raise UsageError(f"Give a budget, with at least one of --{', --'.join(flags)}.")
    for name, limit in budget.items():
        if not 0 <= limit < math.inf:
            raise UsageError(f"--{name} takes a number from 0 up, such as 10, not {limit}.")
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"--fps takes a number above 0, such as 30, not {fps}.")

    result = open_result(path)
    judgement = judge(result, budget, fps)
    format = Format.JSON if as_json else Format.TEXT
    publish(report(result, judgement), format, None, json=to_json(judgement))
    if judgement.exceeded or judgement.doubts:
        raise typer.Exit(1)
    if judgement.unjudged:
        name = judgement.unjudged[0].name
        raise UsageError(f"--{name} cannot judge: {QUANTITIES[name].if_missing}.")
