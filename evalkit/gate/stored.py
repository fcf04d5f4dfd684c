"""Hold fresh trials against the stored counts, where the old side cannot be run again.

That is so for a new model, for drift in the old one, and for a change to the router's code.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evalkit.core.outcome import SCORES, Score, Tally
from evalkit.core.results import Result
from evalkit.gate import betting
from evalkit.gate.effort import Scope
from evalkit.gate.subjects import Subject, Table, Turn, count
from evalkit.scoring.stats import stratified_fisher

_LOOKS = (1, 2, 4, 8, 16, 32)
"""The trials a case after which the tests are made."""
_WORTH_MORE: dict[Scope, float] = {"skill": 0.05, "suite": 0.25}
"""A pool gets more trials while its p is below this."""
_SHARES: dict[Scope, float] = {"case": 0.25, "skill": 0.15, "suite": 0.6}
"""Of the error budget. A model that is worse is usually worse all over."""
_LOOKS_BROKEN = 0.4
_HALVED_P = 0.03
_ENOUGH_FOR_A_SUITE = 1200
"""Beyond so many trials in all, a suite that shows no loss gets no more."""


class Fall(NamedTuple):
    scope: Scope
    score: Score
    subjects: list[Subject]
    stored: Tally
    fresh: Tally
    p: float | None


@dataclass
class CountsTest:
    """With `on_anchor` the trials are on each case's anchor, and otherwise on today's library."""

    subjects: Sequence[Subject]
    table: Table
    stage: str
    budget_share: float = 1.0
    trust_thin_counts: bool = True
    """Whether a case that never failed and now never passes has fallen, however few its stored trials."""
    on_anchor: bool = False
    pooled: bool = True
    """Whether skills and the suite are tested too. They are not if the cases were picked for looking bad."""

    async def run(self) -> list[Fall]:
        """What fell, the narrowest first. A case is in at most one."""
        self._fresh: dict[Subject, list[Result]] = {s: [] if self.on_anchor else [s.first] for s in self.subjects}
        self._skills = len({subject.case.group for subject in self.subjects})
        falls: list[Fall] = []
        cases = list(self.subjects)
        pools = self._pools() if self.pooled else []
        for look in _LOOKS:
            await self._fill({*cases, *(subject for *_, members in pools for subject in members)}, look)
            falls += [fall for subject in cases if (fall := self._of_case(subject, look))]
            fallen = {subject for fall in falls for subject in fall.subjects}
            cases = [s for s in self.subjects if s not in fallen and not s.cannot_be_judged and self._looks_broken(s)]
            still_open = []
            for scope, score, members, alpha in ((*pool[:3], self._alpha(pool[0], pool[1])) for pool in pools):
                members = [subject for subject in members if subject not in fallen and not subject.cannot_be_judged]
                fall = self._measure(scope, score, members, look)
                if _is_proved(fall, alpha) or (scope == "skill" and look == _LOOKS[-1] and _has_halved(fall)):
                    falls.append(fall)
                    fallen.update(members)
                elif self._is_promising(fall, look):
                    still_open.append((scope, score, members))
            pools, cases = still_open, [subject for subject in cases if subject not in fallen]
        return [narrow for fall in falls for narrow in self._narrowed(fall)]

    def _narrowed(self, fall: Fall) -> list[Fall]:
        """Thin counts can prove a pool's loss before a case's. If the others did not fall, those cases are the news."""
        broken = [subject for subject in fall.subjects if self._looks_broken(subject)]
        others = self._measure(fall.scope, fall.score, [s for s in fall.subjects if s not in broken], _LOOKS[-1])
        if (
            fall.scope == "case"
            or not 0 < 4 * len(broken) <= len(fall.subjects)
            or others.fresh.rate < others.stored.rate - betting.MARGINS["skill"]
        ):
            return [fall]
        return [self._measure("case", fall.score, [subject], _LOOKS[-1])._replace(p=fall.p) for subject in broken]

    def _pools(self) -> list[tuple[Scope, Score, list[Subject]]]:
        groups: dict[tuple[Scope, Score, str], list[Subject]] = defaultdict(list)
        scopes: tuple[Scope, ...] = ("skill", "suite")
        for scope in scopes:
            for score in SCORES:
                for subject in (subject for subject in self.subjects if score in subject.scores):
                    groups[scope, score, subject.case.group if scope == "skill" else ""].append(subject)
        return [(scope, score, members) for (scope, score, _), members in groups.items()]

    def _alpha(self, scope: Scope, score: Score) -> float:
        tests = {"case": self.table.numbers.cases, "skill": self._skills, "suite": 1}[scope]
        return betting.alpha(self.budget_share * _SHARES[scope], score, tests)

    async def _fill(self, subjects: set[Subject], trials: int) -> None:
        while turns := [
            Turn(subject, old=self.on_anchor, new=not self.on_anchor)
            for subject in self.subjects
            if subject in subjects and not subject.cannot_be_judged
            for _ in range(trials - len(self._fresh[subject]))
        ]:
            for turn in await self.table.play(self.stage, turns):
                count(turn)
                self._fresh[turn.subject] += filter(None, (turn.old, turn.new))

    def _tally(self, subject: Subject, score: Score, most: int | None = None) -> Tally:
        trials = self._fresh[subject][:most]
        return Tally(sum(each.outcome.good(score) is not False for each in trials), len(trials))

    def _measure(self, scope: Scope, score: Score, members: list[Subject], look: int) -> Fall:
        """A case that was given more trials for looking broken weighs no more than the others."""
        sides = [(subject.stored.tally(score), self._tally(subject, score, look)) for subject in members]
        stored, fresh = (Tally(sum(s[i].passed for s in sides), sum(s[i].trials for s in sides)) for i in (0, 1))
        p = stratified_fisher(((*old, *new) for old, new in sides), _weight)
        return Fall(scope, score, members, stored, fresh, p)

    def _looks_broken(self, subject: Subject) -> bool:
        for score in subject.scores:
            stored, fresh = subject.stored.tally(score), self._tally(subject, score)
            if stored.rate - fresh.rate >= _LOOKS_BROKEN:
                return True
        return False

    def _of_case(self, subject: Subject, look: int) -> Fall | None:
        for score in subject.scores:
            fall = self._measure("case", score, [subject], look)
            if _is_proved(fall, self._alpha("case", score)):
                return fall
            from_always_to_never = fall.stored.failed == 0 and fall.fresh == Tally(0, _LOOKS[-1])
            if from_always_to_never and self.trust_thin_counts:
                return fall._replace(p=None)
        return None

    def _is_promising(self, fall: Fall, look: int) -> bool:
        if not fall.subjects:
            return False
        if fall.scope == "skill" and len(fall.subjects) > 1 and fall.stored.rate - fall.fresh.rate >= _LOOKS_BROKEN:
            return True
        least = 2 if self.on_anchor else max(subject.effort.against_counts for subject in fall.subjects)
        if (
            fall.scope == "suite"
            and fall.score != "misuse"
            and look < least
            and fall.fresh.trials < _ENOUGH_FOR_A_SUITE
        ):
            return True
        return fall.p is not None and fall.p < (_WORTH_MORE[fall.scope] if least > 1 else 0.02)


def _weight(rate: float) -> int:
    """A failure says most about a case that nearly always passes."""
    return 4 if rate >= 0.8 else 2 if rate >= 0.65 else 1


def _has_halved(fall: Fall) -> bool:
    """A trial or two a case can never reach a skill's share of the error budget, however far the skill falls."""
    never_failed = len(fall.subjects) > 1 and fall.stored.failed == 0
    return never_failed and fall.fresh.rate <= 0.5 and fall.p is not None and fall.p < _HALVED_P


def _is_proved(fall: Fall, alpha: float) -> bool:
    if fall.p is None or fall.p >= alpha:
        return False
    return fall.stored.rate - fall.fresh.rate > betting.MARGINS[fall.scope]
