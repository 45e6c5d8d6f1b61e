"""One network on one device: what every stage of `run` works with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from clprobe.bench.choose import Choice
from clprobe.bench.engines.launch import Outcome, run_plan
from clprobe.bench.workloads import Source
from clprobe.options.run import MOST_FRAMES
from clprobe.plan.plan import Example, Plan
from clprobe.plan.schedule import Schedule, make_plan
from clprobe.strategies.strategy import PLAIN, Strategy
from clprobe.target.measuring import Progress
from clprobe.workload import habits, reference
from clprobe.workload.habits import Habits
from clprobe.workload.lower import lower
from clprobe.workload.program import Program

_EXAMPLES = 3  # more than the frames in flight, so that a stale output is never the right one


@dataclass(frozen=True)
class Model:
    """The network at one size, ready to run and to check."""

    size: int
    program: Program
    examples: list[Example]
    tolerance: float  # the error that an output may have


@dataclass(frozen=True)
class Job:
    choice: Choice
    source: Source
    habits: Habits
    schedule: Schedule
    progress: Progress

    def model(self, size: int) -> Model:
        network, precision = self.source.build(size), self.habits.precision
        program = lower(network, self.choice.device, self.habits.memory, precision)
        inputs = [reference.make_input(network, seed) for seed in range(_EXAMPLES)]
        outputs = [reference.evaluate(network, each) for each in inputs]
        return Model(
            size,
            habits.apply(self.habits, network, program),
            [Example(a.tobytes(), b.tobytes()) for a, b in zip(inputs, outputs, strict=True)],
            max(reference.tolerance(output, precision) for output in outputs),
        )

    def plan(self, model: Model, strategies: Sequence[Strategy], schedule: Schedule) -> Plan:
        return make_plan(model.program, model.examples, self.choice.device, strategies, schedule)

    def trial(self, model: Model, frames: int) -> Outcome:
        """Runs so many frames in the plainest way, back to back, in a process of their own."""
        frames = min(frames, MOST_FRAMES)
        schedule = replace(self.schedule, rounds=1, frames=frames, fps=None, passes=False)
        return run_plan(self.choice.target, self.choice.engine, self.plan(model, [PLAIN], schedule))
