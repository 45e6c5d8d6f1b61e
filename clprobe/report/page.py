"""The report as one HTML file that needs no network and runs no script."""

from collections.abc import Sequence
from itertools import groupby

import jinja2

from clprobe.report import charts, details, drawing, flame, overview
from clprobe.report.blocks import Table
from clprobe.report.load_chart import load_over_time
from clprobe.result import Result
from clprobe.storage.text import printable

_MOST_ROWS = 2000
_CHARTS = (charts.cpu_by_phase, charts.cpu_against_latency, charts.typical_frame, load_over_time)


def render(result: Result, events: Sequence[Table]) -> str:
    with drawing.style():
        drawn = [chart for draw in _CHARTS if (chart := draw(result))]
    tables = [*details.measurements(result), *events, *details.background(result)]
    return _template().render(
        result=result,
        heading=overview.heading(result),
        alerts=overview.alerts(result),
        caveats=overview.caveats(result),
        proof=overview.proof(result),
        charts=drawn,
        boxes=flame.boxes(result.stacks),
        tables=[table.head(_MOST_ROWS) for table in tables],
        colours=drawing.COLOURS,
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("clprobe.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(printable=printable, groups=_groups)
    return environment.get_template("page.html")


def _groups(table: Table) -> list[tuple[str, int]]:
    """Each shared heading, and how many columns it spans."""
    runs = groupby(column.group for column in table.columns)
    return [(name, len(list(columns))) for name, columns in runs]
