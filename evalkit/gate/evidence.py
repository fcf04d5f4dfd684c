"""Cases under suspicion, and the trials gathered on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from evalkit.core.case import Case
from evalkit.core.findings import Findings, Regression, State, Unjudged, Unstable
from evalkit.core.outcome import Score, Tally, broken_scores
from evalkit.core.results import Job, Result, Sampler, typical
from evalkit.core.skill import Library

FIRST_TRIAL = 100
"""The gate's trials are numbered from here, above any that --trials can use."""

Table = tuple[int, int, int, int]


def passes(results: Sequence[Result], score: Score) -> tuple[int, int]:
    """Passed and measured trials."""
    measured = [result.outcome.good(score) is not False for result in results if not result.outcome.error]
    return sum(measured), len(measured)


@dataclass
class Ledger:
    """The findings so far."""

    states: dict[str, State] = field(default_factory=dict)
    confirmed: dict[str, Result] = field(default_factory=dict)

    def frozen(self) -> Findings:
        return Findings(self.states, typical=self.confirmed)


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

    def convict(self, findings: Ledger, score: Score, **evidence: Any) -> None:
        old, new = Tally(*passes(self.old, score)), Tally(*passes(self.new, score))
        findings.states[self.case.id] = Regression.shown_by(self.failing(score), score, old=old, new=new, **evidence)
        findings.confirmed[self.case.id] = self.failing(score)

    def release(self, findings: Ledger) -> None:
        """No regression was shown: the case is unstable, or unjudged if a trial could not be measured."""
        key = self.case.id
        if self.error:
            findings.states[key] = Unjudged(case=key, error=self.error)
            return
        trials = [self.first, *self.screened, *self.new]
        usual = typical(trials)
        findings.confirmed[key] = replace(usual, unlucky=bool(broken_scores(usual.outcome, self.first.outcome)))
        old, new = (Tally(sum(map(self.clean, side)), len(side)) for side in (self.old, trials))
        findings.states[key] = Unstable(case=key, old=old, new=new)


async def try_both(
    sampler: Sampler, stage: str, suspects: Sequence[Suspect], was: Library, now: Library, numbers: Iterable[int]
) -> None:
    """Give each suspect these fresh trials on both libraries."""
    slots = [(n, s, *arm) for n in numbers for s in suspects for arm in ((was, s.old), (now, s.new))]
    results = await sampler.run(stage, [Job(library, s.case, n, fresh=True) for n, s, library, _ in slots])
    for (*_, arm), result in zip(slots, results, strict=True):
        arm.append(result)


async def try_once(sampler: Sampler, stage: str, cases: Iterable[Case], library: Library, number: int) -> list[Result]:
    return await sampler.run(stage, [Job(library, case, number, fresh=True) for case in cases])
