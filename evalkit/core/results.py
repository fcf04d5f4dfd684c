"""What a trial produces, and what a baseline keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from evalkit._util.shapes import Data
from evalkit.core.case import Case
from evalkit.core.evidence import Evidence
from evalkit.core.outcome import SCORES, Outcome, Tally
from evalkit.core.router import Identity
from evalkit.core.skill import Library
from evalkit.core.trace import Trace
from evalkit.core.usage import Price, Usage


class Result(Data):
    case: Case
    outcome: Outcome
    trace: Trace
    fingerprint: str
    usage: Usage
    reused: bool = False
    """Taken from the baseline, whose fingerprint matched."""
    passes: Tally | None = None
    """Under --trials."""
    evidence: Evidence | None = None
    """In a baseline."""
    usage_before: Usage | None = None
    """In a baseline, the usage of `trace` if that is older than `usage`."""
    reason: str = ""
    """Why a regression in it was accepted."""

    @property
    def stand_ins(self) -> dict[str, str]:
        """By expected skill, the one that loaded `instead` of it, as the case allows."""
        loaded = self.outcome.loaded
        steps = [step for step in self.case.steps if step.expect.instead and step.group not in loaded]
        return {step.group: name for step in steps for name in step.expect.instead if name in loaded}

    @property
    def missing(self) -> list[str]:
        """The expected skills that did not load, and that none stood in for."""
        found = {*self.outcome.loaded, *self.stand_ins}
        return [name for name in self.case.expected if name not in found]

    @property
    def victim(self) -> str:
        """The skill that should have had the query, or "" if none should."""
        return next(iter(self.missing or self.case.expected), "")

    @property
    def thief(self) -> str:
        """The skill that should not have had it, if any."""
        return next(iter(self.outcome.misused), "")


def typical(results: Sequence[Result]) -> Result:
    """The trial that best agrees with the majority on each score. A tie counts as a pass."""

    def good(result: Result) -> list[bool]:
        return [result.outcome.good(name) is not False for name in SCORES]

    majority = [2 * sum(column) >= len(results) for column in zip(*map(good, results), strict=True)]
    return max(results, key=lambda result: sum(a == b for a, b in zip(good(result), majority, strict=True)))


@dataclass
class Snapshot:
    """A library and how it did. A baseline is one, and so is the heart of a run."""

    identity: Identity
    library: Library
    results: dict[str, Result]
    date: str
    served_model: str = ""
    price: Price | None = None
    anchors: Mapping[str, Library] = field(default_factory=dict)
    """The libraries that the results' evidence names."""
    code: str = ""
    """A hash of the router's code."""

    def counterpart(self, result: Result) -> Result | None:
        """This snapshot's result of the very same case, if it has one that was measured."""
        own = self.results.get(result.case.id)
        return own if own and own.case.hash == result.case.hash and not own.outcome.error else None


class Job(NamedTuple):
    """One trial to make."""

    library: Library
    case: Case
    number: int = 0
    fresh: bool = False
    """It is evidence for the gate, so no earlier run's cache may answer it."""
    first_pick: bool = False
    """Nothing later matters, even where the settings ask for `full` trials."""


class Sampler(Protocol):
    """The gate's only way to the world."""

    @property
    def width(self) -> int:
        """How many trials it makes at a time."""

    async def run(self, stage: str, jobs: Sequence[Job]) -> list[Result]:
        """A result for each job, in their order. `stage` is what a progress bar calls them."""
