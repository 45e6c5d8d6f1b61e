"""The steady state of a traced process: the stretch of its time from the end of start-up on.

Frames divide it without a gap. Each lasts from the finish of the frame before to its own, so all
that the process does in between is in it: other loops, other threads and rest.
"""

from dataclasses import dataclass

import numpy as np

from clprobe.analysis.clocks import SAMPLE_DELAY
from clprobe.analysis.frames import Loops, find_loops, named
from clprobe.analysis.frames.work import MANY, SLOW, loops_in
from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.formats.records import Flag

_LEAST_EDGES = 3  # of two frames
_EARLY = 0.2  # the share of the frames in which one-off work still counts as warming up
_PROBE_CPU = 10_000_000  # nanoseconds after each inference, if kernels only tried the device
_EXIT_CPU = 150_000_000, 1_000_000_000  # the least and most nanoseconds allowed for shutting down


@dataclass(frozen=True)
class Steady:
    loops: Loops
    edges: Integers  # when start-up ended, and then when each frame finished
    warm_up: int  # frames before those

    @property
    def start(self) -> int:
        return int(self.edges[0])

    @property
    def end(self) -> int:
        return int(self.edges[-1])

    def holds(self, times: Integers) -> Records:
        return (self.start < times) & (times <= self.end)


def find_steady(capture: Capture, kernel: str | None = None) -> Steady | None:
    """`kernel` begins each frame. Without it, the frames are guessed."""
    keys = named.keys_of(capture, kernel) if kernel else []
    if not len(capture.batches) or not len(capture.samples) or (kernel and not keys):
        return None
    loops = find_loops(capture, keys)
    frames = loops.frames
    # A process that was killed ran on after its last sample, at a cost that nobody saw.
    sampled = frames[frames["finish"] <= capture.samples["time"][-1] + SAMPLE_DELAY]
    frames = sampled if len(sampled) >= _LEAST_EDGES else frames
    if len(frames) < _LEAST_EDGES:
        return None
    warm_up = count_warm_up(frames, loops.inferences, capture)
    stop = len(frames) - count_draining(frames, warm_up)
    steady = Steady(loops, frames["finish"][warm_up - 1 : stop], warm_up)
    last = int(loops.inferences["finish"][-1])
    may_be_probe = not kernel and not capture.full
    is_probe = may_be_probe and has_moved_on(capture, steady.start, last, len(frames))
    return None if is_probe or steady.start == steady.end else steady


def count_warm_up(frames: Records, inferences: Records, capture: Capture) -> int:
    """The first frame holds the start-up. Those after it count too while the program settles.

    It has settled after the last early frame that does something which later frames do not: being
    slow, compiling, recording, or running a loop slowly for the first time.
    """
    finishes, early = frames["finish"], max(int(_EARLY * len(frames)), 1)
    lengths = np.diff(finishes)
    # A model or a cure that takes over later may be faster, so the first is held against itself.
    turns = np.sort(capture.turns, order="start")
    variants = np.r_[0, turns["variant"]][np.searchsorted(turns["start"], finishes[1:])]
    alike = variants == variants[0]
    own = lengths[alike & (frames["loop"][1:] == frames["loop"][1])]
    own = own if len(own) >= MANY else lengths[alike]
    is_slow = lengths > SLOW * np.quantile(own[len(own) // 2 :], 1 - 1 / MANY)

    events = [
        finishes[1:MANY][is_slow[: MANY - 1]],
        np.array([each["finish"][0] for each in loops_in(inferences) if _starts_slowly(each)]),
    ]
    # Where strategies take turns, a recording concerns only its own turn: see turns.py.
    for flag in [Flag.BUILT] + [Flag.LEARNED] * (len(capture.values("variant")) < 2):
        ends = capture.spans["end"][capture.spans["flags"] & flag.value > 0]
        is_habit = len(np.unique(np.searchsorted(finishes, ends[ends > finishes[early]]))) > 1
        events += [] if is_habit else [ends]
    holders = np.searchsorted(finishes, np.concatenate(events))
    count = 1 + int(holders[holders <= early].max(initial=0))

    # Slow frames that go on for longer are a part of the work.
    lagging = int(np.argmin(np.r_[is_slow[count - 1 :], False]))
    if count + lagging <= max(early, min(MANY, len(frames) // 2)):
        count += lagging
    # Frames that were already under way have spent part of their CPU in the start-up.
    under_way = int(np.flatnonzero(frames["begin"] < finishes[count - 1]).max(initial=0)) + 1
    count = max(count, under_way) if under_way <= len(frames) // 2 else count
    return min(count, len(frames) - _LEAST_EDGES + 1)


def count_draining(frames: Records, warm_up: int) -> int:
    """A pipeline's last frames finish with no new one begun, so their time holds no launching."""
    before, later = frames[warm_up - 1], frames[warm_up:]
    ahead = np.count_nonzero((later["begin"] < before["finish"]) & (later["tid"] == before["tid"]))
    idle = np.count_nonzero(later["finish"][:-1] > later["begin"].max())
    return min(int(ahead), int(idle), len(later) - _LEAST_EDGES + 1)


def has_moved_on(capture: Capture, start: int, end: int, inferences: int) -> bool:
    """Whether kernels from `start` to `end` only tried the device, before work done without it."""
    during, after = cpu_between(capture, start, end), cpu_between(capture, end)
    return after >= max(MANY * during, _PROBE_CPU * inferences, _exit_allowance(capture))


def cpu_before_exit(capture: Capture, end: int) -> float:
    """The CPU spent from a time on, unless that is no more than shutting down takes."""
    after = cpu_between(capture, end)
    return after if after > _exit_allowance(capture) else 0.0


def cpu_between(capture: Capture, start: int, end: float = np.inf) -> float:
    before, after = np.interp([start, end], capture.samples["time"], capture.samples["process_cpu"])
    return float(after - before)


def _exit_allowance(capture: Capture) -> float:
    """An interpreter that loaded much before its first OpenCL call has much to unload."""
    least, most = _EXIT_CPU
    return float(min(least + capture.samples["process_cpu"][0] / 2, most))


def _starts_slowly(loop: Records) -> bool:
    lengths = loop["finish"] - loop["begin"]
    return bool(lengths[0] > SLOW * np.median(lengths) + SAMPLE_DELAY)
