"""What shows when a pull request is held against its target branch."""

from evalkit.core.findings import Claim, Finding
from evalkit.core.notes._levels import Caution, Failure, Gap
from evalkit.core.outcome import Tally
from evalkit.core.router import Identity


class Weakened(Failure, frozen=True):
    case: str
    removed: bool
    file: str
    line: int

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.case)


class ProfileRemoved(Failure, frozen=True):
    """The pull request takes away a profile that has a baseline, or the baseline."""

    profile: str

    @property
    def claim(self) -> Claim:
        return Claim(subject=self.profile)


class SettingsIgnored(Caution, frozen=True):
    keys: tuple[str, ...]


class Behind(Finding, frozen=True):
    """The target has changes that the branch lacks, so their merge was judged."""

    base: str


class NoSharedHistory(Caution, frozen=True):
    base: str


class Untouched(Finding, frozen=True):
    """The pull request changes nothing that the gate reads, so what the baseline does not cover was left out."""

    left_out: int


class CodeNotRun(Gap, frozen=True):
    """The pull request changes the project's own router, and the target's code ran in its place."""


class NoBaselineYet(Finding, frozen=True):
    """The target has none, so its skills were measured now."""


class FirstBaseline(Finding, frozen=True):
    """The pull request adds it."""

    identity: Identity
    passes: Tally
    current: bool
    """It is of the skills and cases that the pull request has."""
