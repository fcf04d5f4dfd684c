"""Has a case, a skill or the suite got better? Then today's library becomes its anchor, which guards the gain."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log

from evalkit.core.evidence import Counts
from evalkit.core.findings import Gain
from evalkit.core.outcome import Score, Tally
from evalkit.gate.odds import Odds, odds
from evalkit.gate.subjects import Subject, Table, Turn
from evalkit.scoring.stats import stratified_fisher

_WEAK_ALONE, _WEAK_IN_A_POOL = 0.65, 0.92
"""A case is tried for a gain if it passes less often than this."""
_ODDS_TO_TRY_ALONE, _ODDS_TO_TRY_A_POOL, _ODDS_TO_PAIR = log(1.5), log(4), log(20)
_IMPATIENCE = 0.05
_MOST_TRIALS = 30
_ALPHA = 0.01
_FLAWLESS_AFTER = 8
_NO_WORSE = 0.15


def _old(subject: Subject, score: Score) -> Tally:
    return subject.stored.plus(subject.anchor_counts).tally(score)


def _odds(subject: Subject, score: Score) -> Odds:
    return odds(_old(subject, score), subject.all_today.tally(score))


@dataclass(eq=False)
class _Hope:
    """That these cases now pass more often."""

    score: Score
    subjects: list[Subject]
    rounds: int = 0
    pairs: dict[Subject, tuple[Counts, Counts]] = field(default_factory=dict)
    """Those made for it, on the anchor and on today's library. Earlier trials raised the hope, and prove nothing."""

    @property
    def log_odds(self) -> float:
        return sum(_odds(subject, self.score).of_gain for subject in self.subjects)

    @property
    def is_open(self) -> bool:
        least = _ODDS_TO_TRY_ALONE if len(self.subjects) == 1 else _ODDS_TO_TRY_A_POOL
        can_run = not any(subject.cannot_be_paired for subject in self.subjects)
        return can_run and self.rounds < _MOST_TRIALS and self.log_odds > least + _IMPATIENCE * self.rounds

    @property
    def is_proved(self) -> bool:
        sides = ((*new.tally(self.score), *old.tally(self.score)) for old, new in self.pairs.values())
        return bool(self.pairs) and stratified_fisher(sides) < _ALPHA


async def find_gains(subjects: Sequence[Subject], table: Table) -> list[Gain]:
    """Weak cases that pass today get more trials while a gain stays likely, and pairs once it is very likely."""
    hopes, gained = _hopes(subjects), dict[Subject, Score]()
    while hopes := [hope for hope in hopes if not gained.keys() >= set(hope.subjects) and hope.is_open]:
        paired = {subject for hope in hopes if hope.log_odds > _ODDS_TO_PAIR for subject in hope.subjects}
        wanted = dict.fromkeys(subject for hope in hopes for subject in hope.subjects)
        turns = [Turn(subject, old=subject in paired, new=True) for subject in wanted]
        each = 2 if 2 * sum(turn.size for turn in turns) <= table.sampler.width else 1
        played = await table.play_and_count("Confirming gains", turns * each)
        for hope in hopes:
            hope.rounds += each
            members = set(hope.subjects)
            for subject, old, new in played:
                if old and new and subject in members:
                    was, now = hope.pairs.get(subject, (Counts(), Counts()))
                    hope.pairs[subject] = was.plus(Counts.of(old.outcome)), now.plus(Counts.of(new.outcome))
            if hope.is_proved:
                gained = dict.fromkeys(hope.subjects, hope.score) | gained
    return [
        Gain(case=subject.case.id, score=score, old=old, new=new)
        for subject, score in gained.items()
        for old, new in [(subject.anchor_counts.tally(score), subject.today_counts.tally(score))]
        if new.rate > min(old.rate, _old(subject, score).rate)
    ]


def _hopes(subjects: Sequence[Subject]) -> list[_Hope]:
    """Misuse is left out, as it falls with a wrong path."""
    hopes, pools = [], defaultdict[tuple[Score, str | None], list[Subject]](list)
    for subject in subjects:
        for score in (score for score in subject.scores if score != "misuse"):
            rate = _odds(subject, score).rate
            if rate < _WEAK_ALONE:
                hopes.append(_Hope(score, [subject]))
            if rate < _WEAK_IN_A_POOL and _old(subject, score).failed:
                pools[score, subject.case.group].append(subject)
                pools[score, None].append(subject)
    return hopes + [_Hope(score, members) for (score, _), members in pools.items() if len(members) > 1]


def is_mended(subject: Subject, gained: bool) -> bool:
    """It has a confirmed gain, or never fails where it was weak. And no other score of it looks worse."""
    today = {score: subject.all_today.tally(score) for score in subject.scores}
    flawless = subject.all_today.trials >= _FLAWLESS_AFTER and any(
        not tally.failed and _old(subject, score).rate < _WEAK_ALONE for score, tally in today.items()
    )
    return (gained or flawless) and all(tally.rate >= _old(subject, s).rate - _NO_WORSE for s, tally in today.items())
