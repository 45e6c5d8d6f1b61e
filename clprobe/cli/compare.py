"""clprobe compare: two saved results, and a gate for CI."""

from pathlib import Path
from typing import Annotated

import typer

from clprobe.cli.common.output import FileFlag, FormatFlag, publish, to_json
from clprobe.errors import UsageError
from clprobe.storage.text import printable


def command(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The result to compare against.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The result to judge.")],
    fail_above: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            help="Exit 1 if a strategy's host CPU rose by more than this, beyond the noise.",
        ),
    ] = None,
    format: FormatFlag = None,
    output: FileFlag = None,
) -> None:
    """Compare two saved results: before and after, by strategy and part.

    With --fail-above it also exits 1 if a result is incomplete, has low coverage or is of a
    program that fell back to the CPU.
    """
    from clprobe.analysis.comparison.compare import compare
    from clprobe.formats import results
    from clprobe.report.documents.difference import as_data, report, verdict

    if fail_above is not None and not 0 <= fail_above < float("inf"):
        raise UsageError(
            f"--fail-above takes a percentage from 0 up, such as 10, not {fail_above}."
        )
    before, after = results.load(old), results.load(new)
    difference = compare(before, after)
    failed = fail_above is not None and difference.fails(fail_above)
    reasons = "; ".join(difference.unjudged)
    if not difference.loads and not failed:
        advice = " ".join(difference.doubts) or "Measure both with the same --strategy."
        raise UsageError(f"Cannot compare: {reasons}. {advice}")
    document = report(before, after, difference, fail_above)
    publish(document, format, output, [old, new], to_json(as_data(difference, fail_above)))
    if failed:
        # The verdict of a gate belongs in the log of the job, wherever the document went.
        if output or format:
            typer.echo(printable(verdict(difference, fail_above).text), err=True)
        raise typer.Exit(1)
    if fail_above is not None and reasons:
        advice = " Give it results with frames and correct output."
        raise UsageError(
            f"--fail-above cannot judge: {reasons}.{advice * (difference.compared_by == 'frame')}"
        )
