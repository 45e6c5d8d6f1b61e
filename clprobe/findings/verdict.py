"""The answer in brief: the load, its main cause, the strategy to use, and what it rests on."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clprobe.findings import commands, trust
from clprobe.findings.winner import best_saving, is_in_doubt, is_out, is_slow, is_untouched
from clprobe.formats.capture.runtimes import kernels_run_in
from clprobe.result import Case, Comparison, Finding, LoadFigure, Result
from clprobe.strategies.cures import parts_of
from clprobe.strategies.strategy import ORIGINAL
from clprobe.words import duration, listed, milliseconds, percentage, rounded

# A saving that the intervals should be able to rule out before "no difference" is the last word.
_WORTH_KNOWING = 0.25
# A finding with less than this share of the CPU does not lead the answer.
_LEAST_CAUSE = 0.1
_LEAST_BACKGROUND = 2  # percent of one core, to be worth a sentence
# Two times this close are one to a reader.
_SAME_TIME = 0.05


def conclude(result: Result) -> Result:
    """Fill in the summary and the recommendation. Findings need the one, and add to the other."""
    if not result.cases:
        return result
    best = best_saving(result)
    recommended = best.name if best and best.vs_baseline and not is_slow(best.vs_baseline) else None
    change = " ".join(filter(None, [_change_line(result, best), *_failures(result)]))
    lines = [_load_line(result), cause_line(result), change]
    lines += [*_on_outputs(result, best), *_on_harm(result), *_on_after_effects(result)]
    if not best and result.complete and (brief := too_brief(result)):
        lines += _with_auto("To give each enough frames", result, brief)
    return replace(result, summary="\n".join(filter(None, lines)), recommended=recommended)


def idle_cures(case: Case) -> list[str]:
    """The cures that mostly did not act, so that the case's figures say nothing about them."""
    return [name for name, cure in case.cures.items() if not cure.acted]


def too_brief(result: Result) -> list[str]:
    """The strategies of a trace that had too few rounds to be compared, and no other trouble."""
    unseparated = trust.unseparated(result)
    others = result.cases[1:] if result.command == "trace" and not unseparated else []
    return [c.name for c in others if c.frames and not is_out(c) and _outcome(c) == "unknown"]


def is_paced(case: Case) -> bool:
    """Whether frames overlap or have gaps between them, so that the period is not the latency."""
    return not math.isclose(case.period_ms, case.frame_ms.mean, rel_tol=_SAME_TIME)


def stated_load(case: Case) -> LoadFigure:
    """At the common frame rate. If that is nearly its own, as measured: one figure, not two."""
    at_rate, measured = case.load_at_rate or case.load.avg, case.load.avg
    is_same = math.isclose(at_rate.single_core_pct, measured.single_core_pct, rel_tol=_SAME_TIME)
    return measured if is_same else at_rate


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
    load = f"{percentage(case.load.avg.single_core_pct)} of one core{_kdmips(case.load.avg)}"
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
    line = f"{_subject(result, case)} uses {load}: {cost}."
    if case.background_pct >= _LEAST_BACKGROUND:
        line += f" It needs {percentage(case.background_pct)} of a core whatever the frame rate."
    if (fps := result.conditions.fps) and (at_rate := case.load_at_rate):
        load = f"{percentage(at_rate.single_core_pct)} of one core{_kdmips(at_rate)}"
        line += f" At {fps:g} frames a second it would use {load}"
        is_too_slow = fps * min(case.frame_ms.mean, case.period_ms) > 1000 * (1 + _SAME_TIME)
        line += ", but its frames take too long for that rate." if is_too_slow else "."
    return line


def _change_line(result: Result, best: Case | None) -> str:
    """Empty where there is nothing to compare."""
    if is_in_doubt(result):
        wrong = [case.name for case in result.cases if case.output_verified is False]
        return f"Wrong output from {listed(wrong)}: do not act on these figures."
    if result.command == "trace" and not any(case.frames for case in result.cases):
        return "No repeating frame was found, so the figures are totals."
    if result.compared_by == "load":
        return _loads_compared(result)
    return _saving(best, result) if best else _no_saving(result)


def _failures(result: Result) -> list[str]:
    return [f"{name_of(c)} failed: it {c.failure.rstrip('.')}." for c in result.cases if c.failure]


def _on_outputs(result: Result, best: Case | None) -> Iterator[str]:
    """For each cure that was checked, and for the winner in any case."""
    wrong = [case for case in result.cases if case.output_verified is False and case.output_check]
    for case in wrong:
        if not any(set(parts_of(each.name)) < set(parts_of(case.name)) for each in wrong):
            yield f"Do not use {case.name}, which gives wrong outputs: {case.output_check}."
    for case in result.cases:
        if case.output_verified and case.output_check:
            yield f"The outputs of {case.name} were checked: {case.output_check}."
        elif case.output_verified is None and case.output_check:
            yield f"The outputs of {case.name} could not be checked: {case.output_check}."
    if best and _is_unchecked(best, result) and not best.output_check:
        yield from _with_auto("To check them", result, [best.name])


