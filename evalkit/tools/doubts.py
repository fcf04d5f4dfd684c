"""Find the cases whose label looks wrong, and draft the overlay entries that would put them right."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import yaml
from msgspec import to_builtins

from evalkit._util.errors import place
from evalkit._util.text import count, one_line
from evalkit.core.case import ANY_SKILL, Case, Expect
from evalkit.core.outcome import Tally
from evalkit.core.results import Result
from evalkit.core.skill import Library
from evalkit.project.suites.overlay import RELABELLED
from evalkit.retrieval.bm25 import Scores
from evalkit.retrieval.rankers import Ranker
from evalkit.retrieval.terms import normalised
from evalkit.retrieval.texts import excerpt
from evalkit.tools.index import latest_run
from evalkit.tools.lint.collisions import near_duplicates
from evalkit.tools.lint.wording import terms
from evalkit.workflows.opening import Project

# Chosen on seeds 0 to 5 of `benchmarks/reading.py doubtful`.
_DESCRIPTION_WEIGHT = 0.3
_LEAST_MARGIN = 0.2
"""By how much a query must fit another skill better than its own, for that alone to raise a doubt."""
_TWINS = 0.75
"""The share of their words that near twins have in common."""
_TWIN_WEIGHT, _LOST_WEIGHT, _INFERRED_WEIGHT = 0.3, 0.3, 0.3


@dataclass
class Doubt:
    case: Case
    score: float = 0.0
    """Higher is likelier. It orders the list, and is no probability."""
    reasons: list[str] = field(default_factory=list)
    proposal: Expect | None = None

    def add(self, weight: float, reason: str, proposal: Expect) -> None:
        self.score += weight
        self.reasons.append(reason)
        self.proposal = self.proposal or proposal


def doubts(project: Project) -> list[Doubt]:
    """Likeliest first."""
    library = project.library.offered
    cases = [case for case in project.cases if case.expect.routes and not (case.turns or case.repeat or case.xfail)]
    if not library:
        return []
    words = [terms(normalised(excerpt(case.query or ""))) for case in cases]
    fits = list(_fits(cases, words, library))
    found = [Doubt(case) for case in cases]
    for doubted, witness in list(_contradicted(cases, words, fits)):
        twin = cases[witness]
        reason = f"its near twin {place(twin.file, twin.line)} says otherwise: {one_line(twin.query or '', 70)}"
        label = Expect(skills=twin.expect.skills, allow=twin.expect.allow, forbid=twin.expect.forbid)
        found[doubted].add(_TWIN_WEIGHT, reason, label)
        fits[witness] = _Fit()  # its twin is what made it look like another skill's
    measured = _measured(project)
    for doubt, fit in zip(found, fits, strict=True):
        _weigh(doubt, fit, measured.get(doubt.case.hash))
    unreviewed = (doubt for doubt in found if doubt.reasons and RELABELLED not in doubt.case.tags)
    return sorted(unreviewed, key=lambda doubt: -doubt.score)


@dataclass
class _Fit:
    """How a query's words fit the skills."""

    rival: str = ""
    """The skill that they fit best, of those that the label does not accept."""
    margin: float = 0.0
    """By how much more than they fit the expected one."""
    taken_by: str = ""
    """The skill that the lexical router loads, if the label does not accept it."""


def _fits(cases: Sequence[Case], words: Sequence[set[str]], library: Library) -> Iterator[_Fit]:
    index = {name: at for at, name in enumerate(library.names)}
    owners = [index.get(case.group) if len(case.expected) == 1 else None for case in cases]
    centroids, ranker = _Centroids(words, owners, len(library)), Ranker()
    for at, (case, own) in enumerate(zip(cases, owners, strict=True)):
        if own is None or not words[at]:
            yield _Fit()
            continue
        scored = ranker.by_words(library, case.query or "")
        accepted = [index[name] for name in (case.group, *case.expect.instead, *case.expect.allow) if name in index]
        scores = centroids.likeness(at) + _DESCRIPTION_WEIGHT * scored.scores / max(scored.scores.max(), 2 * scored.bar)
        best = scores[accepted].max()
        scores[[*accepted, *(index[name] for name in case.expect.forbid if name in index)]] = -np.inf
        rival, top = int(scores.argmax()), int(scored.scores.argmax())
        is_taken = scored.scores[top] >= scored.bar and np.isfinite(scores[top])
        yield _Fit(library.names[rival], max(float(scores[rival] - best), -1), library.names[top] if is_taken else "")


