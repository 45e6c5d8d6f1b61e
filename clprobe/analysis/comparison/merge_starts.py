"""One result from several starts of a program, or of several programs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np

from clprobe.analysis.attribution.load import load_figure
from clprobe.result import (
    Case,
    Conditions,
    CpuMs,
    Cure,
    FrameSeries,
    Load,
    Result,
    Round,
    Spread,
    Thread,
)

_Item = TypeVar("_Item")
# Fields of a thread that are not amounts, so that a start without the thread does not count as 0.
_NOT_AMOUNTS = ("cores", "mhz")


def as_one_turn(case: Case, round: int) -> Case:
    """A whole start as one turn. Its own stretches of time would understate how starts differ."""
    latency = case.frame_ms.mean if case.frames else case.period_ms
    return replace(case, rounds=[Round(round, case.frames, latency, case.cpu_ms, case.period_ms)])


def after_rounds(result: Result, count: int) -> Result:
    """The result, with its rounds numbered on from `count` earlier ones."""
    indices = sorted({each.index for case in result.cases for each in case.rounds})
    number = {index: count + place for place, index in enumerate(indices)}
    cases = [
        replace(case, rounds=[replace(each, index=number[each.index]) for each in case.rounds])
        for case in result.cases
    ]
    return replace(result, cases=cases)


def pool(starts: Sequence[Result], names: Sequence[str]) -> Result:
    """A case for each of `names` that was measured, without comparisons.

    Rounds with the same index belong together. What a result has only once, such as its timeline
    and its tables by kernel, is the first start's.
    """
    by_name: dict[str, list[Case]] = defaultdict(list)
    elapsed_ms = 0.0
    for start in starts:  # laid end to end
        for case in start.cases:
            series = replace(
                case.series,
                start_ms=[time + elapsed_ms for time in case.series.start_ms],
                end_ms=[time + elapsed_ms for time in case.series.end_ms],
            )
            timed = [] if elapsed_ms else case.timed_frames  # they go with the timeline
            by_name[case.name].append(replace(case, series=series, timed_frames=timed))
        elapsed_ms += max(start.timeline.time_ms, default=0.0)
    cases = [_pooled(by_name[name], starts[0].conditions) for name in names if by_name[name]]
    return replace(starts[0], cases=cases, skipped=[], recommended=None)


def unmeasured(name: str, conditions: Conditions) -> Case:
    """For a command that failed before there was anything to measure."""
    nothing = load_figure(0.0, conditions)
    return Case(
        name=name,
        frames=0,
        kernels_per_frame=0,
        output_verified=None,
        frame_ms=Spread(0.0, 0.0, 0.0, 0.0),
        period_ms=0.0,
        cpu_ms=CpuMs(),
        process_cpu_ms=0.0,
        wall_ms={},
        threads=[],
        load=Load(nothing, nothing),
    )


def _pooled(cases: Sequence[Case], conditions: Conditions) -> Case:
    """Figures are for a frame, so each start weighs as much as it has frames."""
    weights = [case.frames or 1 for case in cases]
    shares = [weight / sum(weights) for weight in weights]

    def rows(field: str, key: Callable[[Any], Hashable]) -> list[Any]:
        return _mean_rows([getattr(case, field) for case in cases], shares, key)

    def thread_key(thread: Thread) -> Hashable:  # its id differs from start to start
        return thread.name, thread.role

    mean = _mean(cases, shares)
    verified = [case.output_verified for case in cases]
    errors = [case.output_error for case in cases]
    series = _joined([case.series for case in cases])
    load = 100 * mean.cpu_ms.host_total / mean.period_ms if mean.period_ms else 0.0
    peak = max((case.load.max for case in cases), key=lambda figure: figure.single_core_pct)
    p50, p95 = np.percentile(series.latency_ms or [0], [50, 95]).tolist()
    p99 = float(np.percentile(series.whole_ms, 99, method="higher")) if series.whole_ms else None
    slowest = max(case.frame_ms.max for case in cases)
    return replace(
        mean,
        frames=sum(case.frames for case in cases),
        frame_ms=Spread(mean.frame_ms.mean, p50, p95, slowest, p99),
        load=Load(load_figure(load, conditions), peak),
        vs_baseline=None,
        output_verified=all(verified) if any(each is not None for each in verified) else None,
        output_error=None if None in errors else max(each or 0.0 for each in errors),
        split_estimated=any(case.split_estimated for case in cases),
        caller_cpus=dict(sum((Counter(case.caller_cpus) for case in cases), Counter[str]())),
        rounds=[each for case in cases for each in case.rounds],
        series=series,
        cures=_summed_cures(cases),
        threads=rows("threads", thread_key),
        kernel_threads=rows("kernel_threads", thread_key),
        calls=rows("calls", lambda call: call.name),
        ioctls=rows("ioctls", lambda ioctl: ioctl.request),
        libraries=rows("libraries", lambda library: library.name),
    )


def _mean(values: Sequence[_Item], shares: Sequence[float]) -> _Item:
    """Of every float, also inside dataclasses and dicts. Anything else is the first value's.

    What any of the values lacks is unknown.
    """
    first: Any = values[0]
    each: Sequence[Any] = values
    if any(one is None for one in each):
        first = None
    elif is_dataclass(first) and not isinstance(first, type):
        names = [field.name for field in fields(first) if field.name not in _NOT_AMOUNTS]
        means = {name: _mean([getattr(one, name) for one in each], shares) for name in names}
        first = replace(first, **means)
    elif isinstance(first, dict):
        keys = dict.fromkeys(key for one in each for key in one)
        first = {key: _mean([one.get(key, 0.0) for one in each], shares) for key in keys}
    elif any(isinstance(one, float) for one in each):
        first = float(np.dot(each, shares))
    return first  # type: ignore[no-any-return]


def _mean_rows(
    tables: Sequence[Sequence[Any]], shares: Sequence[float], key: Callable[[Any], Hashable]
) -> list[Any]:
    """Rows with one key in one table, such as a pool's threads, are matched in their order."""
    matched: dict[Hashable, list[tuple[Any, float]]] = defaultdict(list)
    for table, share in zip(tables, shares, strict=True):
        seen: Counter[Hashable] = Counter()
        for row in table:
            seen[key(row)] += 1
            matched[key(row), seen[key(row)]].append((row, share))
    means = [_mean(*zip(*pairs, strict=True)) for pairs in matched.values()]
    return sorted(means, key=lambda row: -row.cpu_ms)


