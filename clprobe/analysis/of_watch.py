"""The result of watching a process from outside."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from clprobe.analysis.attribution.cases import make_case
from clprobe.analysis.attribution.timeline import make_timeline
from clprobe.analysis.attribution.usage import WINDOW, cut, measure_usage, thread_names
from clprobe.analysis.inside import look_inside
from clprobe.analysis.story import story_of_watch
from clprobe.findings.advice import advise
from clprobe.formats.capture.read import Capture, Records
from clprobe.result import Case, Result, Role

# From outside, only its name shows that a thread is a driver's. Linux cuts names to 15 characters.
_ROLES_BY_NAME: dict[str, Role] = {
    r"mali-.*": "driver",
    r"AdrenoOsLib.*": "driver",
    r"rusticl queue.*|.*:(cs|sq|sh|shlo|gdrv|disk\$|traceq)\d+": "driver",  # Mesa
    r"cuda-EvtHandlr|cuda[0-9a-f]{11}": "driver",
    r"llvmpipe-\d+": "device_worker",
}


def analyse_watch(draft: Result, capture: Capture, sensors: Mapping[str, str]) -> Result:
    """With fewer than two samples, the result has no cases."""
    if not (case := watched_load(draft, capture)):
        return draft
    notes = [
        "From outside, OpenCL calls cannot be told from other work, and a driver's threads are "
        "known only by their names. `clprobe trace` sees both."
    ]
    if capture.values("process-ended"):
        notes.append("The process ended while it was being watched.")
    origin = int(capture.samples["time"][0])
    result = replace(
        draft,
        cases=[case],
        notes=[*draft.notes, *notes],
        timeline=make_timeline([capture], _roles(capture), sensors, origin),
    )
    result = story_of_watch(result, capture, _roles(capture))
    return advise(look_inside(result, [[(capture, _windows(capture))]], sensors))


def watched_load(draft: Result, capture: Capture) -> Case | None:
    """The load alone, which is quick enough for a live view. It takes two samples."""
    if len(capture.samples) < 2:
        return None
    usage = measure_usage(capture, _windows(capture), _roles(capture))
    case = make_case("watch", 0, [usage], draft.conditions, int(capture.samples["time"][0]))
    return replace(case, context_switches={})


def _windows(capture: Capture) -> Records:
    times = capture.samples["time"]
    return np.array([(*piece, 0, 0) for piece in cut(int(times[0]), times[-1], times)], WINDOW)


def _roles(capture: Capture) -> Mapping[int, Role]:
    known = {
        tid: role
        for tid, name in thread_names(capture).items()
        for pattern, role in _ROLES_BY_NAME.items()
        if re.fullmatch(pattern, name)
    }
    return defaultdict(lambda: "app", known)
