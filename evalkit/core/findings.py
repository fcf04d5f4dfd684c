"""What a run can find, as data. `verdict` weighs findings, and `report` puts them into words.

A finding about one case is that case's state, and is defined here. All others are in `notes`.
"""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import msgspec

from evalkit._util.shapes import FrozenData
from evalkit.core.evidence import Trials
from evalkit.core.outcome import Score, Tally
from evalkit.core.results import Result

Level = Literal["fail", "unmeasured", "warning", "info"]
""""fail" gives exit 1, and "unmeasured" exit 3."""


class Claim(FrozenData, frozen=True):
    """What a finding says, exactly enough to tell it from a later one."""

    subject: str = ""
    """The case, skill or file."""
    state: str = ""
    """In what state the subject was found. A claim about any other state is another finding."""
    extent: float = 0.0
    """How bad it is."""
    parts: tuple[str, ...] = ()
    """What it is made of, such as the scores that broke. A waiver covers no part that it does not list."""


class Waiver(FrozenData, frozen=True):
    """Someone's reason for letting one finding pass."""

    kind: str
    claim: Claim
    reason: str
    date: datetime.date | None = None


class Finding(FrozenData, frozen=True, tag_field="kind", tag=True):
    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def level(self) -> Level:
        return "info"

    @property
    def claim(self) -> Claim | None:
        """None if no reason could let it pass, as with an error."""
        return None

    @property
    def tolerance(self) -> float:
        """By how much its extent may pass that of a waiver, since no two measurements are quite alike."""
        return 0.0

    def waiver(self, reason: str, date: datetime.date | None = None) -> Waiver:
        assert self.claim is not None
        return Waiver(kind=self.kind, claim=self.claim, reason=reason, date=date)

    def is_waived_by(self, waiver: Waiver) -> bool:
        claim, waived = self.claim, waiver.claim
        if claim is None or (self.kind, claim.subject, claim.state) != (waiver.kind, waived.subject, waived.state):
            return False
        return claim.extent <= waived.extent + self.tolerance and set(claim.parts) <= set(waived.parts)


class Blame(FrozenData, frozen=True):
    """An edit that was shown to cause a regression, by undoing it."""

    skill: str
    change: Literal["edited", "added", "deleted"]
    field: str = ""
    action: Literal["", "added", "removed", "reworded"] = ""
    """What happened to the sentence. Empty when the skill is to blame but no single sentence of it."""
    text: str = ""
    before: str = ""
    file: str = ""
    line: int = 0
    passes: Tally = Tally()
    """With the edit undone."""
    accepted: bool = False
    """The edit is from before the last accept."""


Basis = Literal["case", "skill", "suite", "new", "record", "proxy", "model"]
"""What established a regression: see docs/gate.md."""

Search = Literal["", "no single edit", "no single sentence", "only together", "too many", "stopped"]
"""How the search for a cause ended, unless it found one sentence."""


class Regression(Finding, frozen=True, kw_only=True):
    case: str
    case_hash: str = ""
    score: Score
    basis: Basis
    skill: str = ""
    """The victim."""
    thief: str = ""
    loaded: tuple[str, ...] = ()
    old: Tally = Tally()
    new: Tally = Tally()
    """The fresh trials on each library."""
    also_broken: tuple[Score, ...] = ()
    """Other scores that clearly fell with it."""
    also_failed: tuple[Score, ...] = ()
    """Other scores that failed in any trial. A waiver takes those in, or noise could make the loss another one."""
    p: float | None = None
    blame: tuple[Blame, ...] = ()
    search: Search = ""
    error: str = ""
    """Why the search stopped."""
    advice: bool = False
    """It is a proxy's opinion, and fails nothing."""

    @property
    def level(self) -> Level:
        return "info" if self.advice else "fail"

    @property
    def claim(self) -> Claim:
        failing = self.new.failed / self.new.trials if self.new.trials else 1.0
        return Claim(
            subject=self.case, state=f"{self.score} {self.case_hash}", extent=round(failing, 2), parts=self.also_broken
        )

    def waiver(self, reason: str, date: datetime.date | None = None) -> Waiver:
        claim = msgspec.structs.replace(self.claim, parts=tuple(sorted({*self.also_broken, *self.also_failed})))
        return Waiver(kind=self.kind, claim=claim, reason=reason, date=date)

    @property
    def tolerance(self) -> float:
        return 0.4

    @staticmethod
    def shown_by(result: Result, score: Score, basis: Basis, **evidence: Any) -> Regression:
        """`result` is a trial in which the case fails on `score`."""
        evidence.setdefault("also_failed", tuple(other for other in result.outcome.failing if other != score))
        return Regression(
            case=result.case.id,
            case_hash=result.case.hash,
            score=score,
            basis=basis,
            skill=result.victim,
            thief=result.thief,
            loaded=tuple(result.outcome.loaded),
            **evidence,
        )

    def edited(self, **changes: object) -> Regression:
        return msgspec.structs.replace(self, **changes)


class Unstable(Finding, frozen=True):
    """It failed a trial, and more trials showed no regression."""

    case: str
    old: Tally = Tally()
    new: Tally = Tally()


class Unjudged(Finding, frozen=True):
    """It is under suspicion, and the trials that would settle that could not be made."""

    case: str
    error: str = ""

    @property
    def level(self) -> Level:
        return "unmeasured"


class Drifted(Finding, frozen=True):
    """The baseline's own skills no longer pass it, so the model or its settings have changed."""

    case: str

    @property
    def level(self) -> Level:
        return "unmeasured"


class Gain(Finding, frozen=True):
    """It passes clearly more often than on the old library."""

    case: str
    score: Score
    old: Tally
    new: Tally


State = Regression | Gain | Unstable | Unjudged | Drifted


@dataclass(frozen=True)
class Findings:
    cases: Mapping[str, State] = field(default_factory=dict)
    """The one state of each case that the gate has something to say about."""
    notes: tuple[Finding, ...] = ()
    typical: Mapping[str, Result] = field(default_factory=dict)
    """Of each case whose stored outcome no longer holds, the trial that `accept` stores in its place."""
    trials: Mapping[str, Trials] = field(default_factory=dict)
    """Of each case that the statistical gate settled."""
    failures: Mapping[str, Result] = field(default_factory=dict)
    """Of each regression whose first trial passed, or failed in an unusual way, a trial that shows it."""

    def __iter__(self) -> Iterator[Finding]:
        yield from self.cases.values()
        yield from self.notes

    def __or__(self, other: Findings) -> Findings:
        """Both together. Where each has a state for a case, that of `other` counts."""
        return Findings(
            cases={**self.cases, **other.cases},
            notes=self.notes + other.notes,
            typical={**self.typical, **other.typical},
            trials={**self.trials, **other.trials},
            failures={**self.failures, **other.failures},
        )

    def noting(self, *notes: Finding) -> Findings:
        return replace(self, notes=self.notes + tuple(note for note in notes if note not in self.notes))

    def stating(self, *states: State) -> Findings:
        return replace(self, cases={**self.cases, **{state.case: state for state in states}})

    @property
    def regressions(self) -> list[Regression]:
        return [state for state in self.cases.values() if isinstance(state, Regression) and not state.advice]

    @property
    def advice(self) -> list[Regression]:
        return [state for state in self.cases.values() if isinstance(state, Regression) and state.advice]

    @property
    def unjudged(self) -> list[Unjudged]:
        return [state for state in self.cases.values() if isinstance(state, Unjudged)]