def _summed_cures(cases: Sequence[Case]) -> dict[str, Cure]:
    counts: dict[str, list[Cure]] = defaultdict(list)
    for case in cases:
        for name, cure in case.cures.items():
            counts[name].append(cure)
    return {
        name: replace(
            max(cures, key=lambda each: each.declined),  # whose reasons stand for all
            applied=sum(each.applied for each in cures),
            declined=sum(each.declined for each in cures),
        )
        for name, cures in counts.items()
    }


def _joined(parts: Sequence[FrameSeries]) -> FrameSeries:
    def by_phase(clock: str) -> dict[str, list[float]]:
        """A part leaves out a phase that took no time."""
        columns = [(getattr(part, clock), [0.0] * len(part.tid)) for part in parts]
        phases = dict.fromkeys(phase for column, _ in columns for phase in column)
        return {
            phase: [value for column, zeros in columns for value in column.get(phase, zeros)]
            for phase in phases
        }

    return FrameSeries(
        start_ms=[value for part in parts for value in part.start_ms],
        latency_ms=[value for part in parts for value in part.latency_ms],
        tid=[value for part in parts for value in part.tid],
        wall_ms=by_phase("wall_ms"),
        cpu_ms=by_phase("cpu_ms"),
        end_ms=[value for part in parts for value in part.end_ms],
        whole_ms=[value for part in parts for value in part.whole_ms],
    )
