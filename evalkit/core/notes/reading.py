"""What could not be read, and settings that have no effect."""

from typing import Literal

from evalkit.core.findings import Claim, Finding, Level
from evalkit.core.notes._levels import Caution, Failure, Gap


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


class VariantUnmeasured(Gap, frozen=True):
    """A host's copy or a translation is listed in new words, and the agent sees another."""

    skill: str
    file: str
    seen: str
    listing: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.file, state=self.listing)


class VariantGone(Failure, frozen=True):
    """The baseline has this copy or translation, and the skill no longer does."""

    skill: str
    file: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.file)


class MaybeArchived(Failure, frozen=True):
    """A skill has moved into a folder that may be an archive, or as well a group of live skills."""

    skill: str
    folder: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.skill, state=self.folder)


class OrphanBaseline(Gap, frozen=True):
    """A baseline whose profile is not in the config."""

    profile: str


class ProfileUnchecked(Caution, frozen=True):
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


class HostIgnored(Caution, frozen=True):
    host: str


class ModelIgnored(Caution, frozen=True):
    model: str
    router: str


class StartersOnly(Finding, frozen=True):
    skills: tuple[str, ...]


class RubricsIgnored(Finding, frozen=True):
    cases: int
