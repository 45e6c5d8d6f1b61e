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
    }
    budget = {name: limit for name, limit in flags.items() if limit is not None}
    if not budget:
        raise UsageError(f"Give a budget, with at least one of --{', --'.join(flags)}.")
    for name, limit in budget.items():
        if not 0 <= limit < math.inf:
            raise UsageError(f"--{name} takes a number from 0 up, such as 10, not {limit}.")

    result = open_result(path)
    judgement = judge(result, budget)
    format = Format.JSON if as_json else Format.TEXT
    publish(report(result, judgement), format, None, json=to_json(judgement))
    if judgement.exceeded or judgement.doubts:
        raise typer.Exit(1)
    if judgement.unjudged:
        name = judgement.unjudged[0].name
        raise UsageError(f"--{name} cannot judge: {QUANTITIES[name].if_missing}.")
