"""A baseline, and a run: what was measured, what was found, and so the verdict."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from evalkit._util.shapes import Data, FrozenData
from evalkit.core.findings import Findings, Waiver
from evalkit.core.results import Snapshot
from evalkit.core.usage import Spend
from evalkit.core.verdict import EXIT_CODES, Name, Verdict, verdict

if TYPE_CHECKING:
    import pandas


@dataclass
class Baseline(Snapshot):
    waivers: tuple[Waiver, ...] = ()
    lists_unread: bool = True
    """False for format 1, which did not say what was unreadable when it was made."""
    conflicted: bool = False
    """The file has git's conflict markers in it."""
    renamed: dict[str, str] = field(default_factory=dict)
    """Skills' former names that the config does not declare, each with the name that followed it."""
    unprobed_since: str = ""
    """The anchor that probes last saw, if edits have been accepted since that were not probed."""
    stored: bool = True
    """False where a pull request's target has no baseline, and its skills stand in for one."""


class Read(Data, omit_defaults=False):
    """How much of the project was read."""

    skills: int
    files: int
    """Those that gave cases."""
    skipped_files: int
    skipped_cases: int
    inferred_labels: int


class Invocation(FrozenData, frozen=True):
    """How the command was given, so that a next step can repeat it."""

    path: str = "."
    flags: tuple[str, ...] = ()
    """Those that chose the agent."""
    base: str = ""
    out: str = ""


@dataclass(frozen=True, kw_only=True)
class Run:
    profile: str
    now: Snapshot
    before: Snapshot | None = None
    upgraded: Snapshot | None = None
    """Under --upgrade: the baseline's library on the new model."""
    gated: bool = False
    findings: Findings = field(default_factory=Findings)
    waivers: tuple[Waiver, ...] = ()
    """Those in force."""
    awaiting_approval: tuple[Waiver, ...] = ()
    """Those that --approve would put in force."""
    changed_skills: tuple[str, ...] = ()
    """Those that the router sees differently than in the baseline."""
    left_out: tuple[str, ...] = ()
    """Cases that this run did not select."""
    shard: tuple[int, int] | None = None
    siblings: tuple[str, ...] = ()
    """Other profiles that the same command checked. Each has a folder of its name inside this run's."""
    invocation: Invocation = field(default_factory=Invocation)
    read: Read | None = None
    spend: Spend = field(default_factory=Spend)
    seconds: float = 0.0

    def __repr__(self) -> str:
        # Short for a reason beyond notebooks: asyncio.run takes the repr of its result, twice.
        return f"<Run of {self.profile}: {self.verdict}, {len(self.now.results):,} cases>"

    @cached_property
    def decision(self) -> Verdict:
        return verdict(self.findings, self.waivers)

    @property
    def verdict(self) -> Name:
        return self.decision.name

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        from evalkit.report.export import as_dict

        return as_dict(self)

    def to_frame(self, table: Literal["cases", "skills"] = "cases") -> pandas.DataFrame:
        from evalkit.report.export import as_frame

        return as_frame(self, table)
