"""The findings that are not the state of one case. `report/notices.py` has the words for each."""

from typing import Literal

from evalkit._util.shapes import FrozenData
from evalkit.core.findings import Blame, Claim, Finding, Level, Search
from evalkit.core.outcome import Score, Tally
from evalkit.core.router import Identity


class _Failure(Finding, frozen=True):
    @property
    def level(self) -> Level:
        return "fail"


class _Gap(Finding, frozen=True):
    """Something was not measured, so the run cannot be green."""

    @property
    def level(self) -> Level:
        return "unmeasured"


class _Warning(Finding, frozen=True):
    @property
    def level(self) -> Level:
        return "warning"


# What could not be read


class Unread(Finding, frozen=True, kw_only=True):
    """A skill, a file of cases, or some cases in a file."""

    what: Literal["skill", "file", "cases"]
    file: str
    line: int = 0
    problem: str
    content: str = ""
    """A hash of the file, so that a waiver ends when it is edited."""
    cases: int = 0
    """How many cases are left out with it, where that is known."""
    rows: tuple[str, ...] = ()
    """A hash for each of those, where only some cases of the file are unusable."""
    guarded: bool = False
    """The baseline has the skill, or cases from the file."""
    binding: bool = False
    """The gate ran, and so may not pass over it."""

    @property
    def level(self) -> Level:
        if not self.binding:
            return "warning"
        return "fail" if self.guarded else "unmeasured"

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.file, state=self.content, extent=self.cases if self.rows else 0, parts=self.rows)


class VariantUnmeasured(_Gap, frozen=True):
    """A host's copy or a translation is listed in new words, and the agent sees another."""

    skill: str
    file: str
    seen: str
    listing: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.file, state=self.listing)


class VariantGone(_Failure, frozen=True):
    """The baseline has this copy or translation, and the skill no longer does."""

    skill: str
    file: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.file)


class MaybeArchived(_Failure, frozen=True):
    """A skill has moved into a folder that may be an archive, or as well a group of live skills."""

    skill: str
    folder: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.skill, state=self.folder)


class OrphanBaseline(_Gap, frozen=True):
    """A baseline whose profile is not in the config."""

    profile: str


class ProfileUnchecked(_Warning, frozen=True):
    profile: str
    has_baseline: bool = False


class Remark(Finding, frozen=True):
    """Words from elsewhere: from the reader of skills, or from a run that an earlier release stored."""

    text: str
    severity: Level = "warning"

    @property
    def level(self) -> Level:
        return self.severity

    @property
    def claim(self) -> Claim | None:
        return Claim(subject=self.text) if self.severity == "fail" else None


# Settings that have no effect


class HostIgnored(_Warning, frozen=True):
    host: str


class ModelIgnored(_Warning, frozen=True):
    model: str
    router: str


class StartersOnly(Finding, frozen=True):
    skills: tuple[str, ...]


class RubricsIgnored(Finding, frozen=True):
    cases: int


# What was not measured


class Errors(_Gap, frozen=True):
    error: str
    cases: int
    of: int
    """How many cases errored in all."""


class NoCases(_Gap, frozen=True):
    pass


class NothingCheckable(_Gap, frozen=True):
    pass


class TaskUnmeasured(_Warning, frozen=True):
    why: str
    cases: int


class HostSample(Finding, frozen=True):
    size: int
    passed_over: int
    guarded: bool
    """The baseline has some of the cases that were passed over."""

    @property
    def level(self) -> Level:
        return "unmeasured" if self.guarded else "warning"


class Partial(Finding, frozen=True):
    left_out: int


class Shard(Finding, frozen=True):
    index: int
    total: int


class MissingShards(_Gap, frozen=True):
    missing: tuple[int, ...]
    total: int


class AdviceOnly(_Gap, frozen=True):
    """A proxy stood in for the baseline's router."""

    needed: Identity


class BeyondProxy(_Gap, frozen=True):
    """A model would see these skills' changes, and nobody has chosen to trust a proxy with them."""

    skills: tuple[str, ...]

    @property
    def claim(self) -> Claim:
        return Claim(parts=self.skills)


# Limits


class FloorMissed(_Failure, frozen=True, kw_only=True):
    score: str
    skill: str = ""
    value: float
    limit: float

    @property
    def claim(self) -> Claim:
        shortfall = round(abs(self.value - self.limit), 4)
        return Claim(subject=self.skill, state=f"{self.score} {self.limit}", extent=shortfall)


class FloorUnmeasured(_Gap, frozen=True):
    score: str
    skill: str = ""


