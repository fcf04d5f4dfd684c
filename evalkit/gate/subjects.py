"""The cases before the gate, and the trials that it makes of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from evalkit._util.digest import digest
from evalkit.core.case import Case
from evalkit.core.catalogue import ORDERS
from evalkit.core.evidence import Counts
from evalkit.core.outcome import SCORES, Score
from evalkit.core.results import Job, Result, Sampler, Snapshot
from evalkit.core.skill import Library
from evalkit.gate.effort import Effort

_SALTS = 9973
_EARLY_TRIALS = 8
_STRIDE = 7


@dataclass(eq=False)
class Subject:
    first: Result
    """Its first trial on today's library. That may raise a suspicion, and is therefore no proof."""
    record: Result | None
    """None for a case that the baseline lacks."""
    stored: Counts
    anchor: Library
    effort: Effort
    on_anchor: list[Result] = field(default_factory=list)
    on_today: list[Result] = field(default_factory=list)
    """The fresh trials."""
    anchor_counts: Counts = field(default_factory=Counts)
    today_counts: Counts = field(default_factory=Counts)
    """Their counts."""
    errors: list[str] = field(default_factory=list)
    anchor_errors: int = 0
    """Of a new case. The old skills may be unable to run it at all, and that says nothing against today's."""

    @property
    def case(self) -> Case:
        return self.first.case

    @property
    def is_new(self) -> bool:
        """Also if it passed, and now has checks that could not be made before."""
        if self.record is None or not self.stored.trials:
            return True
        return self.record.outcome.held and self.first.outcome.not_applicable < self.record.outcome.not_applicable

    @cached_property
    def scores(self) -> list[Score]:
        """Those that can be compared."""
        sides = [self.first.outcome, *([self.record.outcome] if self.record else [])]
        return [score for score in SCORES if all(outcome.good(score) is not None for outcome in sides)]

    @property
    def all_today(self) -> Counts:
        return self.today_counts.plus(Counts.of(self.first.outcome))

    @property
    def cannot_be_judged(self) -> bool:
        """One error is passed over, as the gate makes many trials. A second may be the case's own."""
        return len(self.errors) > 1

    @property
    def cannot_be_paired(self) -> bool:
        return self.cannot_be_judged or self.anchor_errors > 1

    def failing(self, score: Score) -> Result:
        """A trial on today's library that fails in the commonest way, so that a stray pick names no thief or victim."""
        failures = [each for each in (self.first, *self.on_today) if each.outcome.good(score) is False]
        thieves = Counter(each.thief for each in failures)
        ways = Counter(tuple(each.outcome.loaded) for each in failures)
        return max(
            failures, key=lambda each: (thieves[each.thief], ways[tuple(each.outcome.loaded)]), default=self.first
        )


class Turn(NamedTuple):
    """One more trial of a case: on its anchor, on today's library, or a pair."""

    subject: Subject
    old: bool
    new: bool

    @property
    def size(self) -> int:
        return self.old + self.new


class Played(NamedTuple):
    subject: Subject
    old: Result | None
    new: Result | None


class TrialNumbers:
    """A trial's number sets its catalogue's order, and makes its prompt unlike any earlier check's.

    The same change against the same baseline gets the same numbers, so that a check can resume, be split into shards
    and be recorded.
    """

    def __init__(self, before: Snapshot, now: Snapshot, purpose: str) -> None:
        stored = sum(record.evidence.counts.trials for record in before.results.values() if record.evidence)
        self._salt = int(digest(now.library.hash, before.library.hash, stored, purpose), 16) % _SALTS
        self._made, sizes = Counter[str](), Counter[str]()
        self._places: dict[str, int] = {}
        for key, result in sorted((now.results | before.results).items()):
            self._places[key] = sizes[result.case.group]
            sizes[result.case.group] += 1
        self.cases = len(self._places)

    def next(self, case: Case) -> int:
        """A skill's cases get different orders, as an order that suits the skill would pass them all at once.

        The first few trials keep to few orders, which the provider has cached. A long test spreads over all.
        """
        made, place = self._made[case.id], self._places[case.id]
        self._made[case.id] += 1
        order = made + (place % _EARLY_TRIALS if made < _EARLY_TRIALS else place * _STRIDE)
        return (2 + made * _SALTS + self._salt) * ORDERS + order % ORDERS + 1


@dataclass
class Table:
    """Where turns are played."""

    sampler: Sampler
    today: Library
    numbers: TrialNumbers

    async def play(self, stage: str, turns: Sequence[Turn]) -> list[Played]:
        """Make the trials. They are not yet counted, and a turn that had an error is left out."""
        jobs = []
        for subject, old, new in turns:
            number = self.numbers.next(subject.case)
            libraries = [*([subject.anchor] if old else []), *([self.today] if new else [])]
            jobs += [Job(library, subject.case, number, fresh=True) for library in libraries]
        results = iter(await self.sampler.run(stage, jobs) if jobs else ())
        played = []
        for subject, old, new in turns:
            turn = Played(subject, next(results) if old else None, next(results) if new else None)
            if turn.new and turn.new.outcome.error:
                subject.errors.append(turn.new.outcome.error)
            elif not (turn.old and turn.old.outcome.error):
                played.append(turn)
            elif subject.is_new:
                subject.anchor_errors += 1
            else:
                subject.errors.append(f"on the baseline's skills: {turn.old.outcome.error}")
        return played

    async def play_and_count(self, stage: str, turns: Sequence[Turn]) -> list[Played]:
        played = await self.play(stage, turns)
        for turn in played:
            count(turn)
        return played


def count(turn: Played) -> None:
    subject = turn.subject
    if turn.old:
        subject.on_anchor.append(turn.old)
        subject.anchor_counts = subject.anchor_counts.plus(Counts.of(turn.old.outcome))
    if turn.new:
        subject.on_today.append(turn.new)
        subject.today_counts = subject.today_counts.plus(Counts.of(turn.new.outcome))
