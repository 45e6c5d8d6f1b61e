"""What a log means. A new finding is a rule in one of these modules, and an entry in RULES.

Rules look at figures and at what a format says its rows mean, never at which tool wrote them.
"""

from collections.abc import Callable
from dataclasses import replace

from clprobe.logs.breakdown import Breakdown
from clprobe.logs.findings import backends, damage, host, load, operators
from clprobe.logs.table import Log, Times
from clprobe.result import Finding

# The weightiest first.
RULES: tuple[Callable[[Breakdown], Finding | None], ...] = (
    host.enqueue_times_only,
    load.load_a_frame,
    host.slow_enqueue,
    host.enqueue_cost,
    host.profiled_twice,
    host.outside_kernels,
    backends.cpu_fallback,
    backends.opengl_fallback,
    damage.coarse_clock,
    operators.barriers,
    operators.copies,
    operators.containers,
    operators.dominant_op,
    operators.start_up,
    operators.framework_overhead,
    damage.warm_up_counted,
)


def of_table(breakdown: Breakdown, place: int) -> list[Finding]:
    if breakdown.table.times is Times.PREPARATION:
        return []
    return [replace(finding, table=place) for rule in RULES if (finding := rule(breakdown))]


def of_log(log: Log) -> list[Finding]:
    """What concerns no single table."""
    compared = list(backends.compared(log))
    # Those that compare have said what frame times cannot tell.
    limits = [] if compared else list(damage.frame_time_only(log))
    return [*compared, *damage.of_log(log), *limits, *load.unmatched(log)]