class FloorOutsideProfile(_Gap, frozen=True):
    skill: str


class LockMismatch(_Failure, frozen=True):
    """It takes no waiver: writing the lock file again is how one says that the change is meant."""

    problem: str


class TokenGrowth(_Failure, frozen=True):
    growth: float
    limit: float

    @property
    def claim(self) -> Claim:
        return Claim(extent=round(self.growth, 4))

    @property
    def tolerance(self) -> float:
        return max(self.limit, 0.0001)


# Against the baseline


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


class ThinCounts(_Warning, frozen=True):
    """Under --upgrade: the baseline has so few trials of the usual case that only a large loss can show."""

    trials: int


class KnownGaps(Finding, frozen=True):
    """Cases marked `xfail`."""

    failing: tuple[str, ...]
    passing: tuple[str, ...]


class LostScore(_Gap, frozen=True):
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


class OldBaseline(_Warning, frozen=True):
    days: int


class ServedModelChanged(_Warning, frozen=True):
    was: str
    now: str


class ConflictedBaseline(_Warning, frozen=True):
    pass


class OtherBaseline(Finding, frozen=True):
    """The two sides are of different agents."""

    was: Identity
    now: Identity


class NewlyFailing(_Failure, frozen=True):
    """From `diff`, which makes no trial and so cannot tell a regression from noise."""

    cases: tuple[str, ...]


class Recorded(Finding, frozen=True):
    replies: int
    file: str

    @property
    def level(self) -> Level:
        return "info" if self.replies else "warning"


# Probes


class ProbeRow(FrozenData, frozen=True):
    query: str
    aim: str
    edited: str
    was: str | None
    """The skill that the old library loads, "" for none, and None if that is not reliable."""


class Probed(Finding, frozen=True):
    probes: tuple[ProbeRow, ...]
    calls: int


class Moved(Finding, frozen=True, kw_only=True):
    """Queries that loaded one skill, and now load another. An empty name stands for no skill."""

    source: str
    to: str
    queries: tuple[str, ...]
    old: Tally
    new: Tally
    """How often their fresh trials loaded `source`."""
    p: float
    in_name_order: bool
    fails: bool
    """It is a loss by a skill that nobody edited. Otherwise it is only the edit's effect."""
    edited: str
    """The skill whose change moved them."""
    wording: str
    """A hash of that skill's entry in the listing."""
    blame: tuple[Blame, ...] = ()
    search: Search = ""
    error: str = ""

    @property
    def level(self) -> Level:
        return "fail" if self.fails else "info"

    @property
    def claim(self) -> Claim:
        """It is about the wording, since another run may write other queries."""
        return Claim(subject=self.edited, state=self.wording)


class Unprobed(Finding, frozen=True, kw_only=True):
    """A changed skill that got no probes, or not all."""

    skill: str
    wording: str
    why: str
    kept: int
    guarded: bool
    """It has cases or some probes."""
    by_choice: bool
    """Probes are off, or there is no model to write them."""
    unsettled: bool
    """A loss was suspected, and errors kept it from being judged."""

    @property
    def level(self) -> Level:
        return "unmeasured" if self.unsettled or not self.guarded else "info" if self.by_choice else "warning"

    @property
    def claim(self) -> Claim | None:
        return None if self.unsettled else Claim(subject=self.skill, state=self.wording)


OF_A_WORDING = (SpoiledDescription, Moved, Unprobed)
"""The subject of each is a skill, and its state that skill's entry in the listing."""


# A pull request against its target branch


class Weakened(_Failure, frozen=True):
    case: str
    removed: bool
    file: str
    line: int

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.case)


class ProfileRemoved(_Failure, frozen=True):
    """The pull request takes away a profile that has a baseline, or the baseline."""

    profile: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.profile)


class SettingsIgnored(_Warning, frozen=True):
    keys: tuple[str, ...]


class Behind(Finding, frozen=True):
    """The target has changes that the branch lacks, so their merge was judged."""

    base: str


class NoSharedHistory(_Warning, frozen=True):
    base: str


class Untouched(Finding, frozen=True):
    """The pull request changes nothing that the gate reads, so what the baseline does not cover was left out."""

    left_out: int


class CodeNotRun(_Gap, frozen=True):
    """The pull request changes the project's own router, and the target's code ran in its place."""


class NoBaselineYet(Finding, frozen=True):
    """The target has none, so its skills were measured now."""


class FirstBaseline(Finding, frozen=True):
    """The pull request adds it."""

    identity: Identity
    passes: Tally
    current: bool
    """It is of the skills and cases that the pull request has."""
