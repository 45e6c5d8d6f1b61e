"""What `auto` has learned so far: each strategy's rounds, its outputs, or why it is out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from clprobe.analysis.comparison import merge_starts
from clprobe.analysis.comparison.judge import judge
from clprobe.experiment import candidates
from clprobe.experiment.outputs import Proof
from clprobe.findings import trust
from clprobe.result import AfterEffect, Case, Result, Skipped
from clprobe.strategies.cures import includes, parse
from clprobe.strategies.strategy import ORIGINAL, sharing_the_blame


@dataclass
class Standings:
    names: list[str] = field(default_factory=lambda: [ORIGINAL])  # all that were entered
    starts: list[Result] = field(default_factory=list)
    rounds: int = 0  # in all of those
    skipped: dict[str, str] = field(default_factory=dict)
    proofs: dict[str, Proof] = field(default_factory=dict)
    after_effects: dict[str, AfterEffect] = field(default_factory=dict)
    suspects: set[str] = field(default_factory=set)  # strategies that may have an after-effect
    notes: list[str] = field(default_factory=list)

    def enter(self, names: Sequence[str]) -> None:
        self.names += [name for name in names if name not in self.names]

    def allowed(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self.skipped]

    def needs_own_start(self, name: str) -> bool:
        return parse(name).throttle or any(includes(name, each) for each in self.suspects)

    def cases(self) -> list[Case]:
        return merge_starts.pool(self.starts, self.allowed(self.names)).cases if self.starts else []

    def add(self, result: Result) -> None:
        self.starts.append(merge_starts.after_rounds(result, self.rounds))
        self.rounds += len({each.index for case in result.cases for each in case.rounds})
        for case in (cases := self.cases()):
            if reason := candidates.why_idle(case):
                self.skipped[case.name] = reason
        self.rule_out(replace(self.starts[0], cases=cases))

    def rule_out(self, result: Result) -> None:
        """Skips whatever this result shows that the device or the program does not allow."""
        baseline = next((case for case in result.cases if case.name == ORIGINAL), None)
        for name in self.names:
            if reason := candidates.why_not(name, result.device, baseline):
                self.skipped[name] = reason

    def note_after_effects(self, result: Result, order: Sequence[str]) -> None:
        for effect in result.after_effects:
            self.after_effects.setdefault(effect.strategy, effect)
            self.suspects.update(sharing_the_blame(effect.strategy, order))

    def reject(self, culprit: str, harm: str) -> None:
        """`harm` is what the program did under it, as in "hung"."""
        for name in self.allowed(self.names):
            if includes(name, culprit):
                self.skipped[name] = f"it includes {culprit}"
        self.skipped[culprit] = trust.HARM + harm

    def is_in_the_running(self, name: str) -> bool:
        proof = self._proof(name)
        return name not in self.skipped and not (proof and proof.verified is False)

    def result(self, complete: bool) -> Result:
        pooled = merge_starts.pool(self.starts, self.allowed(self.names))
        measured = {case.name for case in pooled.cases}
        why = "the program is too short to try so many" if complete else "the search was cut short"
        skipped = {name: why for name in self.names if name not in measured} | self.skipped
        return judge(
            replace(
                pooled,
                complete=complete and all(start.complete for start in self.starts),
                cases=[self._with_proof(case) for case in pooled.cases],
                skipped=[Skipped(name, reason) for name, reason in skipped.items()],
                after_effects=list(self.after_effects.values()),
                notes=[*pooled.notes, *self.notes],
            )
        )

    def _with_proof(self, case: Case) -> Case:
        if not (proof := self._proof(case.name)):
            return case
        return replace(case, output_verified=proof.verified, output_check=proof.account)

    def _proof(self, name: str) -> Proof | None:
        """A strategy that includes a wrong one is wrong too."""
        for part, proof in self.proofs.items():
            if proof.verified is False and includes(name, part) and not includes(part, name):
                return Proof(False, f"with {part} alone, {proof.account}")
        return self.proofs.get(name)


def paired_rounds(cases: Sequence[Case], first_round: int = 0) -> dict[str, int]:
    """How many rounds each strategy has shared with the original, from that round on."""
    rounds = {c.name: {r.index for r in c.rounds if r.index >= first_round} for c in cases}
    return {name: len(own & rounds.get(ORIGINAL, set())) for name, own in rounds.items()}
