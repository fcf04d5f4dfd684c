"""What shows against the baseline."""

from evalkit.core.findings import Claim, Finding, Level
from evalkit.core.notes._levels import Caution, Failure, Gap
from evalkit.core.outcome import Score, Tally
from evalkit.core.router import Identity


class PooledLoss(Finding, frozen=True):
    """The cases of a skill, or of the suite, fell together. Those that showed it most are the regressions."""

    skill: str | None
    """None for the suite, and "" for the cases that expect no skill."""
    score: Score
    cases: tuple[str, ...]
    old: Tally
    new: Tally


class Sensitivity(Finding, frozen=True):
    """The losses that the check would usually have seen, as shares of what was passing."""

    case: float
    skill: float | None
    suite: float | None
    unguarded: int
    """Cases that pass too seldom for any loss to show."""


class ThinCounts(Caution, frozen=True):
    """Under --upgrade: the baseline has so few trials of the usual case that only a large loss can show."""

    trials: int


class KnownGaps(Finding, frozen=True):
    """Cases marked `xfail`."""

    failing: tuple[str, ...]
    passing: tuple[str, ...]


class LostScore(Gap, frozen=True):
    """The baseline has a score for the case that is no longer measured."""

    case: str
    case_hash: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.case, state=self.case_hash)


class SpoiledDescription(Finding, frozen=True):
    """Under a proxy: it no longer fits its skill's cases, or it now fits those of `crowded`."""

    skill: str
    listing: str
    """A hash of the skill's entry in the listing."""
    cases: int
    share: float
    crowded: str = ""
    earlier_share: float = 0.0
    advice: bool = False

    @property
    def level(self) -> Level:
        return "warning" if self.advice else "fail"

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.skill, state=self.listing)


class Departed(Finding, frozen=True):
    """A case that the baseline has and the suite lacks. It stays guarded until someone gives a reason."""

    case: str
    case_hash: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.case, state=self.case_hash)


class Renamed(Finding, frozen=True):
    """Found from the skills' texts, with no word in the config."""

    names: tuple[tuple[str, str], ...]
    """Each old name and its new one."""


class Guests(Finding, frozen=True):
    """Skills that --with added for this run."""

    skills: tuple[str, ...]


class OldBaseline(Caution, frozen=True):
    days: int


class ServedModelChanged(Caution, frozen=True):
    was: str
    now: str


class ConflictedBaseline(Caution, frozen=True):
    pass


class OtherBaseline(Finding, frozen=True):
    """The two sides are of different agents."""

    was: Identity
    now: Identity


class NewlyFailing(Failure, frozen=True):
    """From `diff`, which makes no trial and so cannot tell a regression from noise."""

    cases: tuple[str, ...]


class Recorded(Finding, frozen=True):
    replies: int
    file: str

    @property
    def level(self) -> Level:
        return "info" if self.replies else "warning"
