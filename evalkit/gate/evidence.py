"""Cases under suspicion, and the trials gathered on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from evalkit.core.case import Case
from evalkit.core.results import Findings, Regression, Result
from evalkit.core.skill import Library
from evalkit.replay.runner import Job, Runner, typical
from evalkit.scoring.compare import broken_scores
from evalkit.scoring.outcome import Score
from evalkit.scoring.tables import victim

FIRST_TRIAL = 100
"""The gate's trials are numbered from here, above any that --trials can use."""

Table = tuple[int, int, int, int]


def passes(results: Sequence[Result], score: Score) -> tuple[int, int]:
    """Passed and measured trials."""
    measured = [result.outcome.good(score) is not False for result in results if not result.outcome.error]
    return sum(measured), len(measured)


def thief(result: Result) -> str:
    return next(iter(result.outcome.misused), "")


@dataclass(eq=False)
class Suspect:
    first: Result
    """The trial that raised the suspicion, which is therefore no evidence."""
    scores: list[Score]
    screened: list[Result] = field(default_factory=list)
    old: list[Result] = field(default_factory=list)
    new: list[Result] = field(default_factory=list)

    @property
    def case(self) -> Case:
        return self.first.case

    @property
    def error(self) -> str:
        return next((r.outcome.error for r in (*self.screened, *self.old, *self.new) if r.outcome.error), "")

    def table(self, score: Score) -> Table:
        return (*passes(self.old, score), *passes(self.new, score))

    def gap(self, score: Score) -> int:
        """How many more trials passed on the old library."""
        return passes(self.old, score)[0] - passes(self.new, score)[0]

    def clean(self, result: Result) -> bool:
        return not result.outcome.error and all(result.outcome.good(score) is not False for score in self.scores)

    def failing(self, score: Score) -> Result:
        return next((r for r in (self.first, *self.new) if r.outcome.good(score) is False), self.first)

    def regression(self, score: Score, **evidence: Any) -> Regression:
        shown = self.failing(score)
        return Regression(
            case=self.case.id,
            score=score,
            skill=victim(shown),
            thief=thief(shown),
            loaded=shown.outcome.loaded,
            old=passes(self.old, score),
            new=passes(self.new, score),
            **evidence,
        )

    def convict(self, findings: Findings, score: Score, **evidence: Any) -> None:
        findings.regressions.append(self.regression(score, **evidence))
        findings.confirmed[self.case.id] = self.failing(score)
        findings.unstable.pop(self.case.id, None)

    def release(self, findings: Findings) -> None:
        """No regression was shown: the case is unstable, or unjudged if a trial could not be measured."""
        if self.error:
            findings.unjudged.append(self.case.id)
            findings.error = self.error
            return
        trials = [self.first, *self.screened, *self.new]
        usual = typical(trials)
        findings.confirmed[self.case.id] = replace(
            usual, unlucky=bool(broken_scores(usual.outcome, self.first.outcome))
        )
        told = f"passed {sum(map(self.clean, trials))} of {len(trials)} trials"
        if self.old:
            told += f", and {sum(map(self.clean, self.old))} of {len(self.old)} on the baseline's skills"
        findings.unstable[self.case.id] = told


async def try_both(
    runner: Runner, stage: str, suspects: Sequence[Suspect], was: Library, now: Library, numbers: Iterable[int]
) -> None:
    """Give each suspect these fresh trials on both libraries."""
    slots = [(n, s, *arm) for n in numbers for s in suspects for arm in ((was, s.old), (now, s.new))]
    results = await runner.run(stage, [Job(library, s.case, n, fresh=True) for n, s, library, _ in slots])
    for (*_, arm), result in zip(slots, results, strict=True):
        arm.append(result)


async def try_once(runner: Runner, stage: str, cases: Iterable[Case], library: Library, number: int) -> list[Result]:
    return await runner.run(stage, [Job(library, case, number, fresh=True) for case in cases])
