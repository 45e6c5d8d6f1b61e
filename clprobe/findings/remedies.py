"""What to say about strategies, so that advice never contradicts the measurement.

A rule lists the cures that fit its cause, the likeliest first. A cure that was measured and helped
is named as the winner. Otherwise the advice is the first one that was not tried, is not in use
already and can act on this device and program.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clprobe.findings import commands
from clprobe.findings.evidence import Evidence, launches, sentences
from clprobe.findings.frameworks import mnn_records
from clprobe.findings.obstacles import describe
from clprobe.findings.verdict import idle_cures, too_brief
from clprobe.findings.winner import is_out, is_slow
from clprobe.result import Case, Result
from clprobe.strategies.extensions import QUALCOMM_RECORDINGS, can_replay
from clprobe.strategies.strategy import DRIVER_WAITS, ORIGINAL, SLEEPING_WAITS, kind
from clprobe.words import listed, uncapitalised

# Polling cannot oversleep by more than a nap, and asks nothing new of the driver. On some drivers
# a callback comes late and leaves a thread spinning, so it is never advised unmeasured.
WAITS_TO_TRY = ("poll", "predict", "callback")
_RISKY = "callback"
_RISK = "`callback` is untried. On some drivers it costs more than it saves, so measure it first."

_NO_CURES = (ORIGINAL, *DRIVER_WAITS)  # the parts of a strategy that change nothing
# A strategy can win for another reason. It cures a part only if less than this share is left.
_MOST_LEFT = 0.85
_MOVED = "only moved the CPU to a thread of the driver"
_SLOW = "saved CPU but slowed the frames"
_IDLE = "could not act here"
_CANNOT_TAKE = "could take few of this program's launches"

_IN_OPENCL = {
    "callback": "Before the wait, flush and sleep until clSetEventCallback wakes the thread.",
    "poll": "Before the wait, flush and poll the last kernel's event between short naps.",
    "predict": "Before the wait, flush, sleep through most of it, then poll between naps.",
    "replay": "Record the launches once, and replay them in each frame.",
    "flush": "Flush only after every {} kernels.",
    "args": "Set an argument only when it changes: a kernel keeps its arguments.",
    "throttle": "Make the queue with the hint CL_QUEUE_THROTTLE_LOW_KHR.",
    "map": "Map a CL_MEM_ALLOC_HOST_PTR buffer instead of copying.",
    "pipeline": "Enqueue the next frame before collecting this one.",
}


@dataclass(frozen=True)
class Remedy:
    text: str
    strategy: str | None = None
    command: str | None = None


def cures_of(case: Case) -> list[str]:
    return _cures_in(_strategy(case))


def added_cures(result: Result, case: Case) -> list[str]:
    return [cure for cure in cures_of(case) if cure not in cures_of(result.cases[0])]


def in_opencl(cure: str) -> str:
    """How to make the change in a program's own OpenCL code."""
    name, _, number = cure.partition("=")
    return _IN_OPENCL[name].format(number)


def in_framework(evidence: Evidence, cure: str) -> str:
    if cure in SLEEPING_WAITS:
        return evidence.switch("wait")
    if cure == "replay":
        # A framework's recordings silently do nothing without Qualcomm's extension.
        has_them = QUALCOMM_RECORDINGS in evidence.result.device.extensions
        return evidence.switch("replay") if has_them and not _asks_to_record(evidence) else ""
    return evidence.switch("flush") if kind(cure) == "flush" else ""


def remedy(
    evidence: Evidence, cures: Sequence[str], parts: Sequence[str], otherwise: str = ""
) -> Remedy:
    """`parts` are those that a cure must lower. `otherwise` is the advice if none is left."""
    result = evidence.result
    if winner := _winner(evidence, cures, parts):
        used = _fitting(result, winner, cures)
        saved = 1 - _cpu(winner, parts) / _cpu(evidence.case, parts)
        proof = f"Measured: `{winner.name}` cuts this part of the CPU by {saved:.0%}."
        others = (cure for cure in cures if kind(cure) not in map(kind, used))
        moved = _ruled_out({cure: _MOVED for cure in others if _moved(evidence, cure)})
        changes = [in_opencl(cure) for cure in used]
        if winner.name != result.recommended:  # for that one, `keep` names the switches
            changes += [in_framework(evidence, cure) for cure in used]
            proof += f" In all, it gains little or nothing over `{result.recommended}`."
        return Remedy(sentences(*changes, proof, moved), winner.name)

    in_use = {kind(cure) for cure in cures_of(evidence.case)}
    cures = [cure for cure in cures if kind(cure) not in in_use]
    obstacles = {cure: _outcome(evidence, cure) or _obstacle(evidence, cure) for cure in cures}
    left = [cure for cure in cures if not obstacles[cure]]
    if safe := [cure for cure in left if cure != _RISKY]:
        text = sentences(in_opencl(safe[0]), in_framework(evidence, safe[0]), _ruled_out(obstacles))
        if result.command == "watch":
            return Remedy(text)
        strategy = _combined(_strategy(evidence.case), safe[0])
        return Remedy(f"{text} Measure `{safe[0]}` first.", strategy, _measure(evidence, safe))
    text = _without_a_cure(evidence, obstacles, otherwise)
    return (
        Remedy(sentences(text, _RISK), command=_measure(evidence, left)) if left else Remedy(text)
    )


def _measure(evidence: Evidence, cures: Sequence[str]) -> str | None:
    baseline = _strategy(evidence.case)
    names = [_combined(baseline, cure) for cure in cures]
    if too_brief(evidence.result):  # one more single start would be too short again
        return commands.trace_again(evidence.result, *commands.auto_among(names))
    return commands.compare_strategies(evidence.result, [baseline, *names])