class _Centroids:
    """For each skill, the sum of its cases' queries as TF-IDF vectors."""

    def __init__(self, words: Sequence[set[str]], owners: Sequence[int | None], skills: int) -> None:
        seen_in = Counter(word for each in words for word in each)
        self._owners, self._skills = owners, skills
        self._vectors = [
            _unit({word: math.log(1 + len(words) / seen_in[word]) for word in sorted(each)}) for each in words
        ]
        sums: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for vector, owner in zip(self._vectors, owners, strict=True):
            for word, weight in vector.items() if owner is not None else ():
                sums[word][owner or 0] += weight
        self._postings = {word: (np.array([*by]), np.array([*by.values()])) for word, by in sums.items()}
        self._squares = np.zeros(skills)
        for places, weights in self._postings.values():
            self._squares[places] += weights**2

    def likeness(self, case: int) -> Scores:
        """The cosine of a case's query with each skill's cases, its own left out."""
        products, squares, own = np.zeros(self._skills), self._squares.copy(), self._owners[case]
        for word, weight in self._vectors[case].items():
            places, weights = self._postings[word]
            products[places] += weight * weights
        squares[own] += 1 - 2 * products[own]
        products[own] -= 1
        return np.asarray(products / np.sqrt(np.maximum(squares, 1)))


def _unit(vector: dict[str, float]) -> dict[str, float]:
    length = math.hypot(*vector.values())
    return {word: weight / length for word, weight in vector.items()}


def _contradicted(cases: Sequence[Case], words: Sequence[set[str]], fits: Sequence[_Fit]) -> Iterator[tuple[int, int]]:
    """Of two near twins that cannot both be right, the one whose label has less behind it, and then the other."""
    for first, second, _ in near_duplicates(words, _TWINS):
        one, other = cases[first], cases[second]
        if one.inputs[1:] == other.inputs[1:] and (_rules_out(one, other) or _rules_out(other, one)):
            weaker, stronger = sorted((first, second), key=lambda at: (not cases[at].inferred, -fits[at].margin))
            yield weaker, stronger


def _rules_out(case: Case, other: Case) -> bool:
    """Whether no first pick that passes `other` would pass `case`."""
    expect, needed = case.expect, {*other.expected, *other.expect.instead}
    if expect.skills is None:
        return bool(needed) and needed <= set(expect.forbid)
    return bool(needed) and needed.isdisjoint([*expect.skills, *expect.instead, *expect.allow])


def _measured(project: Project) -> dict[str, Result]:
    """A model's results by the case's hash: the baseline's, and failing those the latest run's."""
    snapshots = [each for each in (latest_run(project), project.baseline) if each and not each.identity.proxy]
    return {r.case.hash: r for snapshot in snapshots for r in snapshot.results.values() if not r.outcome.error}


def _weigh(doubt: Doubt, fit: _Fit, result: Result | None) -> None:
    case, taken_by, how = doubt.case, fit.taken_by, "under the lexical router"
    if result:
        tally = result.evidence.counts.tally("path") if result.evidence else result.passes
        tally = tally or Tally().after(bool(result.outcome.path))
        taken_by = result.thief if result.outcome.cause == "stolen" and not tally.passed else ""
        how = (
            "in the model's one trial"
            if tally.trials == 1
            else f"and the model failed all {count(tally.trials, 'trial')}"
        )
    if taken_by in case.expect.forbid:
        taken_by = ""
    if taken_by and case.inferred:
        doubt.add(_INFERRED_WEIGHT, f"its label is inferred, and it is lost to {taken_by} {how}", _expecting(taken_by))
    elif taken_by and result and taken_by == fit.rival and fit.margin > 0:
        doubt.add(_LOST_WEIGHT, f"it is lost to {taken_by} {how}", _expecting(taken_by))
    # A model that passes the case has borne its label out, whatever the words suggest.
    if fit.margin >= _LEAST_MARGIN and not (result and result.outcome.path):
        doubt.add(0, f"its words fit the description and cases of {fit.rival} better", _expecting(fit.rival))
    doubt.score += fit.margin


def _expecting(skill: str) -> Expect:
    return Expect(skills=[skill], allow=[ANY_SKILL])


def overlay_draft(found: Sequence[Doubt]) -> str:
    """Entries for the overlay, each under a comment that says what to review."""
    lines = ["cases:"]
    for doubt in found:
        entry = [{"id": doubt.case.id, "expect": to_builtins(doubt.proposal)}]
        written = yaml.safe_dump(entry, allow_unicode=True, sort_keys=False, default_flow_style=None, width=200)
        lines += [f"  # {one_line(doubt.case.query or '', 100)}", *(f"  {line}" for line in written.splitlines())]
    return "\n".join(lines) + "\n" if found else ""
