"""The config's limits that a run did not keep."""

from evalkit.core.findings import Claim
from evalkit.core.notes._levels import Failure, Gap


class FloorMissed(Failure, frozen=True, kw_only=True):
    score: str
    skill: str = ""
    value: float
    limit: float

    @property
    def claim(self) -> Claim:
        shortfall = round(abs(self.value - self.limit), 4)
        return Claim(subject=self.skill, state=f"{self.score} {self.limit}", extent=shortfall)


class FloorUnmeasured(Gap, frozen=True):
    score: str
    skill: str = ""


class FloorOutsideProfile(Gap, frozen=True):
    skill: str


class LockMismatch(Failure, frozen=True):
    """It takes no waiver: writing the lock file again is how one says that the change is meant."""

    problem: str


class TokenGrowth(Failure, frozen=True):
    growth: float
    limit: float

    @property
    def claim(self) -> Claim:
        return Claim(extent=round(self.growth, 4))

    @property
    def tolerance(self) -> float:
        return max(self.limit, 0.0001)
