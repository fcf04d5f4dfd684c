"""Whether a case that the baseline has no counts for fails."""

from collections.abc import Sequence
from math import log

from evalkit.core.outcome import Tally
from evalkit.gate import betting
from evalkit.gate.subjects import Subject, Table, Turn

_GOOD_ENOUGH, _FAILING = 0.5, 0.3
"""A new case is tested for passing this often, against only this often."""
_MOST_TRIALS = 120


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
