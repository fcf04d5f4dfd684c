"""What the gate suspects: that one case, one skill's cases or the whole suite now does worse on some score."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import exp, log

from evalkit.core.outcome import Score, Tally
from evalkit.gate import betting
from evalkit.gate.effort import GLANCE, Effort, Scope
from evalkit.gate.odds import Odds, odds
from evalkit.gate.subjects import Subject

POOLS: tuple[Scope, ...] = ("skill", "suite")

_STRONG = log(20)
"""Above these odds a suspicion is never dropped, and each of its trials is paired."""
_IMPATIENCE = 0.02
"""With each trial, a suspicion needs this much higher log odds to be kept."""
_PATIENT_ROUNDS = 20
"""After so many, that has doubled."""
_HOPELESS = -log(30)
_POOLED_ABOVE = 0.72
"""A case that passes less often adds more noise to a pool than news."""
_EXPECTED_KEPT: dict[Scope, float] = {"skill": 0.85, "suite": 0.89}
"""The share of its passes that a pool is bet to have kept."""
_MOST_TRIALS: dict[Scope, int] = {"case": 100, "skill": 120, "suite": 120}
"""For any one case. What is still undecided then is no regression."""


class Track:
    """One score of one case."""

    def __init__(self, subject: Subject, score: Score) -> None:
        self.subject, self.score = subject, score
        # Misuse nearly always comes with a wrong path, so looking hard for each would pay twice for one answer.
        self.effort: Effort = GLANCE if score == "misuse" else subject.effort
        self.wealth: dict[Scope, float] = {"case": 0.0, "skill": 0.0, "suite": 0.0}
        """The log of what its pairs have won for each suspicion."""
        self.explained_by: Suspicion | None = None
        """The narrowest proved suspicion that it is part of."""
        self.update()

    def update(self) -> None:
        subject = self.subject
        self.old: Tally = subject.stored.plus(subject.anchor_counts).tally(self.score)
        self.new: Tally = subject.all_today.tally(self.score)
        self.odds: Odds = odds(self.old, self.new)

    def is_worth_running(self, scope: Scope) -> bool:
        least = self.effort.guarded_above if scope == "case" else _POOLED_ABOVE
        return self.odds.rate > least and self.new.trials < _MOST_TRIALS[scope] and not self.subject.cannot_be_paired

    def bet(self, scope: Scope, old_passed: bool, new_passed: bool) -> None:
        """Call it before the pair is counted."""
        was = self.odds.rate
        now = (self.new.passed + 0.5) / (self.new.trials + 1) if scope == "case" else was * _EXPECTED_KEPT[scope]
        self.wealth[scope] += betting.winnings(was, now, betting.MARGINS[scope], old_passed, new_passed)


@dataclass(eq=False)
class Suspicion:
    scope: Scope
    score: Score
    tracks: list[Track]
    alpha: float = 0.0
    proved_with: list[Track] = field(default_factory=list)
    """The tracks whose wealth reached the bar, if it has."""
    p: float = 1.0
    """One over the wealth that proved it."""

    @property
    def members(self) -> list[Track]:
        """A loss that a narrower suspicion explains is not held against the others."""
        return [t for t in self.tracks if t.explained_by is None or not is_narrower(t.explained_by.scope, self.scope)]

    @property
    def wealth(self) -> float:
        return sum(track.wealth[self.scope] for track in self.members)

    @property
    def log_odds(self) -> float:
        return sum(track.odds.of_harm[self.scope] for track in self.members)

    @property
    def is_strong(self) -> bool:
        return self.log_odds > _STRONG

    @property
    def is_open(self) -> bool:
        if not (members := self.members):
            return False
        least = min(track.effort.give_up_at[self.scope] for track in members)
        rounds = max(track.new.trials for track in members) - 1
        patience_used = _IMPATIENCE * rounds * (1 + rounds / _PATIENT_ROUNDS)
        # Stale counts can keep the odds high. The pairs then show that there is nothing to find.
        return self.log_odds > min(log(least) + patience_used, _STRONG) and self.wealth > _HOPELESS

    def prove(self) -> None:
        self.proved_with, self.p = self.members, exp(-min(self.wealth, 50))


def is_narrower(scope: Scope, than: Scope) -> bool:
    return scope != than and (scope == "case" or than == "suite")


def suspicions_of(tracks: Sequence[Track]) -> list[Suspicion]:
    """The narrowest first. The error budget is shared out among them."""
    groups: dict[tuple[Scope, Score, str], list[Track]] = defaultdict(list)
    for scope in ("case", *POOLS):
        for track in tracks:
            case = track.subject.case
            groups[scope, track.score, {"case": case.id, "skill": case.group, "suite": ""}[scope]].append(track)
    tests = Counter((scope, score) for scope, score, _ in groups)
    return [
        Suspicion(scope, score, members, betting.alpha(betting.SHARES[scope], score, tests[scope, score]))
        for (scope, score, _), members in groups.items()
    ]
