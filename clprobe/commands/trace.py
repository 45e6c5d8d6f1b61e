"""Tracing the user's own program."""

import os
from collections.abc import Sequence
from dataclasses import replace

from clprobe.errors import IncompleteError, UsageError
from clprobe.experiment.blame import cure_in_force, has_hung, with_blame
from clprobe.experiment.restarts import compare_by_restarts
from clprobe.findings.commands import auto_among, trace_again
from clprobe.options.trace import TraceOptions
from clprobe.record.starts import NEVER_STEADY, Start, Tracer, open_tracer
from clprobe.record.supervisor import End
from clprobe.record.timer import StopCondition
from clprobe.result import Result
from clprobe.strategies import cures
from clprobe.target import measuring

# Where each turn needs a restart: how many rounds, and a turn's length without --seconds.
_RESTARTED_ROUNDS = 6
_RESTARTED_SECONDS = 2
_LONGEST_SECONDS = 86_400  # the most that --seconds takes
_FRAMES_A_TURN = 6  # as in the library


def measure(options: TraceOptions, progress: measuring.Progress = measuring.silent) -> Result:
    command = [os.fspath(word) for word in options.command]
    typed = measuring.names(options.strategy)
    strategies = [] if typed == ["auto"] else cures.parse_all(typed)
    names, among = [each.name for each in strategies], _among(options, is_auto=not strategies)

    with open_tracer(options, progress) as tracer:
        if not strategies:
            from clprobe.experiment.auto import search  # it loads `doctor`, and all of `run`

            return search(tracer, command, options.seconds, options.rounds, among)
        if len({each.throttle for each in strategies}) > 1:
            return _by_restarts(tracer, command, names, options)
        start = tracer.start(command, names, _enough(options, len(names)))
    return _of_one_start(start, names, options)


def _among(options: TraceOptions, is_auto: bool) -> list[str]:
    if options.among is None:
        return []
    if not is_auto:
        raise UsageError("--among says what auto may try, so it needs --strategy auto.")
    strategies = cures.parse_all(measuring.names(options.among))
    names = list(dict.fromkeys(each.name for each in strategies if cures.parts_of(each.name)))
    if not 0 < len(names) < cures.MOST_STRATEGIES:
        raise UsageError(
            f"Give --among from 1 to {cures.MOST_STRATEGIES - 1} strategies other than original, "
            "with which auto compares them."
        )
    return names


def _enough(options: TraceOptions, strategies: int) -> StopCondition | None:
    if not options.rounds:
        return StopCondition(options.seconds) if options.seconds else None
    seconds = options.seconds or _LONGEST_SECONDS
    if strategies == 1:  # it takes no turns, so it gets the frames that they would have had
        return StopCondition(seconds, frames=_FRAMES_A_TURN * options.rounds, may_hang=True)
    return StopCondition(seconds, options.rounds, may_hang=True)


def _of_one_start(start: Start, names: Sequence[str], options: TraceOptions) -> Result:
    result, why = start.result, start.ending.why
    if blamed := with_blame(start):
        if why in (End.BY_ITSELF, End.SIGNALLED):
            return blamed
        message = f"The program hung while {cure_in_force(start)} was on, so clprobe ended it."
        raise IncompleteError(message, blamed)
    if why is not End.SIGNALLED and any(map(cures.parts_of, names)) and has_hung(start):
        notes = [note for note in result.notes if note != NEVER_STEADY]
        kept = replace(result, complete=False, notes=notes)
        raise IncompleteError(_hung_with_no_cure_on(result, names), kept)
    if why is End.NEVER_STEADY:
        raise IncompleteError(NEVER_STEADY, result)
    if why is End.HUNG:
        raise IncompleteError(
            "The program stopped launching kernels before the rounds were done, so clprobe ended "
            "it. If it pauses by design, give --seconds in place of --rounds.",
            result,
        )

    notes = []
    if why is End.BY_ITSELF and options.seconds:
        notes.append(f"The program ended by itself before {options.seconds:g} s were measured.")
    elif why is End.BY_ITSELF and options.rounds:
        notes.append(f"The program ended by itself, within the {options.rounds} rounds asked for.")
    if why is End.BY_ITSELF and start.ending.code and (cure := cure_in_force(start)):
        notes.append(f"The program exited with code {start.ending.code} while {cure} was on.")
    return replace(result, notes=[*result.notes, *notes])


def _hung_with_no_cure_on(result: Result, names: Sequence[str]) -> str:
    """A cure may still be the cause, since it can test the driver before its first turn."""
    command = trace_again(result, *auto_among(filter(cures.parts_of, names)))
    return (
        "The program hung inside an OpenCL call, so clprobe ended it. To see whether a cure is "
        f"the cause: {command}"
    )


def _by_restarts(
    tracer: Tracer, command: Sequence[str], names: Sequence[str], options: TraceOptions
) -> Result:
    rounds, seconds = options.rounds or _RESTARTED_ROUNDS, options.seconds or _RESTARTED_SECONDS
    codes = []

    def start(name: str) -> Start:
        one = tracer.start(command, [name], StopCondition(seconds))
        codes.append(one.ending.code)
        return replace(one, ending=replace(one.ending, why=End.HUNG)) if has_hung(one) else one

    def finish(result: Result) -> Result:
        note = f"throttle acts when a queue is made, so the program was started {len(codes)} times."
        return replace(result, notes=[*result.notes, note], exit_code=next(filter(None, codes), 0))

    distinct = list(dict.fromkeys(names))
    return compare_by_restarts(distinct, rounds, start, finish, tracer.progress)
