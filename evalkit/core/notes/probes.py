"""What the probes of a changed skill show."""

from evalkit._util.shapes import FrozenData
from evalkit.core.findings import Blame, Claim, Finding, Level, Search
from evalkit.core.outcome import Tally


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
    """It is a loss by a skill that did not give them up. Otherwise it is only the edit's effect."""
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
    """It has cases, or probes at every aim."""
    by_choice: bool = False
    """Probes are off, or there is no model to write them."""
    unsettled: bool = False
    """A loss was suspected, and errors kept it from being judged."""
    cut_short: bool = False
    """The run stopped, or too many probes errored."""
    unwritten: bool = False
    """A request to the writer failed."""

    @property
    def is_an_error(self) -> bool:
        """It takes no waiver, and the next check must probe the change again."""
        return self.unsettled or self.cut_short

    @property
    def level(self) -> Level:
        return "unmeasured" if self.is_an_error or not self.guarded else "info" if self.by_choice else "warning"

    @property
    def claim(self) -> Claim | None:
        return None if self.is_an_error else Claim(subject=self.skill, state=self.wording)
