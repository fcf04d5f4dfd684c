"""What the baseline remembers of a case beyond its last outcome: how often it passed, and on which library."""

from operator import add
from typing import NamedTuple

from evalkit._util.shapes import FrozenData
from evalkit.core.outcome import Outcome, Score, Tally
from evalkit.core.skill import Library

MOST_TRIALS = 32
"""The counts keep no more, so that they follow the model."""


class Counts(NamedTuple):
    """Trials of one case, and how many of them failed each score."""

    trials: int = 0
    path: int = 0
    completion: int = 0
    misuse: int = 0

    @staticmethod
    def of(outcome: Outcome) -> Counts:
        return Counts(1, int(outcome.path is False), int(outcome.completion is False), int(outcome.misuse is True))

    def tally(self, score: Score) -> Tally:
        return Tally(self.trials - getattr(self, score), self.trials)

    def plus(self, other: Counts) -> Counts:
        return Counts(*map(add, self, other, strict=True))

    def capped(self, most: int = MOST_TRIALS) -> Counts:
        """The same rates, on no more than `most` trials."""
        return self if self.trials <= most else Counts(*(round(number * most / self.trials) for number in self))

    def updated(self, fresh: Counts) -> Counts:
        """With fresh trials added, for which the oldest make room."""
        fresh = fresh.capped()
        return self.capped(MOST_TRIALS - fresh.trials).plus(fresh)


class Evidence(FrozenData, frozen=True):
    anchor: str
    """The name of the library that earned the counts. Every later edit is judged against it, so losses add up."""
    counts: Counts
    code: str = ""
    """A hash of the router's code that earned them. It is empty if the record's origin is not known."""
    effort: str = ""
    """With which the edits since the anchor were last judged, if there have been any."""


class Trials(FrozenData, frozen=True):
    """All that a check saw of a case that it settled."""

    on_anchor: Counts
    on_today: Counts
    mended: bool = False
    """It now does so much better that today's library becomes its anchor."""
    effort: str = ""
    """Empty if it got only a glance."""


def anchor_name(library: Library) -> str:
    return library.hash[:8]
