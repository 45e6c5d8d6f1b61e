"""Reading the clocks at any time, from the samples and spans that were recorded at some."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.formats.records import Phase

Floats = NDArray[np.float64]
Curve = tuple[NDArray[Any], NDArray[Any]]  # times, and a running total at each

SAMPLE_DELAY = 1_000_000  # nanoseconds; the sample for the end of a wait comes within this
_NEGLIGIBLE = 1_000_000  # nanoseconds of CPU
_STAGES = (
    [Phase.APP],
    [Phase.UPLOAD, Phase.ENQUEUE, Phase.OTHER_CALLS, Phase.PROBE],
    [Phase.WAIT, Phase.READBACK],
)


def thread_curves(capture: Capture, spans: Records) -> Iterator[tuple[int, Curve]]:
    """Each thread's CPU so far. After its last sample, its spans tell how it went on."""
    times = capture.samples["time"]
    spans = spans[np.lexsort([spans["end"], spans["tid"]])]
    tids = np.ascontiguousarray(spans["tid"])
    for tid, rows in capture.thread_cpu.items():
        index, cpu = rows.T
        own = spans[np.searchsorted(tids, tid) : np.searchsorted(tids, tid, "right")]
        if len(index) == 1 and (len(own) or cpu[0] < _NEGLIGIBLE):
            continue  # it came and went, and is counted with its siblings that no sample saw
        if index[0] > 0:  # it was born after the sample before
            index, cpu = np.r_[index[0] - 1, index], np.r_[0, cpu]
        at, cpu = times[index], np.maximum.accumulate(cpu)
        if len(later := own[own["end"] > at[-1]]):
            after = np.minimum((later["end"] - at[-1]) / np.maximum(_length(later), 1), 1)
            more = np.cumsum(later["cpu"].sum(axis=1) * after)
            at, cpu = np.r_[at, later["end"]], np.r_[cpu, cpu[-1] + more]
        yield tid, (at, cpu)


def in_windows(curve: Curve, windows: Records, steady: tuple[int, int] | None = None) -> Floats:
    """How much a total grew in each window."""
    if not len(curve[0]):
        return np.zeros(len(windows))
    times, totals = _sealed(curve, *steady) if steady else curve
    before, after = (np.interp(windows[edge], times, totals) for edge in ("start", "end"))
    return np.asarray(after - before)


def _sealed(curve: Curve, start: int, end: int) -> Curve:
    """Adds points at both ends of a stretch, so that the load outside it does not leak in.

    Between an end and the nearest sample inside, the load is taken to be what it was just beyond
    that sample. A straight line to the nearest sample outside would bring in part of the start-up.
    """
    times, totals = curve
    first, stop = np.searchsorted(times, [start, end + SAMPLE_DELAY])
    if stop - first < 2:
        return curve
    inside = times[first:stop], totals[first:stop]

    def continued(time: int, near: int, outside: int) -> float:
        mirror = np.clip(2 * times[near] - time, inside[0][0], inside[0][-1])
        slope = (np.interp(mirror, *inside) - totals[near]) / ((mirror - times[near]) or 1)
        bounds = sorted([totals[near], totals[outside]])
        return float(np.clip(totals[near] + slope * (time - times[near]), *bounds))

    totals = totals.astype(float)
    if stop < len(times) and times[stop - 1] < end:
        value = continued(end, stop - 1, stop)
        times, totals = np.insert(times, stop, end), np.insert(totals, stop, value)
    if first > 0 and times[first] > start:
        value = continued(start, first, first - 1)
        times, totals = np.insert(times, first, start), np.insert(totals, first, value)
    return times, totals


def time_covered(starts: Records, ends: Records) -> float:
    """The length of these stretches together, with their overlaps counted once."""
    order = np.argsort(starts)
    starts, ends = starts[order], ends[order]
    reached = np.maximum.accumulate(np.r_[starts[:1], ends])[:-1]
    return float(np.maximum(ends - np.maximum(starts, reached), 0).sum())


def spent_in_spans(spans: Records, clock: str, windows: Records) -> Floats:
    """A row for each phase, of the spans' "cpu" or "wall" time in each window.

    A span that is partly in a window counts in proportion. Its phases are taken to come in their
    usual order, with the calls last: a call is what closes it, however long the thread rested.
    """
    spent, end = np.zeros((len(Phase), len(windows))), spans["end"]
    for stage in reversed(_STAGES):
        start = np.maximum(end - spans["wall"][:, stage].sum(axis=1), spans["start"])
        spent[stage] = _spread(start, end, spans[clock][:, stage], windows)
        end = start
    return spent


def _spread(starts: Integers, ends: Integers, values: Records, windows: Records) -> Floats:
    """Each column's sum in each window, with each row spread evenly from its start to its end."""
    if not len(starts):
        return np.zeros((values.shape[1], len(windows)))
    ends, origin = np.maximum(ends, starts + 1), starts.min()
    corners = np.r_[starts, ends] - origin
    order = np.argsort(corners, kind="stable")
    corners, edges = corners[order], (windows["start"] - origin, windows["end"] - origin)

    def in_each(column: Records) -> Floats:
        rates = column / (ends - starts)
        slopes = np.cumsum(np.r_[rates, -rates][order])
        totals = np.r_[0, np.cumsum(slopes[:-1] * np.diff(corners))]
        before, after = (np.interp(edge, corners, totals) for edge in edges)
        return np.asarray(np.round(after - before))

    return np.array([in_each(column) for column in values.T])


def spent_by_thread(
    spans: Records, clock: str, tids: Records, starts: Integers, ends: Integers
) -> Floats:
    """A row of phases for each stretch of one thread's time."""
    if not len(spans):
        return np.zeros((len(tids), len(Phase)))
    spans = spans[np.lexsort([spans["end"], spans["tid"]])]
    known, origin = np.unique(np.r_[spans["tid"], tids]), spans["start"].min()
    length = float(spans["end"].max() - origin)

    def on_one_line(tid: Records, time: Integers) -> Floats:
        """Lays the threads' times end to end, so that one search serves all of them."""
        offset = np.searchsorted(known, tid) * (length + 1)
        return np.asarray(offset + np.clip(time - origin, 0, length))

    corners = np.column_stack([on_one_line(spans["tid"], spans[e]) for e in ("start", "end")])
    starts_at, ends_at = on_one_line(tids, starts), on_one_line(tids, ends)

    def in_each(column: Records) -> Floats:
        after = np.cumsum(column)
        curve = corners.ravel(), np.column_stack([after - column, after]).ravel()
        return np.asarray(np.interp(ends_at, *curve) - np.interp(starts_at, *curve))

    return np.column_stack([in_each(column) for column in spans[clock].T])


def _length(spans: Records) -> Integers:
    return np.asarray(spans["end"] - spans["start"])
