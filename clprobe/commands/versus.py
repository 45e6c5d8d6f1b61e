"""Comparing whole commands: two builds, flags, models or precisions."""

from collections.abc import Sequence
from dataclasses import replace

from clprobe.analysis.words import told_apart
from clprobe.commands.common import Progress, silent
from clprobe.commands.restarts import compare_by_restarts
from clprobe.commands.starts import Start, on_one_line, open_tracer
from clprobe.engine.timer import Enough
from clprobe.options.versus import VersusOptions
from clprobe.plan.strategy import ORIGINAL
from clprobe.result import Result


def measure(options: VersusOptions, progress: Progress = silent) -> Result:
    commands = dict(zip(_names(options.commands, options.name), options.commands, strict=True))
    enough = Enough(options.seconds) if options.seconds else None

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
