"""A run as `--json` prints it. Every other report is drawn from this, and none changes it."""

from typing import Literal

from msgspec import Struct, field

from evalkit.core.findings import Basis, Level
from evalkit.core.outcome import Score, Status, Tally
from evalkit.core.run import Read
from evalkit.core.usage import Spend
from evalkit.core.verdict import Name
from evalkit.scoring.audit import Judging, PermissionUse
from evalkit.scoring.compare import Diff
from evalkit.scoring.tables import Confusion, Scores, SkillScores, Totals
from evalkit.scoring.upkeep import Upkeep

FORMAT = 1

Gate = Literal["pass", "fail", "error", "excused", "skipped"]
"""What a case means for the verdict. It is what pytest and JUnit show."""

CaseFinding = Literal["regression", "waived", "advice", "gain", "unstable", "unsettled"]
"""What the gate found of a case. Only a "regression" is shown in red."""


class Part(Struct, frozen=True, kw_only=True):
    pass


class CaseRow(Part, frozen=True, kw_only=True, gc=False):
    id: str
    query: str
    kind: str
    status: Status
    cause: str | None
    detail: str | None
    error: str | None
    expected: list[str] | None
    instead: list[str]
    allow: list[str]
    forbid: list[str]
    loaded: list[str]
    ranking: list[str]
    path: bool | None
    completion: bool | None
    misuse: bool | None
    lucky: bool
    change: str | None
    finding: CaseFinding | None
    input_tokens: int
    output_tokens: int
    passes: Tally | None
    reused: bool
    inferred: bool
    tags: list[str]
    file: str
    line: int
    fingerprint: str
    departed: bool
    """It has left the suite, and is replayed as the baseline has it."""
    gate: Gate
    why: str | None
    """Why it is excused, skipped or could not be judged."""


class BlameRow(Part, frozen=True, kw_only=True):
    skill: str
    change: str
    field: str
    action: str
    text: str
    before: str
    file: str
    line: int
    passes: Tally
    accepted: bool


class Pool(Part, frozen=True, kw_only=True):
    """Cases that fell together, where none need have fallen far enough to be proved alone."""

    whose: str
    """In words: a skill, the suite, or the cases that expect no skill."""
    cases: int
    old: Tally
    new: Tally


class RegressionRow(Part, frozen=True, kw_only=True):
    case: str
    score: Score
    basis: Basis
    skill: str | None
    thief: str | None
    loaded: list[str]
    old: Tally
    new: Tally
    p: float | None
    blame: list[BlameRow]
    note: str
    query: str
    file: str
    line: int
    evidence: str
    pool: Pool | None = None
    reason: str | None = None
    """Why it was let through."""


class GainRow(Part, frozen=True, kw_only=True):
    case: str
    skill: str | None
    score: Score
    old: Tally
    new: Tally
    query: str
    evidence: str


class MoveRow(Part, frozen=True, kw_only=True):
    """Probes that an edit sends elsewhere. None stands for no skill."""

    source: str | None = field(name="from")
    to: str | None
    queries: tuple[str, ...]
    edited: str
    fails: bool
    """It is a loss by a skill that nobody edited. Otherwise it is the edit's effect, which its author may mean."""
    old: Tally
    new: Tally
    p: float
    evidence: str
    blame: list[BlameRow]
    note: str
    reason: str | None
    """Why it was let through."""


class Probes(Part, frozen=True, kw_only=True):
    written: int
    kept: int
    """Those that the old library routes reliably."""
    calls: int
    moves: list[MoveRow]
    keep: str
    """The command that keeps the moved ones as cases."""

    @property
    def losses(self) -> list[MoveRow]:
        """The moves that fail the gate."""
        return [move for move in self.moves if move.fails and not move.reason]


class Notice(Part, frozen=True, kw_only=True):
    level: Level
    text: str
    skill: str = ""
    kind: str = ""
    waived: bool = False
    standing: bool = False
    """It is about the set-up, or what the baseline has taken in, and so is the same on every run."""

    @property
    def is_unjudged(self) -> bool:
        """A difference that no trial has confirmed, and which is therefore not shown in red."""
        return self.kind == "NewlyFailing"


class EarlierSkill(Part, frozen=True, kw_only=True):
    path_correctness: float | None
    task_completion: float | None
    misuse_rate: float | None
    call_rate: float | None
    tokens_per_case: float | None
    cost_usd: float | None
    version: str | None
    hash: str | None
    cases: int


class Earlier(Part, frozen=True, kw_only=True):
    """Scores to set beside today's."""

    router: str
    model: str | None
    date: str
    totals: Totals
    skills: dict[str, EarlierSkill]


class Agent(Part, frozen=True, kw_only=True):
    """One of the profiles that the command checked."""

    verdict: Name
    headline: str
    changed_skills: tuple[str, ...]


class Next(Part, frozen=True, kw_only=True):
    command: str
    why: str


class Report(Part, frozen=True, kw_only=True):
    format: int = FORMAT
    verdict: Name
    headline: str
    could_see: str | None
    """What size of loss a green verdict could have seen."""
    next: Next
    gated: bool
    profile: str
    router: str
    model: str | None
    served_model: str | None
    proxy: bool
    shard: tuple[int, int] | None
    partial: bool
    date: str
    seconds: float
    read: Read | None
    totals: Totals
    spend: Spend
    skills: dict[str, SkillScores]
    kinds: dict[str, Scores]
    causes: dict[str, list[str]]
    confusion: list[Confusion]
    upkeep: Upkeep
    permissions: dict[str, PermissionUse]
    judge: Judging | None
    regressions: list[RegressionRow]
    waived: list[RegressionRow]
    advice: list[RegressionRow]
    gains: list[GainRow]
    probes: Probes | None
    unstable: dict[str, str]
    diff: Diff | None
    baseline: Earlier | None
    other_baseline: bool
    upgrade: Earlier | None
    notices: list[Notice]
    profiles: dict[str, Agent]
    cases: list[CaseRow]
