"""Which skills to fix, merge or retire, from one snapshot's results."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from evalkit.core.catalogue import entry, estimate_tokens
from evalkit.core.results import Result, Snapshot
from evalkit.scoring.tables import picks

Fault = Literal["missed", "lost", "took", "task"]
"""A skill's part in a failure: nothing loaded, another skill did, it took the query, or it loaded and did badly."""


class Fix(Struct):
    skill: str
    cases: int
    """The most that mending it could win back. A stolen case counts for both skills, as either can be mended."""
    missed: int
    lost: int
    took: int
    task: int


class Merge(Struct):
    """Two skills that take each other's queries."""

    skills: tuple[str, str]
    lost: tuple[int, int]
    """How many cases each lost to the other."""
    cases: tuple[int, int]
    """How many expect each."""


class Retire(Struct):
    """A skill that is listed in every prompt, and that no case loaded."""

    skill: str
    catalogue_tokens: int
    """An estimate, for one prompt."""
    cases: int
    """How many expect it. With none, the suite says nothing of whether it is needed."""


class Upkeep(Struct):
    fix: list[Fix]
    merge: list[Merge]
    retire: list[Retire]


def upkeep(snapshot: Snapshot, *, noise: Collection[str] = (), partial: bool = False) -> Upkeep:
    """`noise` names the cases whose failure more trials did not bear out."""
    failed = [r for key, r in snapshot.results.items() if r.outcome.status == "failed" and key not in noise]
    return Upkeep(_to_fix(snapshot, failed), _to_merge(snapshot, failed), [] if partial else _to_retire(snapshot))


def faults(result: Result) -> dict[str, Fault]:
    """The skills that have a part in a case's failure."""
    if result.outcome.status != "failed":
        return {}
    takers = [pick.loaded for pick in picks(result) if pick.loaded and not pick.correct]
    found: dict[str, Fault] = dict.fromkeys(takers, "took")
    if result.outcome.path is False:
        found |= dict.fromkeys(result.missing, "lost" if takers else "missed")
    return found or dict.fromkeys(result.outcome.misused or result.outcome.loaded, "task")


def _to_fix(snapshot: Snapshot, failed: list[Result]) -> list[Fix]:
    parts: dict[str, Counter[Fault]] = defaultdict(Counter)
    for result in failed:
        for name, fault in faults(result).items():
            parts[name][fault] += 1
    rows = [
        Fix(name, own.total(), own["missed"], own["lost"], own["took"], own["task"])
        for name, own in parts.items()
        if name in snapshot.library.by_key
    ]
    return sorted(rows, key=lambda row: (-row.cases, row.skill))


def _to_merge(snapshot: Snapshot, failed: list[Result]) -> list[Merge]:
    lost = Counter((pick.expected, pick.loaded) for result in failed for pick in picks(result) if not pick.correct)
    expecting = Counter(name for result in snapshot.results.values() for name in result.case.expected)
    rows = [
        Merge((one, other), (cases, lost[other, one]), (expecting[one], expecting[other]))
        for (one, other), cases in lost.items()
        if one < other and lost[other, one] and {one, other} <= snapshot.library.by_key.keys()
    ]
    return sorted(rows, key=lambda row: (-min(row.lost), -sum(row.lost), row.skills))


def _to_retire(snapshot: Snapshot) -> list[Retire]:
    results = snapshot.results.values()
    if all(result.outcome.path is None for result in results):
        return []
    wanting = Counter(name for result in results for name in result.case.expected)
    in_use = {name for result in results for name in result.outcome.loaded}
    # A ranker's second skill passes without loading, and a case that was not measured might have loaded its own.
    in_use |= {name for result in results if result.outcome.path is not False for name in result.case.expected}
    rows = [
        Retire(skill.key, estimate_tokens(entry(skill)), wanting[skill.key])
        for skill in snapshot.library.offered
        if skill.key not in in_use
    ]
    return sorted(rows, key=lambda row: (not row.cases, -row.catalogue_tokens, row.skill))