def _without_a_cure(evidence: Evidence, obstacles: Mapping[str, str | None], otherwise: str) -> str:
    """A saving at a price, or removing an obstacle, comes before any larger change."""
    result, ruled_out = evidence.result, _ruled_out(obstacles)
    dear = [
        (versus.cpu_ratio, versus.latency_ratio, cure)
        for cure, outcome in obstacles.items()
        if outcome == _SLOW and (case := _trial(result, cure)) and (versus := case.vs_baseline)
    ]
    if dear:
        cpu, latency, cure = min(dear)
        price = (
            f"`{cure}` saved {1 - cpu:.0%} of the CPU, but slowed the frames by {latency - 1:.0%}."
        )
        rest = _ruled_out({each: its for each, its in obstacles.items() if its != _SLOW})
        change = uncapitalised(in_opencl(cure))
        return sentences(price, f"If you can spare that time, {change}", rest)
    if obstacles.get("replay") == _CANNOT_TAKE:
        return sentences(ruled_out, describe(evidence.case.obstacles))
    tried = _trial(result, "replay") if obstacles.get("replay") == _IDLE else None
    if tried and any(cure.obstacles for cure in tried.cures.values()):
        return ruled_out  # the finding with its counts tells what to change
    return sentences(ruled_out, otherwise)


def _asks_to_record(evidence: Evidence) -> bool:
    """Whether the framework's own recording is on already, whatever comes of it."""
    if evidence.calls_in_whole_run("clNewRecordingQCOM"):
        return True
    return mnn_records(commands.program(evidence.result))


def _strategy(case: Case) -> str:
    """A case is not named for one strategy in `versus`, or where several could not take turns."""
    return ORIGINAL if case.command or "," in case.name else case.name


def _cures_in(strategy: str) -> list[str]:
    return [word for word in strategy.split("+") if word not in _NO_CURES]


def _cpu(case: Case, parts: Sequence[str]) -> float:
    return sum(float(getattr(case.cpu_ms, part)) for part in parts)


def _fitting(result: Result, case: Case, cures: Sequence[str]) -> list[str]:
    """Those of a strategy's cures that are of the same kinds as these."""
    return [cure for cure in added_cures(result, case) if kind(cure) in map(kind, cures)]


def _winner(evidence: Evidence, cures: Sequence[str], parts: Sequence[str]) -> Case | None:
    """The recommended strategy if it lowers the parts, or else the cheapest cure that does."""
    result = evidence.result
    winners = [
        case
        for case in result.cases[1:]
        if (case.name == result.recommended or _fitting(result, case, cures))
        and (versus := case.vs_baseline)
        and versus.verdict == "lower"
        and not is_out(case)
        and not is_slow(versus)
        and _cpu(case, parts) < _MOST_LEFT * _cpu(evidence.case, parts)
    ]
    winners.sort(key=lambda case: (case.name != result.recommended, case.cpu_ms.host_total))
    return winners[0] if winners and result.recommended else None


def _trial(result: Result, cure: str) -> Case | None:
    """The strategy that tried a cure with the least else."""
    trials = (case for case in result.cases[1:] if _fitting(result, case, [cure]))
    return min(trials, key=lambda case: len(cures_of(case)), default=None)


def _moved(evidence: Evidence, cure: str) -> bool:
    if cure not in SLEEPING_WAITS or not (case := _trial(evidence.result, cure)):
        return False
    return evidence.weighs(case.cpu_ms.driver_threads - evidence.parts["driver_threads"])


def _outcome(evidence: Evidence, cure: str) -> str | None:
    """What came of a cure that did not win, unless it was not tried, or too briefly to tell."""
    if not (case := _trial(evidence.result, cure)):
        return None
    versus = case.vs_baseline
    if case.output_verified is False:
        return "gave a wrong output"
    if case.failure:
        return "made the program fail"
    if versus and versus.verdict == "lower" and is_slow(versus):
        return _SLOW
    if kind(cure) in map(kind, idle_cures(case)):
        return _IDLE
    if versus is None or versus.low is None:
        return None
    if _moved(evidence, cure):
        return _MOVED
    return "saved little" if versus.verdict == "lower" else "did not measurably help"


def _obstacle(evidence: Evidence, cure: str) -> str | None:
    """Why a cure that was not tried cannot act."""
    result = evidence.result
    if cure == "replay":
        most = launches(evidence.case) / 2
        if not can_replay(result.device):
            return "is not open to this driver, which cannot record launches"
        if evidence.habit("profiled-launches") > most:
            return "cannot act on a queue with the profiling flag"
        if evidence.case.obstacles and evidence.habit("replayable-launches") < most:
            return _CANNOT_TAKE
        if result.conditions.engine == "pyopencl":
            return None  # it was skipped only because of the engine
    # A combination may have been skipped for the sake of its other part.
    return "was skipped" if any(_cures_in(each.name) == [cure] for each in result.skipped) else None


def _ruled_out(obstacles: Mapping[str, str | None]) -> str:
    reasons = dict.fromkeys(filter(None, obstacles.values()))
    clauses = [
        f"{listed([f'`{cure}`' for cure, its in obstacles.items() if its == reason])} {reason}"
        for reason in reasons
    ]
    return f"{'; '.join(clauses)}." if clauses else ""


def _combined(baseline: str, cure: str) -> str:
    words = [word for word in baseline.split("+") if word != ORIGINAL]
    if cure in SLEEPING_WAITS:
        return "+".join([cure, *(w for w in words if w not in (*_NO_CURES, *SLEEPING_WAITS))])
    return "+".join([*words, cure])
