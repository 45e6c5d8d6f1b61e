"""The answer in a sentence or two: which strategy to use, what it saves and what it costs."""

from collections.abc import Sequence

from clprobe.result import Case, Comparison

_SLOWER = 1.05  # when the interval is sure of it
_MUCH_SLOWER = 1.15  # even when it is not
_WORTH_KNOWING = 0.75  # a ratio that the intervals should be able to rule out


def summarise(cases: Sequence[Case], with_device: bool = False) -> tuple[str, str | None]:
    """The summary, and the name of the strategy to switch to, if there is one."""
    baseline = cases[0]
    if wrong := [case.name for case in cases if case.output_verified is False]:
        return f"Wrong output from {', '.join(wrong)}: do not act on these figures.", None
    compared = [(case, case.vs_baseline) for case in cases[1:] if case.vs_baseline]
    amount, load = milliseconds(baseline.cpu_ms.host_total), baseline.load.avg.single_core_pct
    cost = f"{amount} of host CPU a frame, {load:.1f}% of one core."
    if len(cases) == 1:
        return f"With {baseline.name}, the loop takes {cost}", None
    if all(versus.low is None for _, versus in compared):
        return f"With {baseline.name}, the loop takes {cost} Comparing needs two rounds.", None

    cheaper = [(case, versus) for case, versus in compared if versus.verdict == "lower"]
    cheaper.sort(key=lambda pair: pair[1].cpu_ratio)
    what = "CPU in the whole process" if with_device else "host CPU"
    for case, versus in cheaper:
        if not _is_slow(versus):
            change = _latency_change(versus, baseline)
            return f"Use {case.name}: {_saving(versus, what)}, {change}.", case.name
    if cheaper:
        case, versus = cheaper[0]
        return (
            f"{case.name} takes {_saving(versus, what)}, but makes "
            f"{_latency_change(versus, baseline)}. Keep {baseline.name} unless you can spare that."
        ), None
    if all(versus.verdict == "higher" for _, versus in compared):
        return (
            f"Keep {baseline.name}: every other strategy costs more {what}. The loop takes {cost}",
            None,
        )
    alike = [case.name for case, versus in compared if versus.verdict != "higher"]
    which = "" if len(alike) == len(compared) else f" with {', '.join(alike)}; the rest cost more"
    summary = (
        f"Keep {baseline.name}: no measurable difference in {what}{which}. The loop takes {cost}"
    )
    if (lowest := min(versus.low or 1 for _, versus in compared)) < _WORTH_KNOWING:
        summary += f" The noise could hide a saving of {1 - lowest:.0%}; more rounds would tell."
    return summary, None


def milliseconds(value: float) -> str:
    return f"{value:.2f} ms" if abs(value) < 1 else f"{value:,.1f} ms"


def _is_slow(versus: Comparison) -> bool:
    is_sure = versus.latency_low is not None and versus.latency_low > 1
    return versus.latency_ratio > (_SLOWER if is_sure else _MUCH_SLOWER)


def _saving(versus: Comparison, what: str) -> str:
    ratios = versus.cpu_ratio, versus.high or 1, versus.low or 1
    best, least, most = (100 * (1 - ratio) for ratio in ratios)
    digits = int(least < 1 or most > 99 or most - least < 1)
    return f"{best:.{digits}f}% less {what} (95% interval {least:.{digits}f}–{most:.{digits}f}%)"


def _latency_change(versus: Comparison, baseline: Case) -> str:
    change = versus.latency_ratio - 1
    amount = milliseconds(abs(change) * baseline.frame_ms.mean)
    is_noise = (versus.latency_low or 1) <= 1 <= (versus.latency_high or 1)
    size = "within the noise" if is_noise else f"{abs(change):.1%}"
    return f"frames {amount} {'slower' if change > 0 else 'faster'} ({size})"
