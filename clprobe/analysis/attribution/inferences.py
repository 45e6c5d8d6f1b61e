"""What each inference of a loop cost: the rows of the loops, and the series of frames."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.attribution.usage import Usage, window_of
from clprobe.analysis.clocks import spent_by_thread
from clprobe.analysis.frames import Loops
from clprobe.analysis.frames.steady import Steady
from clprobe.analysis.frames.whole import NO_FRAME
from clprobe.analysis.frames.work import NO_LOOP, Mask, finishes, groups, has, ordered
from clprobe.formats.capture.read import Integers, Records
from clprobe.formats.records import SPAN, BatchFlag, Phase
from clprobe.result import HOST_PARTS, Loop

OTHER = "other"  # the name of the row for work that does not recur
_WORTH_A_ROW = 0.01  # of the launches, for such work
_NAMES_SHOWN = 3
_LONGEST_NAMES = 24  # characters, so that a row of the table fits on one line


@dataclass(frozen=True)
class Inferences:
    """The inferences that finished in the steady state, in that order."""

    rows: Records
    is_frame: Mask
    spans: (
        Records  # one for each inference, with the time of the threads that launched and awaited it
    )
    frames: Records  # a span for each whole frame, which may hold several inferences

    @property
    def launches_a_frame(self) -> float:
        return float(self.rows["kernels"].sum() / max(len(self.frames), 1))

    def by_loop(self) -> list[Integers]:
        """Each loop's places: first the loop that sets the pace, and last the one-off work."""

        def weight(places: Integers) -> tuple[bool, int, int]:
            recurs = self.rows["loop"][places[0]] != NO_LOOP
            return recurs, int(self.is_frame[places].sum()), self.rows["kernels"][places].sum()

        return sorted(groups(self.rows["loop"]), key=weight, reverse=True)


def measure_inferences(steady: Steady, spans: Records, windows: Records) -> Inferences:
    """A thread's time goes to its inferences without a gap, the program's own work included."""
    inferences = steady.loops.inferences
    by_thread = np.lexsort([inferences["begin"], inferences["tid"]])
    tids, begins, ends = (inferences[name][by_thread] for name in ("tid", "begin", "finish"))
    follows = tids[1:] == tids[:-1]
    ends[:-1][follows] = np.minimum(ends[:-1], begins[1:])[follows]
    starts = np.where(np.r_[False, follows], np.roll(ends, 1), 0)
    starts = np.maximum(starts, np.minimum(steady.start, begins))

    made = np.zeros(len(inferences), SPAN)
    for clock in "cpu", "wall":
        made[clock][by_thread] = spent_by_thread(spans, clock, tids, starts, ends)
    made["start"][by_thread] = np.maximum(starts, ends - made["wall"][by_thread].sum(axis=1))
    for name in "tid", "kernels", "uploaded", "downloaded":
        made[name] = inferences[name]
    made["end"] = inferences["finish"]
    made["variant"] = np.r_[windows["variant"], -1][window_of(windows, made["end"])]
    made["submitted"] = _latency_starts(steady)
    made["core"] = _cores(spans, made["end"])

    inside = steady.holds(made["end"])
    helpers = spans[~np.isin(spans["tid"], inferences["tid"][inside]) & steady.holds(spans["end"])]
    for clock in "cpu", "wall":  # threads that only upload or collect for another
        calls = np.s_[Phase.APP + 1 :]
        np.add.at(
            made[clock][:, calls], _nearest(made["end"], helpers["end"]), helpers[clock][:, calls]
        )
    frames = _whole_frames(steady.loops, made)
    frames = frames[steady.holds(frames["end"])]
    return Inferences(inferences[inside], steady.loops.is_frame[inside], made[inside], frames)


def _whole_frames(loops: Loops, spans: Records) -> Records:
    """Each is of one thread, and has the time that this thread spent on the frame's inferences."""
    is_member = loops.frame_of != NO_FRAME
    members, frame = spans[is_member], loops.frame_of[is_member]
    frames = np.zeros(len(loops.frames), SPAN)
    frames[frame] = members  # the last to finish says where and in whose turn the frame ended
    np.minimum.at(frames["submitted"], frame, members["submitted"])
    is_own = members["tid"] == frames["tid"][frame]
    np.minimum.at(frames["start"], frame[is_own], members["start"][is_own])
    for name in "kernels", "uploaded", "downloaded", "cpu", "wall":
        counts = is_own if name in ("cpu", "wall") else np.s_[:]
        frames[name] = 0
        np.add.at(frames[name], frame[counts], members[name][counts])
    return frames


