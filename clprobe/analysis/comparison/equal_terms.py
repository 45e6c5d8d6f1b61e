"""Putting two saved results on equal terms: one frame, and one frame rate."""

from dataclasses import astuple, replace

from clprobe.analysis.comparison import background, common_frame
from clprobe.analysis.comparison.equal_rate import load_at, rate_of, with_background
from clprobe.result import Case, CpuMs, Result
from clprobe.words import told_apart


def in_common(old: Result, new: Result) -> dict[str, tuple[Case, Case]]:
    """Where both have frames, their CPU is for the same frame, and they have one stated rate."""
    choice = common_frame.choose({"old": [old], "new": [new]})
    before, after = (by_name(with_background(_per(choice.loop, each))) for each in (old, new))
    pairs = {name: (case, after[name]) for name, case in before.items() if name in after}
    if not choice.has_loop:
        return {n: (_as_measured(a), _as_measured(b)) for n, (a, b) in pairs.items()}
    return {name: _at_one_rate(pair, old, new) for name, pair in pairs.items()}


def _as_measured(case: Case) -> Case:
    return replace(case, load_at_rate=None)


def _per(loop: str | None, result: Result) -> Result:
    """The result with its CPU and its periods for one pass of this loop, in place of its frame."""
    if loop is None:
        return result
    loops = common_frame.loops_of(result)
    frames = next(iter(loops.values())).per_second / loops[loop].per_second

    def scaled(cpu: CpuMs) -> CpuMs:
        return CpuMs(*(frames * ms for ms in astuple(cpu)))

    def longer(case: Case) -> Case:
        rounds = [
            replace(each, cpu_ms=scaled(each.cpu_ms), period_ms=frames * each.period_ms)
            for each in case.rounds
        ]
        threads = [
            replace(each, cpu_ms=frames * each.cpu_ms, sleeps=each.sleeps and frames * each.sleeps)
            for each in case.threads
        ]
        period = frames * case.period_ms
        return replace(
            case, cpu_ms=scaled(case.cpu_ms), period_ms=period, rounds=rounds, threads=threads
        )

    return replace(result, cases=list(map(longer, result.cases)))


def _at_one_rate(pair: tuple[Case, Case], old: Result, new: Result) -> tuple[Case, Case]:
    if not all(map(background.has_rate, pair)):
        return _as_measured(pair[0]), _as_measured(pair[1])
    measured = background.measured_background(pair, same_program=False)
    cases = map(background.with_helpers, pair, measured) if measured else pair
    fps = new.conditions.fps or old.conditions.fps or rate_of(pair[0])
    before, after = (
        replace(case, load_at_rate=load_at(case, fps, result.conditions))
        for case, result in zip(cases, (old, new), strict=True)
    )
    return before, after


def by_name(result: Result) -> dict[str, Case]:
    """An A/A control names a strategy twice."""
    return dict(zip(told_apart(case.name for case in result.cases), result.cases, strict=True))
