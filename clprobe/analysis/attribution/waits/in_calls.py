"""Waits inside transfers, releases and commands, from the records of single calls."""

import numpy as np

from clprobe.analysis.attribution.waits.ledger import CLOCKS, ByThread, Ledger, nearest
from clprobe.analysis.clocks import Floats
from clprobe.analysis.frames.work import Mask, groups
from clprobe.formats.capture.read import Integers, Records
from clprobe.formats.records import CallFlag, Flag, Phase

# Other functions, such as those that make objects or compile, are slow for reasons of their own.
_MAY_WAIT = ("clEnqueue", "clReleaseMemObject", "clReleaseSampler", "clSVMFree")
_NEAREST = 5  # calls on an idle queue, whose median is a call's own work
_HABIT = 3  # slow calls; fewer may be accidents
_SURELY_NOT_WORK = 1_000_000  # nanoseconds, for a call that moves no data


def rebook_calls(ledger: Ledger) -> None:
    names, calls = ledger.capture.values("function"), ledger.capture.calls
    may_wait = [number for number, name in enumerate(names) if name.startswith(_MAY_WAIT)]
    calls = calls[np.isin(calls["function"], may_wait) & (calls["count"] > 0)]
    calls = calls[np.argsort(calls["end"], kind="stable")]
    spans = ledger.spans_by_thread.find(calls["tid"], calls["end"])
    is_whole = (spans >= 0) & (calls["phase"] < len(Phase))
    calls, spans = calls[is_whole], spans[is_whole]
    blocking = _has(calls, CallFlag.BLOCKING)

    # Blocking calls come first, because their waits are the evidence about the others.
    for site in _sites(calls, blocking):
        _rebook_blocking(ledger, calls, site, spans)
    later_waits = _later_waits(ledger, calls)
    for site in _sites(calls, ~blocking):
        _rebook_hidden(ledger, calls, site, spans, later_waits)


def _has(calls: Records, flag: CallFlag) -> Mask:
    return np.asarray(calls["flags"] & flag.value > 0)


def _sites(calls: Records, among: Mask) -> list[Integers]:
    """The places of calls that cost the same: one function, one direction and nearly one size."""
    places = np.flatnonzero(among)
    sizes = np.floor(8 * np.log2(calls["bytes"][places] + 1.0)).astype(np.int64)
    keys = (
        (sizes << 32) + (calls["function"][places].astype(np.int64) << 8) + calls["phase"][places]
    )
    return [places[site] for site in groups(keys)]


def _each(calls: Records) -> Floats:
    """A call's CPU and wall time. Waiting for a core is not counted, as it is nobody's work."""
    wall = np.where(_has(calls, CallFlag.SLEPT), calls["wall"], calls["cpu"])
    return np.asarray(np.array([calls["cpu"], wall]) / calls["count"])


def _own_work(calls: Records, site: Integers, busy: Records) -> Floats | None:
    """What each of a site's busy calls would have taken on an idle queue, if the capture tells."""
    idle = calls[site][~_has(calls[site], CallFlag.BUSY)]
    if not len(idle):
        return None
    own = np.median(_each(idle)[:, nearest(idle["end"], busy["end"], _NEAREST)], axis=2)
    # A program's first calls are cold, and may be the only ones that find the queue idle.
    is_few = len(idle) < _HABIT
    return np.asarray(np.minimum(own, _each(busy).min(axis=1)[:, None]) if is_few else own)


def _guessed_work(calls: Records, busy: Records) -> Floats:
    """From blocking transfers of other sizes. Failing those, what CPU a sleeping call took."""
    kin = calls[(calls["function"] == busy["function"][0]) & (calls["phase"] == busy["phase"][0])]
    kin = kin[_has(kin, CallFlag.BLOCKING) & ~_has(kin, CallFlag.BUSY)]
    if len(kin):
        kin = np.sort(kin, order="bytes")
        return np.array([np.interp(busy["bytes"], kin["bytes"], each) for each in _each(kin)])
    cpu, wall = _each(busy)
    return np.tile(cpu * (np.median(cpu / np.maximum(wall, 1)) < 0.5), (2, 1))


