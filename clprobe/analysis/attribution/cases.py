"""From usage to the cases of a result: each strategy's figures, and its comparison."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from clprobe.analysis.attribution.load import load_figure
from clprobe.analysis.attribution.usage import PARTS, PEAK_WINDOW, Usage, per_window
from clprobe.analysis.clocks import Floats, time_covered
from clprobe.formats.capture.read import Records
from clprobe.formats.records import Flag, Phase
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


def make_case(
    name: str, variant: int, usages: Sequence[Usage], conditions: Conditions, origin: int
) -> Case:
    """With no frames, the figures are totals. `origin` is the time that series count from."""
    chosen = [usage.windows["variant"] == variant for usage in usages]

    of_all = np.concatenate([each.frames for each in usages])
    frames = of_all[of_all["variant"] == variant]
    frames = frames[np.argsort(frames["end"], kind="stable")]

    def total(columns: Sequence[Floats]) -> float:
        return float(sum(each[mask].sum() for each, mask in zip(columns, chosen, strict=True)))

    per = max(len(frames), 1) * MS

    cpu = _cpu_ms({part: total([usage.parts[part] for usage in usages]) / per for part in PARTS})
    period = _once_only(usages) * total([usage.lengths for usage in usages]) / per
    average = 100 * cpu.host_total / period if period else 0.0
    peak = _peak([usage.as_measured or usage for usage in usages], variant)
    peak = max(min(peak, 100 * conditions.cores), average)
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
        frame_ms=_spread(frames, of_all),
        period_ms=period,
        cpu_ms=cpu,
        process_cpu_ms=total([usage.process for usage in usages]) / per,
        wall_ms={
            phase: max(total([usage.walls[phase] for usage in usages]), 0) / per for phase in PHASES
        },
        threads=sorted(threads, key=lambda thread: -thread.cpu_ms)[:_MOST_THREADS],
        load=Load(load_figure(average, conditions), load_figure(peak, conditions)),
        split_estimated=bool((frames["flags"] & Flag.SPLIT).any()),
        context_switches={
            kind: total([usage.switches[kind] for usage in usages]) * MS / per
            for kind in ("voluntary", "involuntary")
        },
        caller_cpus={
            str(core): n
            for core, n in sorted(Counter(frames["core"].tolist()).items())
            if core >= 0
        },
        rounds=_rounds(usages, variant),
        series=_series(frames, origin),
    )


def latency_ms(frames: Records) -> Floats:
    return np.asarray((frames["end"] - frames["submitted"]) / MS)


def whole_ms(frames: Records) -> Floats:
    """The latency, and the work before a frame's first call. Rest is no part of it."""
    rest = frames["wall"][:, Phase.APP] - frames["cpu"][:, Phase.APP]
    work = np.maximum(frames["submitted"] - frames["start"] - rest, 0)
    return np.asarray(latency_ms(frames) + work / MS)


def _cpu_ms(parts: dict[str, float]) -> CpuMs:
    # A difference of clocks that were read at different times can dip below zero. The sum holds.
    whole, positive = sum(parts.values()), sum(max(value, 0) for value in parts.values())
    scale = whole / positive if whole > 0 else 0
    parts = {name: float(max(value, 0) * scale) for name, value in parts.items()}
    return CpuMs(**parts, host_total=sum(parts[name] for name in HOST_PARTS))


def _once_only(usages: Sequence[Usage]) -> float:
    """The share of the processes' time that is left when their overlaps count once.

    Each process takes its own turns, so the overlap of one strategy's windows would be luck.
    """
    starts, ends = np.reshape([each.stretch for each in usages if len(each.windows)], (-1, 2)).T
    return time_covered(starts, ends) / float(max((ends - starts).sum(), 1))


def _peak(usages: Sequence[Usage], variant: int) -> float:
    """The highest load of all the processes together, in percent."""
    curves = [(usage, loads) for usage in usages if (loads := dict(_loads(usage, variant)))]
    times = np.array([time for _, loads in curves for time in loads])
    total = np.zeros(len(times))
    for usage, loads in curves:
        start, end = usage.stretch
        is_running = (start <= times) & (times <= end)
        total += is_running * np.interp(times, list(loads), list(loads.values()))
    return float(total.max(initial=0))


def _loads(usage: Usage, variant: int) -> Iterator[tuple[int, float]]:
    """Times, with the load up to each. Short windows are taken together to show a true peak."""
    spent = length = 0.0
    own = usage.windows["variant"] == variant
    columns = usage.windows["end"][own], usage.host[own], usage.lengths[own]
    for end, more, longer in zip(*(each.tolist() for each in columns), strict=True):
        spent, length = spent + more, length + longer
        if length >= PEAK_WINDOW * 0.75:
            yield end, 100 * spent / length
            spent = length = 0.0


def _spread(frames: Records, of_all: Records) -> Spread:
    """An interrupted frame is no strategy's own, and counts for each by its share of the frames."""
    if not len(frames):
        return Spread(0.0, 0.0, 0.0, 0.0)
    latencies, interrupted = latency_ms(frames), of_all[of_all["variant"] < 0]
    wholes = np.r_[whole_ms(frames), whole_ms(interrupted)]
    weights = np.r_[np.ones(len(frames)), np.full(len(interrupted), len(frames) / len(of_all))]
    slowest = np.argsort(-wholes)
    p99 = wholes[slowest[np.searchsorted(np.cumsum(weights[slowest]), weights.sum() / 100)]]
    p50, p95 = np.percentile(latencies, [50, 95]).tolist()
    return Spread(float(latencies.mean()), p50, p95, float(wholes.max()), float(p99))


def _rounds(usages: Sequence[Usage], variant: int) -> list[Round]:
    """Windows with the same round are one, whichever process they are of."""
    windows = np.concatenate([usage.windows for usage in usages])
    mask = windows["variant"] == variant
    indices, of_window = np.unique(windows["round"][mask], return_inverse=True)

    def totals(columns: Sequence[Floats]) -> list[float]:
        weights = np.concatenate(columns)[mask]
        return list(map(float, np.bincount(of_window, weights, len(indices))))

    counts = totals([per_window(u.windows, u.frames["end"]) for u in usages])
    latencies = totals(
        [per_window(u.windows, u.frames["end"], latency_ms(u.frames)) for u in usages]
    )
    parts = {part: totals([usage.parts[part] for usage in usages]) for part in PARTS}
    lengths = totals([usage.lengths for usage in usages])
    once = _once_only(usages)
    return [
        Round(
            index,
            int(n),
            latencies[i] / n,
            _cpu_ms({part: parts[part][i] / n / MS for part in PARTS}),
            once * lengths[i] / n / MS,
        )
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
        whole_ms=column(whole_ms(frames) * MS),
        end_ms=column(frames["end"] - origin),
        wall_ms=by_phase("wall"),
        cpu_ms=by_phase("cpu"),
    )
