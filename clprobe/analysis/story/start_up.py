"""Dividing start-up into building, loading binaries, tuning, uploading and the rest."""

from collections import Counter
from dataclasses import replace

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.clocks import time_covered
from clprobe.analysis.story.records import Preparing, function_names, read_preparations
from clprobe.formats.capture.read import Capture, Records
from clprobe.formats.records import BatchFlag, Phase
from clprobe.result import StartUp

_LEAST_SIZES = 3  # a tuner tries at least this many local sizes that it then drops
# Between two of a tuner's trials there is only its bookkeeping. A longer gap is other work.
_LONGEST_GAP = 20 * MS

Stretches = Records  # a row for each, of its start and its end


def divide_start_up(start_up: StartUp, capture: Capture) -> StartUp:
    """Time in which threads do different things counts once, for the part that is named first."""
    first = int(capture.samples["time"][0])
    end = first + round(start_up.wall_ms * MS)
    preparations = read_preparations(capture)
    if not len(preparations) and _has_built(capture):
        return start_up  # an older library did not say what it built
    preparations = preparations[preparations["begin"] < end]
    is_early = capture.batches["begin"] < end
    early, later = capture.batches[is_early], capture.batches[~is_early]
    is_trial = _trials(early, later)

    def prepared(kind: Preparing) -> Stretches:
        own = preparations[preparations["kind"] == kind]
        return np.column_stack([own["begin"], own["end"]])

    stretches = {
        "building": prepared(Preparing.BUILDING),
        "loading": prepared(Preparing.LOADING),
        "tuning": _stretches(early[is_trial]),
        "uploading": prepared(Preparing.UPLOADING),
    }
    parts: dict[str, float] = {}
    so_far = np.zeros((0, 2), np.int64)
    for part, own in stretches.items():
        so_far = np.r_[so_far, np.clip(own, first, end)]
        parts[part] = time_covered(*so_far.T) / MS - sum(parts.values())
    rest = max(start_up.wall_ms - sum(parts.values()), 0.0)
    sent = min(_in_uploads(capture, end), rest)
    parts["uploading"] += sent
    parts["other"] = rest - sent

    names = function_names(capture)
    calls = Counter((kind, names.get(f)) for kind, f in preparations[["kind", "function"]].tolist())
    return replace(
        start_up,
        parts_ms={part: max(ms, 0.0) for part, ms in parts.items()},
        programs_built=sum(
            calls[Preparing.BUILDING, name] for name in ("clBuildProgram", "clCompileProgram")
        ),
        programs_loaded=calls[Preparing.LOADING, "clCreateProgramWithBinary"],
        tuning_launches=int(early["kernels"][is_trial].sum()),
    )


def _has_built(capture: Capture) -> bool:
    return "clBuildProgram" in capture.tally_names


def _trials(early: Records, later: Records) -> Records:
    """The batches that are a tuner's. They move no data, and it keeps little of what they try.

    Either they run the same kernels at several local sizes that never come again, or they are timed
    on a queue with profiling, which the real work does without.
    """
    is_bare = ~_has(early, BatchFlag.OUTPUT | BatchFlag.UPLOAD)
    tried = set(early[is_bare][["signature", "sizes"]].tolist())
    kept = set(later[["signature", "sizes"]].tolist())
    dropped = Counter(kernels for kernels, _ in tried - kept)
    varied = [kernels for kernels, sizes in dropped.items() if sizes >= _LEAST_SIZES]
    is_trial = np.isin(early["signature"], np.array(varied, np.uint64))
    if len(later) and not _has(later, BatchFlag.PROFILED).any():
        is_trial |= _has(early, BatchFlag.PROFILED)
    return np.asarray(is_trial & is_bare)


def _stretches(trials: Records) -> Stretches:
    trials = trials[np.argsort(trials["begin"])]
    starts, ends = trials["begin"], np.maximum(trials["end"], trials["done"])
    follows = np.flatnonzero(starts[1:] - ends[:-1] < _LONGEST_GAP)
    ends[follows] = np.maximum(ends[follows], starts[follows + 1])
    return np.column_stack([starts, ends])


def _in_uploads(capture: Capture, end: int) -> float:
    """The milliseconds in writes and maps, and in waiting for them and for a converting kernel."""
    spans = capture.spans[(capture.spans["end"] > 0) & (capture.spans["end"] <= end)]
    sending, waiting = spans["wall"][:, Phase.UPLOAD], spans["wall"][:, Phase.WAIT]
    only_sends = (sending > 0) & (spans["kernels"] <= 1)
    return float((sending.sum() + waiting[only_sends].sum()) / MS)


def _has(batches: Records, flag: BatchFlag) -> Records:
    return np.asarray(batches["flags"] & flag.value > 0)
