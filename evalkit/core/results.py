"""What a run produces and a baseline keeps."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from evalkit.config.settings import Price
from evalkit.core.case import Case
from evalkit.core.messages import Data, Usage
from evalkit.core.skill import Library
from evalkit.core.trace import Trace
from evalkit.models.budget import Spend
from evalkit.scoring.outcome import Outcome, Score

if TYPE_CHECKING:
    import pandas


class Identity(Data):
    """Who did the routing. Results are comparable only between equal identities."""

    router: str
    model: str | None = None
    parameters: dict[str, Any] = msgspec.field(default_factory=dict)
    proxy: bool = False

    def __str__(self) -> str:
        given = ", ".join(f"{key}={value}" for key, value in self.parameters.items())
        return self.router + (f" on {self.model}" if self.model else "") + (f" ({given})" if given else "")


class Result(Data):
    case: Case
    outcome: Outcome
    trace: Trace
    fingerprint: str
    usage: Usage
    reused: bool = False
    """Taken from the baseline, whose fingerprint matched."""
    passes: tuple[int, int] | None = None
    """Passed and total trials, under --trials."""
    unlucky: bool = False
    """Its first trial did worse than this, the confirmed outcome."""
    reason: str = ""
    """Why a regression in it was accepted."""


@dataclass
class Snapshot:
    """A library and how it did. A baseline is one, and so is the heart of a run."""

    identity: Identity
    library: Library
    results: dict[str, Result]
    date: str
    served_model: str = ""
    price: Price | None = None


class Blame(Data):
    """An edit that was shown to cause a regression, by undoing it."""

    skill: str
    change: Literal["edited", "added", "deleted"]
    field: str = ""
    action: Literal["", "added", "removed", "reworded"] = ""
    """What happened to the sentence. Empty when the skill is to blame but no single sentence of it."""
    text: str = ""
    before: str = ""
    file: str = ""
    line: int = 0
    passes: tuple[int, int] = (0, 0)
    """Passed and total trials with the edit undone."""


class Regression(Data):
    case: str
    score: Score
    basis: Literal["case", "skill", "suite", "new", "record", "proxy", "model"]
    """What established it: see docs/gate.md."""
    skill: str = ""
    """The victim."""
    thief: str = ""
    loaded: list[str] = msgspec.field(default_factory=list)
    old: tuple[int, int] = (0, 0)
    new: tuple[int, int] = (0, 0)
    """Passed and total fresh trials on each library."""
    p: float | None = None
    blame: list[Blame] = msgspec.field(default_factory=list)
    note: str = ""


class Notice(Data):
    """Something to tell the user. "fail" gives exit 1, and "unmeasured" exit 3."""

    level: Literal["fail", "unmeasured", "warning", "info"]
    text: str
    skill: str = ""
    """Set if it judges that skill's description. Such a failure is accepted like a regression."""


class Findings(Data):
    """What the gate decided about the cases that got worse."""

    regressions: list[Regression] = msgspec.field(default_factory=list)
    advice: list[Regression] = msgspec.field(default_factory=list)
    """Flips under a proxy router that are too few to fail the gate."""
    unstable: dict[str, str] = msgspec.field(default_factory=dict)
    """Case id to the evidence."""
    unjudged: list[str] = msgspec.field(default_factory=list)
    error: str = ""
    """Why they are unjudged."""
    drifted: list[str] = msgspec.field(default_factory=list)
    """Cases that the baseline's own library no longer passes."""
    confirmed: dict[str, Result] = msgspec.field(default_factory=dict)
    """The typical result of each case that got more trials, which is what `accept` stores."""


@dataclass
class Run:
    now: Snapshot
    profile: str
    before: Snapshot | None = None
    findings: Findings | None = None
    """None unless the gate ran."""
    left_out: list[str] = field(default_factory=list)
    """Cases of the project that this run did not select."""
    notices: list[Notice] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)
    upgraded: Snapshot | None = None
    """Under --upgrade: the baseline's library on the new model."""
    renamed: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    read: dict[str, int] = field(default_factory=dict)
    """How many files gave cases, and how many files and cases were skipped."""
    siblings: list[str] = field(default_factory=list)
    """Other profiles that the same command checked. Each has a folder of its name inside this run's."""
    shard: tuple[int, int] | None = None
    other_baseline: bool = False
    """The baseline is another model's, which `accept` replaces only after `check --upgrade`. It is not stored."""

    def __repr__(self) -> str:
        # Short for a reason beyond notebooks: asyncio.run takes the repr of its result, twice.
        return f"<Run of {self.profile}: {self.verdict}, {len(self.now.results):,} cases>"

    @property
    def exit_code(self) -> int:
        levels = {notice.level for notice in self.notices}
        if "fail" in levels or (self.findings and self.findings.regressions):
            return 1
        return 3 if "unmeasured" in levels else 0

    @property
    def verdict(self) -> str:
        return {0: "pass", 1: "regressed", 3: "unmeasured"}[self.exit_code]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        from evalkit.report.document import document

        return document(self)

    def to_frame(self, table: Literal["cases", "skills"] = "cases") -> "pandas.DataFrame":
        from evalkit.report.frames import frame

        return frame(self.to_dict(), table)
