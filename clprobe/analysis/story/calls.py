"""The true times of the calls in a typical frame, and in the slowest ones."""

from typing import Literal

import numpy as np

from clprobe.analysis.attribution.cases import MS, whole_ms
from clprobe.analysis.attribution.tallies import kernel_names
from clprobe.analysis.story.records import CALLS_A_PAGE, function_names, read_call_pages
from clprobe.analysis.story.stalls import frame_times
from clprobe.findings.calls import LAUNCHES
from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.formats.records import Phase
from clprobe.result import PHASES, TimedCall, TimedFrame

SLOW_FRAMES = 3
_MOST_CALLS = 20_000  # in a frame, which bounds the result's size


class Diary:
    """The calls that a capture has kept. They come in stretches of time, with gaps between."""

    def __init__(self, capture: Capture, origin: int) -> None:
        self._origin, self._functions = origin, function_names(capture)
        self._kernels = {key % 2**32: name for key, name in kernel_names(capture).items()}
        pages = read_call_pages(capture)
        calls = pages["calls"][np.arange(CALLS_A_PAGE) < pages["count"][:, None]]
        calls = calls[np.lexsort([calls["end"], calls["tid"]])]
        # The thread's CPU since its call before, which can be no more than the time in between.
        between = calls["begin"][1:] - calls["end"][:-1]
        spent = np.diff(calls["thread_cpu"]) - calls["cpu"][1:]
        before = np.zeros(len(calls))
        before[1:] = np.clip(spent, 0, np.maximum(between, 0)) * (np.diff(calls["tid"]) == 0)
        order = np.argsort(calls["begin"], kind="stable")
        self._calls, self._cpu_before = calls[order], before[order]

        # A thread copies its calls out late. So where there are several, a row of pages is whole
        # only from its first page's end.
        whole_from = pages["end" if len(np.unique(calls["tid"])) > 1 else "begin"]
        firsts = np.flatnonzero(np.diff(pages["number"], prepend=-1) != 1)
        self._starts = np.where(pages["number"][firsts] == 1, 0, whole_from[firsts])
        self._ends = np.maximum.reduceat(pages["end"], firsts) if len(pages) else firsts

    def timed_frames(self, frames: Records, numbers: Integers, slow: int) -> list[TimedFrame]:
        """Of those whose calls are all there: the one nearest the median, then the slowest."""
        if not len(frames) or not len(kept := np.flatnonzero(self._holds(frames))):
            return []
        times = frame_times(frames)
        typical = kept[np.argmin(np.abs(times[kept] - np.median(times)))]
        slowest = kept[np.argsort(-times[kept])[:slow]]
        chosen: list[tuple[Literal["typical", "slow"], int]] = [("typical", typical)]
        chosen += [("slow", place) for place in slowest if times[place] > times[typical]]
        return [self._timed(kind, frames[[place]], int(numbers[place])) for kind, place in chosen]

    def _holds(self, frames: Records) -> Records:
        starts, ends = _bounds(frames)
        is_whole = np.zeros(len(frames), bool)
        for start, end in zip(self._starts, self._ends, strict=True):
            is_whole |= (start <= starts) & (ends <= end)
        first, stop = np.searchsorted(self._calls["begin"], [starts, ends])
        return np.asarray(is_whole & (first < stop) & (stop - first <= _MOST_CALLS))

    def _timed(self, kind: Literal["typical", "slow"], frame: Records, number: int) -> TimedFrame:
        start, end = (int(each[0]) for each in _bounds(frame))
        inside = slice(*np.searchsorted(self._calls["begin"], [start, end]))
        calls = [
            self._call(call, frame[0], min(before, call["begin"] - start))
            for call, before in zip(self._calls[inside], self._cpu_before[inside], strict=True)
        ]
        start_ms, end_ms = _ms(start - self._origin), _ms(end - self._origin)
        return TimedFrame(kind, number, start_ms, end_ms, float(whole_ms(frame)[0]), calls)

    def _call(self, call: Records, frame: Records, cpu_before: float) -> TimedCall:
        name, wall = (
            self._functions.get(int(call["function"]), ""),
            int(call["end"] - call["begin"]),
        )
        return TimedCall(
            name=name,
            phase=PHASES[_phase(call, frame)],
            tid=int(call["tid"]),
            start_ms=_ms(int(call["begin"]) - self._origin),
            wall_ms=_ms(wall),
            cpu_ms=min(_ms(int(call["cpu"])), _ms(wall)),
            cpu_before_ms=_ms(cpu_before),
            count=int(call["count"]),
            kernel=self._kernels.get(int(call["kernel"])) if name in LAUNCHES else None,
        )


def _phase(call: Records, frame: Records) -> int:
    """A blocking read, say, is mostly a wait. The frame's sums have told the two apart already."""
    own, half = min(int(call["phase"]), Phase.READBACK), (call["end"] - call["begin"]) / 2
    waits = call["tid"] == frame["tid"] and frame["wall"][own] < half <= frame["wall"][Phase.WAIT]
    return Phase.WAIT if waits else own


def _bounds(frames: Records) -> tuple[Integers, Integers]:
    return np.minimum(frames["start"], frames["submitted"]), frames["end"]


def _ms(nanoseconds: float) -> float:
    return round(max(float(nanoseconds), 0) / MS, 6)