def loop_rows(
    steady: Steady, measured: Inferences, usage: Usage, variant: int, names: Mapping[int, str]
) -> list[Loop]:
    """Under one strategy. A loop that never ran in that one's turns has its figures from all."""
    inferences, spans = measured.rows, measured.spans
    under = spans["variant"] == variant
    own = usage.windows["variant"] == variant
    period = usage.lengths[own].sum() / max(np.count_nonzero(under & measured.is_frame), 1)
    length = period * np.count_nonzero(measured.is_frame) or steady.end - steady.start
    usage = usage.as_measured or usage
    # A phase that a CPU runtime computes in has been set apart, and is no cost to the host.
    phases = [
        p for p in Phase if p.name.lower() in HOST_PARTS and usage.parts[p.name.lower()].any()
    ]
    drivers = usage.parts["driver_threads"][own].sum() / max(inferences["kernels"][under].sum(), 1)
    cpu = spans["cpu"][:, phases].sum(axis=1) + drivers * inferences["kernels"]

    earlier = set(
        steady.loops.inferences["loop"][steady.loops.inferences["finish"] <= steady.start].tolist()
    )
    by_loop = measured.by_loop()
    keys = [steady.loops.work.keys_of(inferences[places[-1]]) for places in by_loop]
    recurring = (
        set(own) for own, p in zip(keys, by_loop, strict=True) if inferences["loop"][p[0]] >= 0
    )
    loops_with = Counter(key for own in recurring for key in own)
    rows = []
    for places, own_keys in zip(by_loop, keys, strict=True):
        recurs, launches = (
            inferences["loop"][places[0]] != NO_LOOP,
            inferences["kernels"][places].sum(),
        )
        if not recurs and launches < _WORTH_A_ROW * inferences["kernels"].sum():
            continue
        # A model that is loaded late has the loading booked to its first inference.
        is_late = recurs and len(places) > 1 and inferences["loop"][places[0]] not in earlier
        timed = places[1:] if is_late else places
        timed = timed[under[timed]] if under[timed].any() else timed
        unique = (names.get(key) for key in own_keys if recurs and loops_with[key] == 1)
        rows.append(
            Loop(
                name=name_after([names.get(key, "") for key in own_keys]) if recurs else OTHER,
                per_second=float(len(places) * 1000 * MS / length),
                kernels=round(launches / len(places)),
                cpu_ms=float(cpu[timed].mean() / MS),
                latency_ms=float((spans["end"] - spans["submitted"])[timed].mean() / MS),
                runs=len(places),
                first_kernel=next(unique, None),
            )
        )
    return rows


def round_trips(steady: Steady, inferences: Records, spans: Records) -> tuple[int, float]:
    """How often these download and then upload in their midst, and the CPU in between."""
    batches = steady.loops.work.batches
    later = np.zeros(len(batches) + 1, np.int64)
    np.add.at(later, inferences["first"] + 1, 1)
    np.add.at(later, inferences["first"] + inferences["batches"], -1)
    places = np.flatnonzero(np.cumsum(later))  # all but the first batch of each inference
    before, after = batches[places - 1], batches[places]
    is_trip = has(before, BatchFlag.OUTPUT) & has(after, BatchFlag.UPLOAD)
    starts, ends = (finishes(each)[is_trip] for each in (before, after))
    cpu = spent_by_thread(spans, "cpu", after["tid"][is_trip], starts, ends)
    return len(starts), float(cpu[:, Phase.APP].sum())


def _latency_starts(steady: Steady) -> Records:
    """Each one's first call. If nobody saw it finish, the time since the one before stands in."""
    inferences = steady.loops.inferences
    starts, previous = inferences["begin"].copy(), inferences["begin"].copy()
    for places in groups(inferences["queue"]):
        previous[places[1:]] = inferences["finish"][places[:-1]]
    for places in groups(inferences["loop"]):
        if np.mean(inferences["done"][places] > 0) < 0.5:
            starts[places] = previous[places]
    return starts


def _cores(spans: Records, times: Records) -> Records:
    if not len(spans):
        return np.full(len(times), -1)
    spans = ordered(spans, "end")
    return np.asarray(spans["core"][_nearest(spans["end"], times)])


def _nearest(ordered: Records, times: Records) -> Records:
    return np.searchsorted(ordered[:-1] + np.diff(ordered) // 2, times)


def name_after(kernels: list[str]) -> str:
    """A loop is named after the kernels that it launches most."""
    common = [name for name, _ in Counter(filter(None, kernels)).most_common()]
    shown = common[: _NAMES_SHOWN - (len(common) > _NAMES_SHOWN)]
    while len(shown) > 1 and len(", ".join(shown)) > _LONGEST_NAMES:
        shown.pop()
    more = f" and {len(common) - len(shown)} more" if shown != common else ""
    return ", ".join(shown) + more or "unnamed kernels"
