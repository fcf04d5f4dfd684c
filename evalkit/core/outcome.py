"""How one trial of one case came out."""

from typing import Literal, NamedTuple

from msgspec import field

from evalkit._util.shapes import Data

Status = Literal["passed", "failed", "errored", "unchecked"]
Score = Literal["path", "completion", "misuse"]
SCORES: tuple[Score, ...] = ("path", "completion", "misuse")

# A failure has one cause: the first of these that applies.
CAUSES = (
    "not shortlisted",
    "invented skill",
    "stolen",
    "needless load",
    "wrong arguments",
    "missed",
    "denied action",
    "wrong order",
    "bad output",
)


class Outcome(Data):
    """Each score is None where the case has no such check, or the profile cannot make it."""

    path: bool | None = None
    completion: bool | None = None
    misuse: bool | None = None
    arguments: bool | None = None
    compliant: bool | None = None
    """Whether the answer follows the skill's output schema."""
    cause: str = ""
    detail: str = ""
    loaded: list[str] = field(default_factory=list)
    misused: list[str] = field(default_factory=list)
    """The skills that misuse is charged to."""
    not_applicable: int = 0
    """How many of the case's checks the profile cannot make, statements for a judge included."""
    unchecked: int = 0
    """How many of those need no judge."""
    error: str = ""

    @property
    def status(self) -> Status:
        if self.error:
            return "errored"
        if self.cause:
            return "failed"
        return "unchecked" if self.unchecked or not self.scored else "passed"

    @property
    def scored(self) -> bool:
        return self.path is not None or self.completion is not None

    @property
    def held(self) -> bool:
        """Whether every check that could be made holds."""
        return not (self.error or self.cause)

    @property
    def lucky(self) -> bool:
        """A right answer by a wrong path."""
        return self.completion is True and self.path is False

    @property
    def failing(self) -> list[Score]:
        return [score for score in SCORES if self.good(score) is False]

    def good(self, score: Score) -> bool | None:
        if score == "misuse":
            return None if self.misuse is None else not self.misuse
        return self.path if score == "path" else self.completion


class Tally(NamedTuple):
    passed: int = 0
    trials: int = 0

    @property
    def failed(self) -> int:
        return self.trials - self.passed

    @property
    def rate(self) -> float:
        """0 with no trial."""
        return self.passed / self.trials if self.trials else 0.0

    def after(self, passed: bool) -> Tally:
        """The tally with one more trial."""
        return Tally(self.passed + passed, self.trials + 1)


def broken_scores(before: Outcome, after: Outcome) -> list[Score]:
    return [score for score in SCORES if before.good(score) and after.good(score) is False]
