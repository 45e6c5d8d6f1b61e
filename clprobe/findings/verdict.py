"""The answer in three lines: the load, its main cause, and the strategy to use."""

import math
from collections import defaultdict
from dataclasses import replace

from clprobe.formats.capture.runtimes import kernels_run_in
from clprobe.result import Case, Comparison, Finding, Result
from clprobe.strategies.strategy import ORIGINAL
from clprobe.words import duration, listed, milliseconds, percentage, rounded

# Rises in latency that keep a strategy from being recommended:
_SLOWER = 0.05  # when the interval is sure of it
_MUCH_SLOWER = 0.15  # even when it is not
# A large saving buys more: 80% less CPU is worth frames that are 20% slower.
_SLOWDOWN_PER_SAVING = 0.25
# Savings this close, as shares of the baseline's CPU, do not justify a more complex strategy.
_SAME_SAVING = 0.02
_SAME_NOISY_SAVING = 0.05  # if the larger one's interval reaches as far
# A saving that the intervals should be able to rule out before "no difference" is the last word.
_WORTH_KNOWING = 0.25
# Nobody changes their program for a saving that is below both of these.
_LEAST_SAVED_MS = 1.0
_LEAST_SAVED_LOAD = 0.01  # of one core
# A finding with less than this share of the CPU does not lead the answer.
_LEAST_CAUSE = 0.1
# Two times this close are one to a reader.
_SAME_TIME = 0.05

Rival = tuple[Case, Comparison]


def conclude(result: Result) -> Result:
    """Fill in the summary and the recommendation. Findings need the one, and add to the other."""
    if not result.cases:
        return result
    best = best_saving(result)
    recommended = best.name if best and best.vs_baseline and not is_slow(best.vs_baseline) else None
    summary = "\n".join(
        filter(None, [_load_line(result), cause_line(result), _change_line(result)])
    )
    return replace(result, summary=summary, recommended=recommended)


def best_saving(result: Result) -> Case | None:
    """The case to recommend, or if all that save CPU are too slow for that, the best of those."""
    if any(case.output_verified is False for case in result.cases):
        return None
    cheaper = [(case, versus) for case, versus in _rivals(result) if _saves(case, versus, result)]
    candidates = [(case, versus) for case, versus in cheaper if not is_slow(versus)] or cheaper
    if not candidates:
        return None
    least = min((versus for _, versus in candidates), key=lambda versus: versus.cpu_ratio)
    noise = min((least.high or 0) - least.cpu_ratio, _SAME_NOISY_SAVING)
    near = least.cpu_ratio + max(_SAME_SAVING, noise)
    alike = [(case, versus) for case, versus in candidates if versus.cpu_ratio <= near]
    return min(alike, key=lambda rival: (_changes(rival[0], result), rival[1].cpu_ratio))[0]


def is_worth_a_change(versus: Comparison, baseline: Case) -> bool:
    saved_ms = (1 - versus.cpu_ratio) * baseline.cpu_ms.host_total
    return saved_ms >= min(_LEAST_SAVED_MS, _LEAST_SAVED_LOAD * baseline.period_ms)


def idle_cures(case: Case) -> list[str]:
    """The cures that mostly did not act, so that the case's figures say nothing about them."""
    return [name for name, cure in case.cures.items() if not cure.acted]


def is_paced(case: Case) -> bool:
    """Whether frames overlap or have gaps between them, so that the period is not the latency."""
    return not math.isclose(case.period_ms, case.frame_ms.mean, rel_tol=_SAME_TIME)


def change_in_cpu(versus: Comparison) -> tuple[str, str]:
    """A sure change and its interval, without their sign, as in 68% and 66–70%."""
    near, far = sorted(abs(100 * ((bound or 0) - 1)) for bound in (versus.low, versus.high))
    digits = int(near < 1 or 99 < far < 100 or far - near < 1)
    change = abs(100 * (versus.cpu_ratio - 1))
    return f"{change:.{digits}f}%", f"{near:.{digits}f}–{far:.{digits}f}%"


def name_of(case: Case) -> str:
    """For a sentence, in which a bare command would run into the words around it."""
    return f"`{case.name}`" if case.name == case.command else case.name


def baseline_of(result: Result) -> Case | None:
    """The case that the answer describes: the first, unless that failed."""
    return next((case for case in result.cases if not case.failure), None)


def main_cause(result: Result) -> Finding | None:
    """The finding to lead with, unless none has a fair share of the baseline's CPU."""
    least = _LEAST_CAUSE * result.cases[0].cpu_ms.host_total if result.cases else 0
    causes = (each for each in result.findings if each.cpu_ms and each.id != "light-load")
    return next((each for each in causes if (each.cpu_ms or 0) >= least), None)


def cause_line(result: Result) -> str:
    if not result.cases or not (cause := main_cause(result)) or not cause.title:
        return ""
    cpu = cause.cpu_ms or 0
    return (
        f"{cause.title}: {cpu / max(result.cases[0].cpu_ms.host_total, cpu, 1e-9):.0%} of the CPU."
    )


def _load_line(result: Result) -> str:
    if (case := baseline_of(result)) is None:
        return ""
    load = f"{percentage(case.load.avg.single_core_pct)} of one core{_kdmips(case)}"
    if result.command == "watch":
        load += f", and {percentage(case.load.max.single_core_pct)} at its peak"
    cpu, period = duration(case.cpu_ms.host_total), duration(case.period_ms)
    if not case.frames:
        cost = f"{cpu} of CPU in {period}"
    elif is_paced(case):
        cost = f"{cpu} of CPU a frame, with a frame every {period}"
    else:
        cost = f"{cpu} of CPU in each {period} frame"
    if case.cpu_ms.device_workers:
        cost += ", apart from the kernels' own work"
    return f"{_subject(result, case)} uses {load}: {cost}."


