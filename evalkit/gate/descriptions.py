"""Under a proxy: descriptions that no longer fit their cases, or that now fit another skill's.

A model would suffer from both, but a proxy hides them, as the skill's name alone still wins the case.
`benchmarks/proxy_gate.py` measures the limits here.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from evalkit._util.digest import digest
from evalkit.core.case import Case
from evalkit.core.catalogue import entry
from evalkit.core.notes import SpoiledDescription
from evalkit.core.router import changed_skills
from evalkit.core.skill import Library
from evalkit.retrieval.bm25 import Weights, WordIndex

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
    old_index, new_index = (WordIndex(library, False, _VOCABULARY_ALONE) for library in (was, now))
    old_column, new_column = ({key: place for place, key in enumerate(each.by_key)} for each in (was, now))
    old_columns, new_columns = ([column[key] for key in edited] for column in (old_column, new_column))
    for owner, steps in _steps_by_skill(all_cases, now).items():
        queries = [step.message for step in steps]
        # A row for each query, and a column for each skill.
        old_match, match = (np.array(list(map(index.scores, queries))) for index in (old_index, new_index))
        own = match[:, [new_column[owner]]]
        own_before = old_match[:, old_column[owner]].sum() if owner in edited else 0
        limits = np.array([_FADED if step.covers else _FADED_STARTER for step in steps])
        if own_before >= _LEAST_MATCH and own.sum() < limits @ old_match[:, old_column[owner]]:
            listing = digest(entry(now.by_key[owner]))
            yield SpoiledDescription(
                skill=owner, listing=listing, cases=len(queries), share=float(own.sum() / own_before)
            )
        if len(queries) < _FEWEST_CROWDED or own.sum() < _LEAST_MATCH:
            continue
        old_share = np.minimum(old_match[:, old_columns], own).sum(axis=0) / own.sum()
        share = np.minimum(match[:, new_columns], own).sum(axis=0) / own.sum()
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


def _steps_by_skill(cases: Iterable[Case], library: Library) -> dict[str, list[Case]]:
    steps: dict[str, list[Case]] = {}
    for step in (step for case in cases for step in case.steps):
        for key in step.expected:
            if key in library.by_key:
                steps.setdefault(key, []).append(step)
    return steps