def _on_harm(result: Result) -> Iterator[str]:
    harmful = [each for each in result.skipped if each.reason.startswith(trust.HARM)]
    yield from (f"Do not use {each.name}: {each.reason.rstrip('.')}." for each in harmful)
    suspects = [each.name for each in harmful] + [c.name for c in result.cases if c.failure]
    if suspects and result.command == "trace" and not result.complete:  # a single start cannot tell
        yield from _with_auto("To see whether it is the cause", result, suspects)


def _on_after_effects(result: Result) -> Iterator[str]:
    if not result.after_effects:
        return
    first, unseparated = result.after_effects[0], trust.unseparated(result)
    culprits = listed([*dict.fromkeys(each.strategy for each in result.after_effects)])
    ending = "was not seen to stop"
    if first.lasted_ms is not None:
        ending = f"was quiet again {duration(first.lasted_ms)} later"
    line = (
        f"After a turn of {culprits}, the driver's thread {first.thread} stayed busy, at "
        f"{percentage(first.single_core_pct)} of a core, and {ending}. No other strategy's figure "
        "includes that after-effect"
    )
    if not unseparated or result.command != "trace":
        yield f"{line}."
        return
    yield f"{line}, but it left too few turns to compare {listed(unseparated)} in one start."
    names = [case.name for case in result.cases] + [each.name for each in result.skipped]
    yield from _with_auto("To measure them apart", result, [*filter(parts_of, names)])


def _with_auto(purpose: str, result: Result, names: Sequence[str]) -> Iterator[str]:
    flags = commands.auto_among(names)
    command = commands.trace_again(result, *flags) or f"clprobe trace {' '.join(flags)} -- PROGRAM"
    yield f"{purpose}: {command}"


def _is_unchecked(case: Case, result: Result) -> bool:
    return result.command == "trace" and not case.output_verified and bool(parts_of(case.name))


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


def _saving(case: Case, result: Result) -> str:
    baseline, versus = result.cases[0], case.vs_baseline
    assert versus
    saved, interval = change_in_cpu(versus)
    effect = f"takes {saved} less {_compared(result)} (95% interval {interval})"
    figure = (result.conditions.fps and case.load_at_rate) or stated_load(case)
    load = f"The load becomes {percentage(figure.single_core_pct)}{_kdmips(figure)}"
    if fps := result.conditions.fps:
        load += f" at {fps:g} frames a second"
    elif rate_differs(case, baseline):
        load += f" at the same {rounded(1000 / baseline.period_ms)} frames a second"
    latency = _latency_change(versus, baseline)
    unchecked = "its outputs were not checked" * _is_unchecked(case, result)
    if is_slow(versus):
        prices = listed([latency, *filter(None, [unchecked])])
        return f"{name_of(case)} {effect}, but {prices}. {load}. Use it if you can spare the time."
    effect += f", but {unchecked}" if unchecked else ""
    return f"Use {name_of(case)}: it {effect}. {load}, and {latency}."


def _no_saving(result: Result) -> str:
    unseparated = trust.unseparated(result)
    others = [case for case in result.cases[1:] if not is_out(case)]
    others = [case for case in others if case.name not in unseparated]
    if not others or result.cases[0].failure:
        return ""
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
    line = f"Nothing tried was shown to help: {'; '.join(clauses)}."
    lows = [case.vs_baseline.low or 0 for case in groups["alike"] if case.vs_baseline]
    if (hidden := 1 - min(lows, default=1)) > _WORTH_KNOWING:
        line += f" The noise could hide a saving of {hidden:.0%}; more --rounds would tell."
    return line


def _loads_compared(result: Result) -> str:
    loads = [
        f"{name_of(case)} uses {percentage(case.load.avg.single_core_pct)}"
        for case in result.cases[1:]
        if not case.failure
    ]
    return (
        f"The programs have no frame in common, so only their load is compared: {listed(loads)}. "
        "A slower program has a lower load, so none is recommended. Name the kernel that begins "
        "each frame with --frame."
    )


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
    if result.cases[0].background_pct >= _LEAST_BACKGROUND:
        return "CPU at the same frame rate"
    return "CPU a frame" if result.cases[0].frames else "CPU"


def _kdmips(load: LoadFigure) -> str:
    return "" if load.kdmips is None else f" ({rounded(load.kdmips)} KDMIPS)"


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
