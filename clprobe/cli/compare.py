"""clprobe compare: two saved results, and a gate for CI."""

from pathlib import Path
from typing import Annotated

import typer

from clprobe.errors import UsageError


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
) -> None:
    """Compare two saved results, by strategy and phase."""
    from clprobe.analysis.compare import compare
    from clprobe.report import terminal
    from clprobe.report.difference import report
    from clprobe.storage import results

    if fail_above is not None and not 0 <= fail_above < float("inf"):
        raise UsageError(
            f"--fail-above takes a percentage from 0 up, such as 10, not {fail_above}."
        )
    before, after = results.load(old), results.load(new)
    difference = compare(before, after)
    reasons = "; ".join(difference.unjudged)
    if not difference.strategies and not difference.loads:
        raise UsageError(f"Cannot compare: {reasons}. Measure both with the same --strategy.")
    terminal.show_blocks(report(before, after, difference, fail_above))
    if fail_above is None:
        return
    if difference.risen_above(fail_above):
        raise typer.Exit(1)
    if reasons:
        raise UsageError(
            f"--fail-above cannot judge: {reasons}. Give it results with frames and correct output."
        )
