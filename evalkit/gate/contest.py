"""Which of several sides does best on the same cases? Add trials until each is beaten, or too close to matter."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from evalkit.core.answers import Pairing
from evalkit.core.case import Case
from evalkit.core.outcome import Outcome, Score
from evalkit.core.results import Job, Result, Sampler, Snapshot
from evalkit.core.router import Identity
from evalkit.core.skill import Library
from evalkit.core.trace import Trace
from evalkit.core.usage import Usage
from evalkit.gate.gaps import gap_between
from evalkit.gate.subjects import TrialNumbers

ERROR_BUDGET = 0.05
"""The most that any of several equal sides may be called beaten."""

_LOOKS = (1, 2, 4, 8, 12, 16, 24, 32, 48, 64)
"""After so many trials a case, the sides are compared. Each look has an equal part of the error budget."""
_SCORE_SHARES: dict[Score, float] = {"path": 0.8, "completion": 0.2}
_BEARABLE_ERRORS = 0.1


class Patience(NamedTuple):
    most_a_case: int
    most_a_side: int
    close_enough: float
    """Two sides get no more trials once a gap this large has been ruled out."""

    def looks(self, cases: int) -> list[int]:
        most = max(1, min(self.most_a_case, self.most_a_side // max(1, cases)))
        return [look for look in _LOOKS if look <= most]


PATIENCE = {"lean": Patience(8, 300, 0.1), "standard": Patience(32, 2000, 0.05), "thorough": Patience(64, 8000, 0.025)}
"""By effort."""
ONE_TRIAL = Patience(1, 1, 1.0)


def trial_numbers(cases: Iterable[Case], purpose: str) -> Callable[[Case], int]:
    """The gate's numbering. It depends on the cases alone, so that a second run finds the first one's replies."""
    blank = {case.id: Result(case, Outcome(), Trace(case=case.id), "", Usage()) for case in cases}
    snapshot = Snapshot(Identity(router=""), Library(), blank, "")
    return TrialNumbers(snapshot, snapshot, purpose).next


class Numbers:
    """The number of each case's n-th trial, which is the same on every side."""

    def __init__(self, next_number: Callable[[Case], int]) -> None:
        self._next, self._given = next_number, dict[tuple[str, int], int]()

    def of(self, case: Case, index: int) -> int:
        if (case.id, index) not in self._given:
            self._given[case.id, index] = self._next(case)
        return self._given[case.id, index]


@dataclass
class Side:
    """An agent on a library, and its trials so far."""

    sampler: Sampler
    cases: Sequence[Case]
    library_for: Callable[[Case], Library]
    noisy: bool = True
    """Whether one trial can differ from the next."""
    trials: dict[str, list[Result]] = field(default_factory=dict)
    failure: str = ""
    """An error of its latest trials, if so many had one that they cannot stand for the side."""
    rounds: int = 0
    """How many trials each case had before any such failure."""

    @property
    def results(self) -> list[Result]:
        return [result for own in self.trials.values() for result in own]

    def add(self, results: Sequence[Result]) -> None:
        for result in results:
            self.trials.setdefault(result.case.id, []).append(result)
        errors = [result.outcome.error for result in results if result.outcome.error]
        if len(errors) > _BEARABLE_ERRORS * len(results):
            self.failure = errors[-1]
        else:
            self.rounds = min(map(len, self.trials.values()), default=0)

    async def fill(self, stage: str, each: int, numbers: Numbers) -> None:
        """Bring every case up to `each` trials."""
        jobs = [
            Job(self.library_for(case), case, numbers.of(case, index))
            for case in self.cases
            for index in range(len(self.trials.get(case.id, ())), each)
        ]
        if jobs:
            self.add(await self.sampler.run(stage, jobs))


class Contest:
    """One side beats another if it is shown to be better on one score, and is not shown to be worse on any."""

    def __init__(
        self,
        sides: Mapping[str, Side],
        patience: Patience,
        numbers: Numbers,
        alpha: float = ERROR_BUDGET,
        scores: Sequence[Score] = tuple(_SCORE_SHARES),
    ) -> None:
        """A side that has failed already takes no part."""
        self.sides = {name: side for name, side in sides.items() if not side.failure}
        self._patience, self._numbers, self._scores = patience, numbers, scores
        self._looks = patience.looks(max(len(side.cases) for side in sides.values()))
        self._pairs = list(combinations(self.sides, 2))
        self._alpha = alpha / max(1, len(self._pairs))
        self.pairings: list[Pairing] = []
        self.failure = ""
        """The error that cut it short."""

    async def run(self, stage: str) -> None:
        wanted = list(self.sides)
        for look in self._looks:
            for name in wanted:
                await self.sides[name].fill(f"{stage} {name}", look, self._numbers)
                if failure := self.sides[name].failure:
                    self.failure = f"{name}: {failure}"
                    break
            self.pairings = self.pairings_on()
            if self.failure or not (wanted := self._undecided()):
                return

    def pairings_on(self, cases: Iterable[str] | None = None, among: int = 1) -> list[Pairing]:
        """On all cases, or on one of `among` groups of them, which share an error budget of their own."""
        keys = None if cases is None else list(cases)
        found = []
        for a, b in self._pairs:
            ours, theirs = self.sides[a].trials, self.sides[b].trials
            ours = ours if keys is None else {key: ours[key] for key in keys if key in ours}
            scores = [score for score in self._scores if gap_between(ours, theirs, score, self._alpha)]
            noisy = self.sides[a].noisy or self.sides[b].noisy
            for score in scores:
                share = _SCORE_SHARES[score] / sum(_SCORE_SHARES[each] for each in scores)
                gap = gap_between(ours, theirs, score, self._alpha * share / among, len(self._looks), noisy=noisy)
                assert gap
                found.append(Pairing(a, b, score, gap) if gap.difference >= 0 else Pairing(b, a, score, gap.reversed()))
        return found

    @property
    def best(self) -> list[str]:
        """Those that no other is shown to beat. A side that could be compared with none is not among them."""
        compared = {name for pairing in self.pairings for name in (pairing.a, pairing.b)}
        return [name for name in self.sides if name in compared - beaten(self.pairings)]

    def _undecided(self) -> list[str]:
        best, by_pair = set(self.best), defaultdict[frozenset[str], list[Pairing]](list)
        for pairing in self.pairings:
            by_pair[frozenset((pairing.a, pairing.b))].append(pairing)
        open_pairs = [pair for pair, pairings in by_pair.items() if self._is_open(pairings, best)]
        return [name for name in self.sides if any(name in pair for pair in open_pairs)]

    def _is_open(self, pairings: Sequence[Pairing], best: set[str]) -> bool:
        """Whether further trials of two sides, with these gaps on their scores, could change which is best."""
        first, close = pairings[0], self._patience.close_enough
        are_both_best = {first.a, first.b} <= best
        if are_both_best and not first.gap.sign and first.gap.most > close:
            return True
        # A later score often has too few cases ever to rule a gap out. So it is followed only while one is in sight.
        trails = any(each.b in best and not each.gap.sign and each.gap.difference > close for each in pairings)
        return trails and (are_both_best or any(each.gap.sign for each in pairings))


def beaten(pairings: Sequence[Pairing]) -> set[str]:
    wins = {(pairing.a, pairing.b) for pairing in pairings if pairing.gap.sign}
    return {loser for winner, loser in wins if (loser, winner) not in wins}