def _rebook_blocking(ledger: Ledger, calls: Records, site: Integers, spans: Integers) -> None:
    places = site[_has(calls[site], CallFlag.BUSY)]
    if not len(busy := calls[places]):
        return
    own = _own_work(calls, site, busy)
    own = _guessed_work(calls, busy) if own is None else own
    _rebook(ledger, busy, spans[places], own, hidden=False)
    ledger.spans["flags"][spans[places]] |= (Flag.SPLIT if own.any() else Flag.UNSPLIT).value

    # A batch whose upload had to wait is recorded as beginning after it, but began with the copy.
    at = np.minimum(np.searchsorted(busy["end"], ledger.batches["begin"]), len(busy) - 1)
    follows = busy["end"][at] == ledger.batches["begin"]
    ledger.batches["begin"][follows] -= own[1, at[follows]].astype(np.int64)


def _later_waits(ledger: Ledger, calls: Records) -> Floats:
    """How long the thread's next wait lasted, or 0 if it made none."""
    waited = ledger.spans["flags"] & Flag.WAITED.value > 0
    by_thread = ByThread(ledger.spans["tid"][waited], ledger.span_ends[waited])
    walls = np.r_[ledger.spans["wall"][waited, Phase.WAIT], 0]
    return np.asarray(walls[by_thread.find(calls["tid"], calls["end"])], float)


def _rebook_hidden(
    ledger: Ledger, calls: Records, site: Integers, spans: Integers, later_waits: Floats
) -> None:
    places = site[_has(calls[site], CallFlag.BUSY) & _has(calls[site], CallFlag.SLOW)]
    if (slow := calls[places])["count"].sum() < _HABIT:
        return
    took, own = _each(slow)[1], _own_work(calls, site, slow)
    is_transfer = bool(slow["bytes"].any())
    # A call that has waited for the device leaves little for the next wait.
    left_little = np.median(later_waits[places] / np.maximum(slow["wall"], 1)) < 0.5
    if own is not None:
        # Releases differ in what they free, so there the idle ones alone prove nothing.
        has_waited = (took > 2 * own[1]) & (is_transfer or left_little)
    elif is_transfer:
        has_waited = np.full(
            len(slow), left_little and _has(slow, CallFlag.UNFINISHED).mean() < 0.5
        )
    else:
        has_waited = ((took >= _SURELY_NOT_WORK) | _has(slow, CallFlag.SLEPT)) & left_little
    if slow["count"][has_waited].sum() >= _HABIT:
        own = _guessed_work(calls, slow) if own is None else own
        places = places[has_waited]
        _rebook(ledger, calls[places], spans[places], own[:, has_waited], hidden=True)
        is_guess = is_transfer and not own.any()
        ledger.spans["flags"][spans[places]] |= (Flag.UNSPLIT if is_guess else Flag.SPLIT).value


def _rebook(ledger: Ledger, calls: Records, spans: Integers, own: Floats, *, hidden: bool) -> None:
    waits = np.maximum([calls[clock] for clock in CLOCKS] - own * calls["count"], 0)
    # In a crowded capture, a record of many calls may have begun in the span before.
    firsts = ledger.spans_by_thread.find(calls["tid"], calls["begin"] + 1)
    before, after = (ledger.spans["wall"][each, calls["phase"]] for each in (firsts, spans))
    earlier = waits * np.where(firsts == spans, 0, before / np.maximum(before + after, 1))
    ledger.move_to_wait(firsts, calls["phase"], earlier)
    ledger.move_to_wait(spans, calls["phase"], waits - earlier)
    function = ledger.capture.values("function")[calls["function"][0]]
    ledger.tally_waits(function, calls["tid"], calls["end"], calls["count"], waits, hidden=hidden)
