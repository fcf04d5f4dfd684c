"""Does undoing an edit mend a loss? A sequential experiment on the cases that show it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from math import ceil, log
from typing import NamedTuple

from evalkit._util.errors import TrialError
from evalkit.core.case import Case
from evalkit.core.outcome import Score, Tally
from evalkit.core.results import Job, Result, Sampler
from evalkit.core.skill import Library

_SURE = log(100)
"""An answer is taken once it is this much likelier than the next best."""
_MOST_TRIALS = 240
_MOST_ERRORS = 2
_EVIDENCE_A_ROUND = 1.5
_STORIES = {(True, False): log(0.47), (False, True): log(0.47), (False, False): log(0.05), (True, True): log(0.01)}
"""Which of two halves mends the loss, with how likely that is beforehand. Usually one sentence is at fault."""


class Witness(NamedTuple):
    """A case that shows a loss, and how often it passes without the loss and with it."""

    case: Case
    score: Score
    old_rate: float
    new_rate: float

    def evidence(self, passed: bool) -> float:
        """How much one trial speaks for "mended", in log odds."""
        if passed:
            return log(self.old_rate / self.new_rate)
        return log((1 - self.old_rate) / (1 - self.new_rate))

    @property
    def usual_evidence(self) -> float:
        return self.old_rate * self.evidence(True) + (1 - self.old_rate) * self.evidence(False)


@dataclass
class Arm:
    """The trials on one library."""

    library: Library
    witnesses: Sequence[Witness]
    tally: Tally = field(default_factory=Tally)
    evidence: float = 0.0
    errors: int = 0

    def next_witnesses(self) -> list[Witness]:
        """Those for the next round, each in its turn: few if one trial says much, and more if it says little."""
        usual = sum(witness.usual_evidence for witness in self.witnesses) / len(self.witnesses)
        size, start = min(16, ceil(_EVIDENCE_A_ROUND / usual)), self.tally.trials % len(self.witnesses)
        return list(islice(cycle(self.witnesses), start, start + size))

    def add(self, witness: Witness, result: Result) -> None:
        if result.outcome.error:
            self.errors += 1
            if self.errors > _MOST_ERRORS:
                raise TrialError(result.outcome.error)
            return
        passed = result.outcome.good(witness.score) is not False
        self.tally = self.tally.after(passed)
        self.evidence += witness.evidence(passed)


@dataclass
class Experiments:
    sampler: Sampler
    next_trial: Callable[[Case], int]
    """Gives a trial number that the case has not had."""

    async def mending(self, arms: Sequence[Arm]) -> list[Arm]:
        """The arms that mend their loss, each judged alone."""
        while undecided := [arm for arm in arms if abs(arm.evidence) < _SURE and arm.tally.trials < _MOST_TRIALS]:
            await self._round(undecided)
        return [arm for arm in arms if arm.evidence >= _SURE]

    async def mending_halves(self, first: Arm, second: Arm) -> tuple[bool, bool]:
        """Undoing both halves is known to mend the loss. Whether undoing each alone does."""
        while True:
            await self._round([first, second])
            fit = {
                story: prior + story[0] * first.evidence + story[1] * second.evidence
                for story, prior in _STORIES.items()
            }
            best, runner_up, *_ = sorted(fit, key=fit.__getitem__, reverse=True)
            if fit[best] - fit[runner_up] >= _SURE:
                return best
            if first.tally.trials >= _MOST_TRIALS:
                clear_winner = abs(first.evidence - second.evidence) >= _SURE and any(best)
                return (
                    (first.evidence > second.evidence, second.evidence > first.evidence)
                    if clear_winner
                    else (False, False)
                )

    async def _round(self, arms: Sequence[Arm]) -> None:
        turns = [(arm, witness) for arm in arms for witness in arm.next_witnesses()]
        jobs = [Job(arm.library, witness.case, self.next_trial(witness.case), fresh=True) for arm, witness in turns]
        for (arm, witness), result in zip(turns, await self.sampler.run("Finding the cause", jobs), strict=True):
            arm.add(witness, result)
