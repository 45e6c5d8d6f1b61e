"""From usage to the cases of a result: each strategy's figures, and its comparison."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from clprobe.analysis import stats
from clprobe.analysis.load import load_figure
from clprobe.analysis.usage import PARTS, Floats, Usage, window_of
from clprobe.capture.read import Records
from clprobe.capture.records import Flag
from clprobe.result import (
    HOST_PARTS,
    PHASES,
    Case,
    Conditions,
    CpuMs,
    FrameSeries,
    Load,
    Round,
    Spread,
    Thread,
)

MS = 1e6  # nanoseconds
_MOST_THREADS = 200
_PROCESS_ROUNDS = 1_000_000  # keeps the rounds of several processes apart


def make_case(
    name: str, variant: int, usages: Sequence[Usage], conditions: Conditions, origin: int
) -> Case:
    """With no frames, the figures are totals. `origin` is the time that series count from."""
    chosen = [usage.windows["variant"] == variant for usage in usages]

    def gather(columns: Sequence[Records]) -> Records:
        return np.concatenate([each[mask] for each, mask in zip(columns, chosen, strict=True)])

    windows = gather([usage.windows for usage in usages])
    frames = np.concatenate([each.frames[each.frames["variant"] == variant] for each in usages])
    frames = frames[np.argsort(frames["end"], kind="stable")]
    per = max(len(frames), 1) * MS

    cpu = _cpu_ms({part: gather([u.parts[part] for u in usages]).sum() / per for part in PARTS})
    period = _covered(windows) / per
    average = 100 * cpu.host_total / period if period else 0.0
    lengths = np.maximum(windows["end"] - windows["start"], 1)
    peak = float(np.max(100 * gather([usage.host for usage in usages]) / lengths, initial=average))
    threads = [
        Thread(tid, usage.names.get(tid, ""), usage.roles[tid], float(used[mask].sum() / per))
        for usage, mask in zip(usages, chosen, strict=True)
        for tid, used in usage.threads.items()
    ]
    return Case(
        name=name,
        frames=len(frames),
        kernels_per_frame=round(float(frames["kernels"].mean())) if len(frames) else 0,
        output_verified=None,
        frame_ms=_spread(latency_ms(frames)),
        period_ms=period,
        cpu_ms=cpu,
        process_cpu_ms=float(gather([usage.process for usage in usages]).sum() / per),
        wall_ms=dict(zip(PHASES, (frames["wall"].sum(axis=0) / per).tolist(), strict=False)),
        threads=sorted(threads, key=lambda thread: -thread.cpu_ms)[:_MOST_THREADS],
        load=Load(load_figure(average, conditions), load_figure(peak, conditions)),
        split_estimated=bool((frames["flags"] & Flag.SPLIT).any()),
        context_switches={
            kind: float(gather([usage.switches[kind] for usage in usages]).sum() * MS / per)
            for kind in ("voluntary", "involuntary")
        },
        caller_cpus={
            str(core): n
            for core, n in sorted(Counter(frames["core"].tolist()).items())
            if core >= 0
        },
        rounds=[
            replace(each, index=each.index + number * _PROCESS_ROUNDS)
            for number, usage in enumerate(usages)
            for each in _rounds(usage, variant)
        ],
        series=_series(frames, origin),
    )


def compare_cases(cases: Sequence[Case], with_device: bool) -> list[Case]:
    """Adds each one's comparison with the first.

    `with_device` is for runtimes that compute on the calling thread. There a wait only moves work
    between threads, so nothing less than the whole process can be compared.
    """

    def cpu(each: Round) -> float:
        return each.cpu_ms.host_total + each.cpu_ms.device_workers * with_device

    def compared(case: Case) -> Case:
        baseline = {each.index: each for each in cases[0].rounds}
        pairs = [(baseline[each.index], each) for each in case.rounds if each.index in baseline]
        if not pairs:
            return case
        costs = [(cpu(a), cpu(b)) for a, b in pairs]
        latencies = [(a.frame_ms, b.frame_ms) for a, b in pairs]
        return replace(case, vs_baseline=stats.compare(costs, latencies, len(cases) - 1))

    return [*cases[:1], *map(compared, cases[1:])]


def latency_ms(frames: Records) -> Floats:
    return np.asarray((frames["end"] - frames["submitted"]) / MS)


def _cpu_ms(parts: dict[str, float]) -> CpuMs:
    # Differences of clocks that are read microseconds apart can dip just below zero.
    parts = {name: max(float(value), 0.0) for name, value in parts.items()}
    return CpuMs(**parts, host_total=sum(parts[name] for name in HOST_PARTS))


def _covered(windows: Records) -> float:
    """The length of their union, since several processes' windows may overlap."""
    windows = np.sort(windows, order="start")
    reached = np.maximum.accumulate(np.r_[windows["start"][:1], windows["end"]])
    return float(np.maximum(windows["end"] - np.maximum(windows["start"], reached[:-1]), 0).sum())


def _spread(values: Floats) -> Spread:
    if not len(values):
        return Spread(0.0, 0.0, 0.0, 0.0)
    return Spread(float(values.mean()), *np.percentile(values, [50, 95, 100]).tolist())


def _rounds(usage: Usage, variant: int) -> list[Round]:
    mask = usage.windows["variant"] == variant
    frames = usage.frames[usage.frames["variant"] == variant]
    indices, of_window = np.unique(usage.windows["round"][mask], return_inverse=True)
    of_frame = window_of(usage.windows[mask], frames["end"])
    frames, of_frame = frames[of_frame >= 0], of_window[of_frame[of_frame >= 0]]

    def total(groups: NDArray[np.intp], weights: Floats | None) -> list[float]:
        return list(map(float, np.bincount(groups, weights, len(indices))))

    counts, latencies = total(of_frame, None), total(of_frame, latency_ms(frames))
    parts = {part: total(of_window, usage.parts[part][mask] / MS) for part in PARTS}
    return [
        Round(index, int(n), latencies[i] / n, _cpu_ms({p: parts[p][i] / n for p in PARTS}))
        for i, (index, n) in enumerate(zip(indices.tolist(), counts, strict=True))
        if n
    ]


def _series(frames: Records, origin: int) -> FrameSeries:
    def column(nanoseconds: Floats) -> list[float]:
        return list(map(float, np.round(nanoseconds / MS, 4)))

    def by_phase(clock: str) -> dict[str, list[float]]:
        columns = zip(PHASES, frames[clock].T, strict=False)
        return {phase: column(values) for phase, values in columns if values.any()}

    return FrameSeries(
        start_ms=column(frames["start"] - origin),
        latency_ms=column(latency_ms(frames) * MS),
        tid=frames["tid"].tolist(),
        wall_ms=by_phase("wall"),
        cpu_ms=by_phase("cpu"),
    )
