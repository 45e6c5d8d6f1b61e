"""The result of watching a process from outside."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from clprobe.analysis.cases import make_case
from clprobe.analysis.timeline import make_timeline
from clprobe.analysis.usage import WINDOW, cut, measure_usage
from clprobe.capture.read import Capture
from clprobe.result import Result, Role


def analyse_watch(draft: Result, capture: Capture, sensors: Mapping[str, str]) -> Result:
    """With fewer than two samples, the result has no cases."""
    times = capture.samples["time"]
    if len(times) < 2:
        return draft
    origin = int(times[0])
    roles: dict[int, Role] = defaultdict(lambda: "app")
    windows = np.array([(*piece, 0, 0) for piece in cut(origin, times[-1], times)], WINDOW)
    usage = measure_usage(capture, windows, roles)
    case = replace(make_case("watch", 0, [usage], draft.conditions, origin), context_switches={})

    load = case.load
    summary = (
        f"{draft.workload.name} used {load.avg.single_core_pct:.1f}% of one core on average and "
        f"{load.max.single_core_pct:.1f}% at its peak, over {case.period_ms / 1000:.1f} s."
    )
    notes = [
        "From outside, OpenCL calls cannot be told from other work. `clprobe trace` does that."
    ]
    if capture.values("process-ended"):
        notes.append("The process ended while it was being watched.")
    return replace(
        draft,
        summary=summary,
        cases=[case],
        notes=[*draft.notes, *notes],
        timeline=make_timeline([capture], roles, sensors, origin),
    )
