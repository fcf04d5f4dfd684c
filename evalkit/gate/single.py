"""Two tests of a case on its own: whether a new one fails, and whether a failing one has been mended."""

from collections.abc import Sequence
from math import log

from evalkit.core.findings import Gain
from evalkit.core.outcome import Score, Tally
from evalkit.gate import betting
from evalkit.gate.subjects import Subject, Table, Turn
from evalkit.scoring.stats import stratified_fisher

_GOOD_ENOUGH, _FAILING = 0.5, 0.3
"""A new case is tested for passing this often, against only this often."""
_MOST_TRIALS = 120

MENDED_AFTER = 8
_MOST_FOR_A_GAIN = 16
_WEAK_BELOW = 0.65
_PASSES_BEFORE_PAIRS = 4
_GAINS_FROM = 0.5
_GAIN_ALPHA = 0.01


def passing(subject: Subject) -> Tally:
    """Its trials on today's library in which every check held."""
    trials = [subject.first, *subject.on_today]
    return Tally(sum(each.outcome.held for each in trials), len(trials))


async def failing_newcomers(subjects: Sequence[Subject], table: Table) -> list[Subject]:
    """A sequential test of each. One that passes half its trials is called failing only inside the error budget."""
    bar = log(max(1, len(subjects)) / (betting.ERROR_BUDGET * betting.NEW_CASES_SHARE))

    def odds_of_failing(subject: Subject) -> float:
        tally = passing(subject)
        return tally.passed * log(_FAILING / _GOOD_ENOUGH) + tally.failed * log((1 - _FAILING) / (1 - _GOOD_ENOUGH))

    def is_open(subject: Subject) -> bool:
        undecided = log(subject.effort.proving_new) < odds_of_failing(subject) < bar
        return undecided and len(subject.on_today) < _MOST_TRIALS and not subject.cannot_be_judged

    while active := list(filter(is_open, subjects)):
        each = min(4, max(1, table.sampler.width // len(active)))
        await table.play_and_count(
            "Trying new cases", [Turn(s, old=False, new=True) for s in active for _ in range(each)]
        )
    return [subject for subject in subjects if odds_of_failing(subject) >= bar]


async def gains(subjects: Sequence[Subject], table: Table) -> list[Gain]:
    """A weak case that passes today is tried on both libraries for as long as it keeps passing."""
    while active := [subject for subject in subjects if _may_have_gained(subject)]:
        # Most fail again at once, so the anchor is asked only after a few passes.
        turns = [Turn(subject, old=subject.all_today.trials >= _PASSES_BEFORE_PAIRS, new=True) for subject in active]
        each = 2 if 2 * sum(turn.size for turn in turns) <= table.sampler.width else 1
        await table.play_and_count("Confirming gains", turns * each)
    return [gain for subject in subjects if (gain := _gain(subject))]


def is_mended(subject: Subject) -> bool:
    """It passes every time on a score where it was weak, and has no failure where it was strong."""
    today, weak = subject.all_today, _weak_scores(subject)
    flawless = [score for score in subject.scores if today.tally(score).failed == 0]
    strong = [score for score in subject.scores if score not in weak]
    return today.trials >= MENDED_AFTER and not set(weak).isdisjoint(flawless) and set(strong) <= set(flawless)


def _weak_scores(subject: Subject) -> list[Score]:
    old = subject.stored.plus(subject.anchor_counts)
    return [score for score in subject.scores if old.tally(score).rate < _WEAK_BELOW]


def _may_have_gained(subject: Subject) -> bool:
    today = subject.all_today
    if subject.cannot_be_judged or today.trials > _MOST_FOR_A_GAIN or (today.trials >= MENDED_AFTER and _gain(subject)):
        return False
    old = subject.stored.plus(subject.anchor_counts)
    return any(today.tally(s).rate >= 0.85 and old.tally(s).rate <= _GAINS_FROM for s in _weak_scores(subject))


def _gain(subject: Subject) -> Gain | None:
    for score in _weak_scores(subject):
        old, new = subject.anchor_counts.tally(score), subject.today_counts.tally(score)
        if new.rate >= 0.85 and stratified_fisher([(*new, *old)]) < _GAIN_ALPHA:
            return Gain(case=subject.case.id, score=score, old=old, new=new)
    return None
