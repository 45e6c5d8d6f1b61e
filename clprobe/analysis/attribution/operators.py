"""The launches of each traced loop, with their cost on the host and their time on the device."""

import warnings
from dataclasses import replace
from typing import Literal

import numpy as np

from clprobe.analysis.attribution.cases import MS
from clprobe.analysis.attribution.inferences import Inferences
from clprobe.analysis.attribution.tallies import Tallied, kernel_names
from clprobe.analysis.clocks import Floats, time_covered
from clprobe.analysis.frames.steady import Steady
from clprobe.analysis.frames.work import (
    NO_LOOP,
    Work,
    finishes,
    has,
    numbered_batches,
    occurrences,
    ordered,
)
from clprobe.formats.capture.read import Capture, Integers, Records
from clprobe.formats.records import DEVICE_TIME, BatchFlag, TallyKind
from clprobe.result import Operator

_MOST_LOOPS = 16  # keeps the result small
_MOST_INFERENCES = 200  # are enough for a median
_TIMED = np.dtype([*DEVICE_TIME.descr, ("launch", "<i8")])


def operators(steady: Steady, measured: Inferences, totals: Tallied) -> list[Operator]:
    """Those of each loop's commonest kind of run, in the order of the loops' rows."""
    times, costs = _timed_launches(totals.capture), _enqueue_costs(totals)
    names = kernel_names(totals.capture)

    found = []
    for loop, places in enumerate(measured.by_loop()[:_MOST_LOOPS]):
        inferences = measured.rows[places]
        if inferences["loop"][0] == NO_LOOP:
            break
        usual = inferences["signature"][occurrences(inferences["signature"]).argmax()]
        chosen = inferences[inferences["signature"] == usual][-_MOST_INFERENCES:]
        per_frame = len(inferences) / max(int(measured.is_frame.sum()), 1)
        for each in _of_loop(steady.loops.work, chosen, times, names, costs):
            start = None if loop else each.device_start_ms  # other loops have no place in a frame
            found.append(replace(each, device_start_ms=start, loop=loop, per_frame=per_frame))
    return found


def device_idle(capture: Capture, steady: Steady, measured: Inferences) -> float | None:
    """The share of the steady state in which no kernel ran, if launches were timed."""
    times, batches = _timed_launches(capture), ordered(steady.loops.work.batches, "launch")
    holder = batches[np.searchsorted(batches["launch"], times["launch"], "right") - 1]
    times = times[steady.holds(finishes(holder))]
    if not len(times):
        return None
    busy = time_covered(times["start"], times["end"])
    busy *= measured.rows["kernels"].sum() / len(times)  # in case some went untimed
    return float(np.clip(1 - busy / (steady.end - steady.start), 0, 1))


def _of_loop(
    work: Work, inferences: Records, times: Records, names: dict[int, str], costs: dict[str, float]
) -> list[Operator]:
    """`runs` all launch the same kernels."""
    device, starts = _medians(
        times, [_launch_numbers(work, inference) for inference in inferences[: len(times)]]
    )
    found: list[Operator] = []
    position = 0
    for batch in work.batches_of(inferences[len(inferences) // 2]):
        launches = work.launches_of(batch)[["key", "work_items", "flushed"]].tolist()
        for place, (key, work_items, flushed) in enumerate(launches):
            then = _then(batch, place, flushed)
            length, start = (_known(each, position + place) for each in (device, starts))
            if name := names.get(key):
                cost = costs.get(name, 0.0)
                found.append(Operator(name, name, work_items, cost, length, start, then))
        position += batch["kernels"]
    return found


def _then(batch: Records, place: int, flushed: bool) -> Literal["flush", "wait", "read"] | None:
    """What the program does after one of a batch's launches."""
    is_last = place + 1 == batch["kernels"]
    if is_last and has(batch, BatchFlag.OUTPUT):
        return "read"
    if is_last and has(batch, BatchFlag.WAITED):
        return "wait"
    return "flush" if flushed else None


def _enqueue_costs(totals: Tallied) -> dict[str, float]:
    """Milliseconds for a launch of each kernel, without any wait that hides in the call."""
    kernels, launch = totals.by_name(TallyKind.KERNEL), "clEnqueueNDRangeKernel"
    share = 1.0
    if kernels and (waits := totals.by_name(TallyKind.WAIT).get(launch)) is not None:
        own = totals.by_name(TallyKind.CALL).get(launch, waits)[1] - waits[1]
        share = float(np.clip(own / max(sum(each[1] for each in kernels.values()), 1), 0, 1))
    return {name: float(share * cpu / n / MS) for name, (n, cpu, _) in kernels.items() if n}


def _timed_launches(capture: Capture) -> Records:
    """The device's times, in the order of the launches' numbers."""
    batches = ordered(numbered_batches(capture), "number")
    recorded = capture.device_times
    recorded = recorded[np.isin(recorded["batch"], batches["number"])]
    recorded = recorded[recorded["end"] >= recorded["start"]]
    times = np.zeros(len(recorded), _TIMED)
    times[list(DEVICE_TIME.names or ())] = recorded
    firsts = batches["launch"][np.searchsorted(batches["number"], times["batch"])]
    times["launch"] = firsts + times["position"]
    return ordered(times, "launch")


def _launch_numbers(work: Work, inference: Records) -> Integers:
    batches = work.batches_of(inference)[["launch", "kernels"]].tolist()
    return np.concatenate([np.arange(first, first + count) for first, count in batches])


def _medians(times: Records, numbers: list[Integers]) -> tuple[Floats, Floats]:
    """For each position in a run: how long it takes, and when it starts. NaN where unknown."""
    if not numbers:
        return np.zeros(0), np.zeros(0)
    rows = times[np.minimum(np.searchsorted(times["launch"], numbers), len(times) - 1)]
    is_timed = rows["launch"] == numbers
    lengths = np.where(is_timed, rows["end"] - rows["start"], np.nan)
    starts = np.where(is_timed & is_timed[:, :1], rows["start"] - rows["queued"][:, :1], np.nan)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about a position that was never timed
        return np.nanmedian(lengths, axis=0) / MS, np.nanmedian(starts, axis=0) / MS


def _known(values: Floats, position: int) -> float | None:
    return float(values[position]) if position < len(values) and values[position] >= 0 else None
