"""Comparing `run`'s strategies: by turns in one process, or by restarts where that is unfair."""

import math
from collections.abc import Sequence
from dataclasses import replace

from clprobe.analysis.comparison import merge_starts
from clprobe.analysis.comparison.judge import judge
from clprobe.bench.job import Job, Model
from clprobe.bench.rounds import run_rounds
from clprobe.experiment.restarts import Restarts
from clprobe.record.starts import Start
from clprobe.record.supervisor import End, Ending
from clprobe.result import Result
from clprobe.strategies.strategy import Strategy
from clprobe.target.measuring import keeping, silent
from clprobe.words import listed

# A start costs far more than a turn, so one stands for several of the rounds that were asked for.
_ROUNDS_A_START = 4
_LEAST_STARTS, _MOST_STARTS = 2, 3


def compare_strategies(
    job: Job, model: Model, strategies: Sequence[Strategy], draft: Result, stacks: bool
) -> Result:
    together, apart = run_rounds(job, model, strategies, draft, stacks)
    if not apart:
        return together
    by_name = {each.name: each for each in strategies}
    restarts = Restarts([*dict.fromkeys([together.cases[0].name, *(each.name for each in apart)])])
    rounds = job.schedule.rounds
    count = min(max(rounds // _ROUNDS_A_START, _LEAST_STARTS), _MOST_STARTS, rounds)
    schedule = replace(job.schedule, rounds=min(math.ceil(rounds / count), _ROUNDS_A_START))
    one_start = replace(job, schedule=schedule, progress=silent)

    def start(name: str) -> Start:
        result, _ = run_rounds(one_start, model, [by_name[name]], draft, stacks)
        return Start(result, Ending(End.BY_ITSELF, 0))

    def so_far(complete: bool) -> Result:
        starts = [together]
        if restarts.starts:
            starts.append(merge_starts.after_rounds(restarts.result(), rounds))
        note = f"Each turn of {listed(restarts.names[1:])} was a process of its own."
        return judge(
            replace(
                merge_starts.pool(starts, list(by_name)),
                complete=complete,
                skipped=together.skipped,
                notes=[*together.notes, note],
            )
        )

    with keeping(lambda: so_far(complete=False)):
        restarts.take(count, start, job.progress)
    return so_far(complete=True)