def _change_line(result: Result) -> str:
    """Empty where there is nothing to compare."""
    if wrong := [case.name for case in result.cases if case.output_verified is False]:
        return f"Wrong output from {listed(wrong)}: do not act on these figures."
    if result.command == "trace" and not any(case.frames for case in result.cases):
        return "No repeating frame was found, so the figures are totals."
    best = best_saving(result)
    sentences = [_saving(best, result)] if best else _no_saving(result)
    sentences += [
        f"{name_of(c)} failed: it {c.failure.rstrip('.')}." for c in result.cases if c.failure
    ]
    return " ".join(sentences)


def _subject(result: Result, case: Case) -> str:
    match result.command:
        case "run":
            return f"With {case.name}, this network"
        case "trace":
            return "This program" if case.name == ORIGINAL else f"With {case.name}, this program"
        case "watch":
            return result.workload.name
        case "versus":
            return name_of(case)


def _rivals(result: Result) -> list[Rival]:
    if not result.cases or result.cases[0].failure:
        return []
    return [(c, c.vs_baseline) for c in result.cases[1:] if c.vs_baseline and not c.failure]


def _saves(case: Case, versus: Comparison, result: Result) -> bool:
    if versus.verdict != "lower" or is_untouched(case):
        return False
    # `run` and `versus` are asked which is cheaper. `trace` is asked what to change.
    return result.command != "trace" or is_worth_a_change(versus, result.cases[0])


def is_untouched(case: Case) -> bool:
    """Cures that never acted cannot be the reason for a difference."""
    return not case.command and bool(case.cures) and not any(c.applied for c in case.cures.values())


def _changes(case: Case, result: Result) -> int:
    """How many things a user has to change to get from the baseline to this strategy."""
    if case.command:
        return 1
    return len(set(case.name.split("+")) - {ORIGINAL, *result.cases[0].name.split("+")})


def is_slow(versus: Comparison) -> bool:
    is_sure = versus.latency_low is not None and versus.latency_low > 1
    bought = _SLOWDOWN_PER_SAVING * (1 - versus.cpu_ratio)
    return versus.latency_ratio - 1 > max(_SLOWER if is_sure else _MUCH_SLOWER, bought)


def _saving(case: Case, result: Result) -> str:
    baseline, versus = result.cases[0], case.vs_baseline
    assert versus
    saved, interval = change_in_cpu(versus)
    effect = f"takes {saved} less {_compared(result)} (95% interval {interval})"
    load = f"The load becomes {percentage(case.load.avg.single_core_pct)}{_kdmips(case)}"
    if rate_differs(case, baseline):
        rates = (rounded(1000 / each.period_ms) for each in (case, baseline))
        load += ", at {} frames a second instead of {}".format(*rates)
    latency = _latency_change(versus, baseline)
    if is_slow(versus):
        return f"{name_of(case)} {effect}, but {latency}. {load}. Use it if you can spare the time."
    return f"Use {name_of(case)}: it {effect}. {load}, and {latency}."


def _no_saving(result: Result) -> list[str]:
    others = [case for case in result.cases[1:] if not case.failure]
    if not others or result.cases[0].failure:
        return []
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in others:
        groups[_outcome(case)].append(case)
    what = _compared(result)
    phrases = {
        "lower": "saved too little to be worth a change",
        "alike": f"made no measurable difference in {what}",
        "higher": f"took more {what}",
        "idle": "mostly could not act, which leaves the question open",
        "unknown": "ran too briefly to tell, since comparing needs two rounds",
    }
    clauses = [
        f"{listed([name_of(case) for case in groups[outcome]])} {phrase}"
        for outcome, phrase in phrases.items()
        if groups[outcome]
    ]
    sentences = [f"Nothing tried was shown to help: {'; '.join(clauses)}."]
    lows = [case.vs_baseline.low or 0 for case in groups["alike"] if case.vs_baseline]
    if (hidden := 1 - min(lows, default=1)) > _WORTH_KNOWING:
        sentences.append(f"The noise could hide a saving of {hidden:.0%}; more rounds would tell.")
    return sentences


def _outcome(case: Case) -> str:
    versus = case.vs_baseline
    if versus and versus.verdict in ("lower", "higher") and not is_untouched(case):
        return versus.verdict
    if idle_cures(case):
        return "idle"
    return "unknown" if versus is None or versus.low is None else "alike"


def _compared(result: Result) -> str:
    """Where a runtime computes on the calling thread, only the whole process can be compared."""
    if kernels_run_in(result.device) in ("enqueue", "wait"):
        return "CPU in the whole process"
    return "CPU a frame" if result.cases[0].frames else "CPU"


def _kdmips(case: Case) -> str:
    return "" if case.load.avg.kdmips is None else f" ({rounded(case.load.avg.kdmips)} KDMIPS)"


def rate_differs(case: Case, baseline: Case) -> bool:
    if not all(each.frames and each.period_ms > 0 for each in (case, baseline)):
        return False
    return not math.isclose(case.period_ms, baseline.period_ms, rel_tol=_SAME_TIME)


def _latency_change(versus: Comparison, baseline: Case) -> str:
    change, runs = versus.latency_ratio - 1, "frames" if baseline.frames else "runs"
    if (versus.latency_low or 1) <= 1 <= (versus.latency_high or 1) and not is_slow(versus):
        return f"{runs} are not measurably slower"
    amount = milliseconds(abs(change) * (baseline.frame_ms.mean or baseline.period_ms))
    way = "slower" if change > 0 else "faster"
    return f"{runs} are {amount} {way} ({percentage(100 * abs(change))})"
