"""What `compare` and `sweep` find."""

from msgspec import Struct

from evalkit.core.outcome import Score


class Gap(Struct, frozen=True, kw_only=True):
    """One side's pass rate less another's, on the trials that both have."""

    difference: float
    interval: tuple[float, float]
    """Of the difference that endless trials of these very cases would show."""
    cases: int
    pairs: int
    cases_ahead: int
    cases_behind: int
    broad: bool
    """It is shown, and on so many cases that other queries like them should show it too."""

    @property
    def sign(self) -> int:
        """1 if the first side is shown to be better, -1 if it is shown to be worse, and else 0."""
        return (self.interval[0] > 0) - (self.interval[1] < 0)

    @property
    def most(self) -> float:
        """The largest gap, either way, that has not been ruled out."""
        return max(map(abs, self.interval))

    def reversed(self) -> Gap:
        return Gap(
            difference=0.0 - self.difference,
            interval=(-self.interval[1], -self.interval[0]),
            cases=self.cases,
            pairs=self.pairs,
            cases_ahead=self.cases_behind,
            cases_behind=self.cases_ahead,
            broad=self.broad,
        )


class Pairing(Struct, frozen=True):
    """Two sides on one score. `a` is the one that did better."""

    a: str
    b: str
    score: Score
    gap: Gap


class Fall(Struct, frozen=True, kw_only=True):
    """A loss of path correctness as the catalogue grows, confirmed on trials of its own."""

    after: int
    at: int
    """It happens between these numbers of skills. They are 1 apart unless the loss is gradual."""
    whole_at: int
    """The size by which all its cases have it. A case's own skills come first, so another may join it a size later."""
    skill: str | None
    """The added skill that does it: another in its place does not. None where no one skill is shown to."""
    victims: list[str]
    """The skills whose cases were tested. "" stands for the cases that expect none."""
    gap: Gap
    """On those cases: without the loss, less with it."""
    loss: float
    """What that comes to over all cases."""
