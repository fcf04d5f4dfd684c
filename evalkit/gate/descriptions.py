"""Under a proxy: descriptions that no longer fit their cases, or that now fit another skill's.

A model would suffer from both, but a proxy hides them, as the skill's name alone still wins the case.
`benchmarks/proxy_gate.py` measures the limits here.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from evalkit._util.digest import digest
from evalkit.core.case import Case
from evalkit.core.catalogue import entry
from evalkit.core.notes import SpoiledDescription
from evalkit.core.router import changed_skills
from evalkit.core.skill import Library
from evalkit.retrieval.bm25 import Scores, Weights, WordIndex

_FADED = 0.35
"""What is left of a description's match with its own cases."""
_FADED_STARTER = 0.1
"""The same for a starter, which is made of the old description's words, so that any rewording matches it far less."""
_CROWDED, _CROWDED_RISE = 0.7, 0.15
"""Its match with another skill's cases, and the least rise in that, as shares of that skill's own match."""
_FEWEST_CROWDED = 3
_LEAST_MATCH = 3.0
"""Summed over a skill's cases. Below about two words' worth, a share of it means nothing."""
_VOCABULARY_ALONE = Weights(name=0, length=0, against=0)
"""Neither the name, nor how long the description is, nor what it turns away."""


class _Matcher:
    """How well the words of one version of a library match queries."""

    def __init__(self, library: Library) -> None:
        self.library, self.index = library, WordIndex(library, False, _VOCABULARY_ALONE)
        self.column = {key: place for place, key in enumerate(library.by_key)}

    def match(self, key: str, queries: list[str]) -> float:
        return float(sum(self.index.scores(query)[self.column[key]] for query in queries))

    def matches(self, queries: list[str]) -> Scores:
        """A row for each query, and a column for each skill."""
        return np.array(list(map(self.index.scores, queries)))

    @cached_property
    def of_descriptions(self) -> _Matcher:
        return _Matcher(Library(skill.edited(when_to_use="", meta={}) for skill in self.library))


def spoiled_descriptions(was: Library, now: Library, cases: Iterable[Case]) -> list[SpoiledDescription]:
    """At most one for each skill."""
    first: dict[str, SpoiledDescription] = {}
    for found in _spoiled(was.offered, now.offered, cases):
        first.setdefault(found.skill, found)
    return [first[skill] for skill in sorted(first)]


def _spoiled(was: Library, now: Library, all_cases: Iterable[Case]) -> Iterator[SpoiledDescription]:
    edited = [key for key in changed_skills(was, now, entry) if key in was.by_key and key in now.by_key]
    if not edited:
        return
    old, new = _Matcher(was), _Matcher(now)
    old_columns, new_columns = ([side.column[key] for key in edited] for side in (old, new))
    for owner, steps in _steps_by_skill(all_cases, now).items():
        if owner in edited:
            yield from _faded(old, new, owner, steps)
        queries = [step.message for step in steps]
        if len(queries) < _FEWEST_CROWDED:
            continue
        match = new.matches(queries)
        own = match[:, [new.column[owner]]]
        if own.sum() < _LEAST_MATCH:
            continue
        share = np.minimum(match[:, new_columns], own).sum(axis=0) / own.sum()
        if share.max() < _CROWDED:
            continue
        old_share = np.minimum(old.matches(queries)[:, old_columns], own).sum(axis=0) / own.sum()
        # Close neighbours start with much in common, so the rise is measured against the gap that was left.
        rose = share - old_share >= np.maximum(_CROWDED_RISE, (1 - old_share) / 2)
        for at in np.flatnonzero(rose & (share >= _CROWDED)):
            if edited[at] != owner:
                yield SpoiledDescription(
                    skill=edited[at],
                    listing=digest(entry(now.by_key[edited[at]])),
                    cases=len(queries),
                    share=float(share[at]),
                    crowded=owner,
                    earlier_share=float(old_share[at]),
                )


def _faded(old: _Matcher, new: _Matcher, key: str, steps: list[Case]) -> Iterator[SpoiledDescription]:
    """Real cases and starters are judged apart, so that neither can hide a loss on the other."""
    was, now = old.library.by_key[key], new.library.by_key[key]
    listing = digest(entry(now))
    real = [step.message for step in steps if not step.is_starter]
    if (before := old.match(key, real)) >= _LEAST_MATCH and (share := new.match(key, real) / before) < _FADED:
        yield SpoiledDescription(skill=key, listing=listing, cases=len(real), share=share)
    if starters := [step.message for step in steps if step.is_starter]:
        if entry(was.edited(description=now.description)) == entry(now):
            # Only the description was edited. The keywords and `when_to_use` that remain would hide its loss.
            old, new = old.of_descriptions, new.of_descriptions
        if (before := old.match(key, starters)) and (share := new.match(key, starters) / before) < _FADED_STARTER:
            yield SpoiledDescription(skill=key, listing=listing, cases=len(starters), share=share)


def _steps_by_skill(cases: Iterable[Case], library: Library) -> dict[str, list[Case]]:
    steps: dict[str, list[Case]] = {}
    for step in (step for case in cases for step in case.steps):
        for key in step.expected:
            if key in library.by_key:
                steps.setdefault(key, []).append(step)
    return steps
