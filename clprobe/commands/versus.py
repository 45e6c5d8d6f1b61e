"""Comparing whole commands: two builds, flags, models or precisions."""

from collections.abc import Sequence
from dataclasses import replace

from clprobe.experiment.restarts import compare_by_restarts
from clprobe.options.versus import VersusOptions
from clprobe.record.starts import Start, on_one_line, open_tracer
from clprobe.record.timer import StopCondition
from clprobe.result import Result
from clprobe.strategies.strategy import ORIGINAL
from clprobe.target.measuring import Progress, silent
from clprobe.words import told_apart


def measure(options: VersusOptions, progress: Progress = silent) -> Result:
    commands = dict(zip(_names(options.commands, options.name), options.commands, strict=True))
    enough = StopCondition(options.seconds) if options.seconds else None

    def finish(result: Result) -> Result:
        return replace(
            result,
            command="versus",
            workload=replace(result.workload, name=" vs ".join(commands)),
            cases=[replace(case, command=commands[case.name]) for case in result.cases],
            exit_code=None,
        )

    with open_tracer(options, progress) as tracer:

        def start(name: str) -> Start:
            return tracer.start(["sh", "-c", commands[name]], [ORIGINAL], enough, quiet=True)

        return compare_by_restarts(list(commands), options.rounds, start, finish, progress)


def _names(commands: Sequence[str], given: Sequence[str]) -> list[str]:
    """A command without a name goes by its own text, with a number if that repeats."""
    return told_apart([*given, *map(on_one_line, commands[len(given) :])])
