"""Tracing the user's own program."""

import os
from collections.abc import Sequence
from dataclasses import replace

from clprobe.errors import IncompleteError
from clprobe.experiment.auto import search
from clprobe.experiment.restarts import compare_by_restarts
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
_LONGEST_SECONDS = 86_400


def measure(options: TraceOptions, progress: measuring.Progress = measuring.silent) -> Result:
    command = [os.fspath(word) for word in options.command]
    typed = measuring.names(options.strategy)
    strategies = [] if typed == ["auto"] else cures.parse_all(typed)
    names = [each.name for each in strategies]

    with open_tracer(options, progress) as tracer:
        if not strategies:
            return search(tracer, command, options.seconds)
        if len({each.throttle for each in strategies}) > 1:
            return _by_restarts(tracer, command, names, options)
        start = tracer.start(command, names, _enough(options))

    result = start.result
    if start.ending.why is End.NEVER_STEADY:
        raise IncompleteError(NEVER_STEADY, result)
    if options.seconds and start.ending.why is End.BY_ITSELF:
        note = f"The program ended by itself before {options.seconds:g} s were measured."
        result = replace(result, notes=[*result.notes, note])
    return result


def _enough(options: TraceOptions) -> StopCondition | None:
    if not options.seconds and not options.rounds:
        return None
    return StopCondition(options.seconds or _LONGEST_SECONDS, options.rounds)


def _by_restarts(
    tracer: Tracer, command: Sequence[str], names: Sequence[str], options: TraceOptions
) -> Result:
    rounds, seconds = options.rounds or _RESTARTED_ROUNDS, options.seconds or _RESTARTED_SECONDS
    codes = []

    def start(name: str) -> Start:
        one = tracer.start(command, [name], StopCondition(seconds))
        codes.append(one.ending.code)
        return one

    def finish(result: Result) -> Result:
        note = f"throttle acts when a queue is made, so the program was started {len(codes)} times."
        return replace(result, notes=[*result.notes, note], exit_code=next(filter(None, codes), 0))

    distinct = list(dict.fromkeys(names))
    return compare_by_restarts(distinct, rounds, start, finish, tracer.progress)
