"""What a run did not measure."""

from evalkit.core.findings import Claim, Finding, Level
from evalkit.core.notes._levels import Caution, Gap
from evalkit.core.router import Identity


class Errors(Gap, frozen=True):
    error: str
    cases: int
    of: int
    """How many cases errored in all."""


class NoCases(Gap, frozen=True):
    pass


class NothingCheckable(Gap, frozen=True):
    pass


class TaskUnmeasured(Caution, frozen=True):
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


class MissingShards(Gap, frozen=True):
    missing: tuple[int, ...]
    total: int


class AdviceOnly(Gap, frozen=True):
    """A proxy stood in for the baseline's router."""

    needed: Identity


class BeyondProxy(Gap, frozen=True):
    """A model would see these skills' changes, and nobody has chosen to trust a proxy with them."""

    skills: tuple[str, ...]

    @property
    def claim(self) -> Claim:
        return Claim(parts=self.skills)
