"""Waits inside launches. Samples of batches give a launch's own cost, and the tallies the rest."""

from collections.abc import Sequence

import numpy as np

from clprobe.analysis.attribution.waits.full_queue import Sample, judge_samples
from clprobe.analysis.attribution.waits.ledger import CLOCKS, ByThread, Ledger, nearest
from clprobe.analysis.clocks import Floats
from clprobe.analysis.frames.work import groups
from clprobe.formats.capture.read import Integers, LaunchCosts, Records
from clprobe.formats.records import Flag, Phase, TallyKind

_LAUNCHING = "clEnqueueNDRangeKernel"
_NEAREST = 6  # samples that stand for a stretch of time


def rebook_launches(ledger: Ledger) -> None:
    is_launching = np.array([name == _LAUNCHING for name in ledger.capture.tally_names], bool)
    is_launching &= ledger.tallies["kind"] == TallyKind.CALL
    stretches = ledger.growth[is_launching[ledger.growth["tally"]]]
    own, waiting = _own_costs(ledger.capture.launch_costs, stretches)
    if not waiting.any():
        return
    waits = np.maximum([stretches[clock] for clock in CLOCKS] - own * stretches["calls"], 0)
    waits *= waiting > 0
    by_thread = ByThread(stretches["tid"], stretches["end"])

    spans = ledger.spans
    homes = by_thread.find(spans["tid"], ledger.span_ends)
    places = np.flatnonzero((homes >= 0) & (spans["kernels"] > 0))
    spent = np.array([spans[clock][places, Phase.ENQUEUE] for clock in CLOCKS])
    shares = _shared(waits, homes[places], spent - own[homes[places]] * spans["kernels"][places])
    ledger.move_to_wait(places, np.full(len(places), Phase.ENQUEUE), shares)
    spans["flags"][places[shares[1] > 0]] |= Flag.SPLIT.value

    # A kernel's tally is of its own cost on the host.
    places = np.flatnonzero(ledger.tallies["kind"][ledger.growth["tally"]] == TallyKind.KERNEL)
    homes = by_thread.find(ledger.growth["tid"][places], ledger.growth["end"][places])
    places, homes = places[homes >= 0], homes[homes >= 0]
    kernels = ledger.growth[places]
    excess = [kernels[clock] for clock in CLOCKS] - own[homes] * kernels["calls"]
    ledger.take_from_growth(places, _shared(waits, homes, excess))

    counts = np.ceil(waiting * stretches["calls"])
    ledger.tally_waits(_LAUNCHING, stretches["tid"], stretches["end"], counts, waits, hidden=True)


def _own_costs(batches: Sequence[LaunchCosts], stretches: Records) -> tuple[Floats, Floats]:
    """For each stretch: what a launch costs by itself, and the share of launches that waited."""
    own, waiting = np.zeros((2, len(stretches)))
    for variant in {batch.variant for batch in batches}:
        sampled = sorted((b for b in batches if b.variant == variant), key=lambda batch: batch.end)
        samples = judge_samples(sampled)
        if not any(each.waits for each in samples):
            continue
        tids, ends = np.array([(batch.tid, batch.end) for batch in sampled]).T
        figures = np.array([_totals(each) for each in samples])
        under = np.flatnonzero(stretches["variant"] == variant)
        for places in (under[each] for each in groups(stretches["tid"][under])):
            # A thread that lives for one frame has no samples of its own.
            its = tids == stretches["tid"][places[0]]
            its = its if its.any() else ~its
            near = nearest(ends[its], stretches["end"][places], _NEAREST)
            launches, work, waits = figures[its][near].sum(axis=1).T
            own[places], waiting[places] = work / launches, waits / launches
    return own, waiting


def _totals(sample: Sample) -> tuple[float, float, float]:
    return sample.launches, sample.own * sample.launches, min(sample.waits, sample.launches)


def _shared(waits: Floats, homes: Integers, excess: Floats) -> Floats:
    """Each stretch's wait, shared out among its parts by how far each exceeds its own cost."""
    excess = np.maximum(excess, 0)
    sums = np.array([np.bincount(homes, each, waits.shape[1]) for each in excess])
    return np.asarray(excess * np.minimum(waits / np.maximum(sums, 1), 1)[:, homes])
