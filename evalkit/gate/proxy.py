"""The gate under a proxy router, whose single flips mean little.

A large net loss for a skill fails. So does a description that no longer fits its cases, or that now fits another
skill's: a model would suffer from both, but a proxy hides them, as the skill's name alone still wins the case.
`benchmarks/proxy_gate.py` measures these limits.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from shlex import quote

import numpy as np

from evalkit._util.text import count
from evalkit.core.case import Case
from evalkit.core.catalogue import entry
from evalkit.core.results import Findings, Notice, Result, Snapshot
from evalkit.gate.broad import Pair
from evalkit.gate.evidence import Suspect, thief
from evalkit.retrieval.bm25 import Weights, WordIndex
from evalkit.scoring.tables import victim

_FEWEST = 2
_SHARE = 0.5
"""Of the cases that the skill had."""
_FEWEST_TAKEN = 5
_SHARE_TAKEN = 0.05
"""Of all the passing cases of other skills, and of none."""

_FADED = 0.35
"""What is left of a description's match with its own cases."""
_CROWDED, _CROWDED_RISE = 0.7, 0.15
"""Its match with another skill's cases, and the least rise in that, as shares of that skill's own match."""
_FEWEST_CROWDED = 3
_LEAST_MATCH = 3.0
"""Summed over a skill's cases. Below about two words' worth, a share of it means nothing."""


def weigh_flips(suspects: Sequence[Suspect], pairs: Sequence[Pair], findings: Findings) -> None:
    had: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    taken: Counter[str] = Counter()
    far_behind: set[str] = set()
    for earlier, later in pairs:
        was, now = earlier.outcome.status == "passed", later.outcome.status == "passed"
        for name in later.case.expected:
            had[name] += was
            lost[name] += was - now
            if was and not now and name not in _front_runners(later):
                far_behind.add(name)
        if was != now:
            taken[thief(later if was else earlier)] += was - now
    passed = sum(earlier.outcome.status == "passed" for earlier, _ in pairs)
    # A skill that had one case can lose no more, so that loss counts if it was not close.
    losers = {name for name in far_behind if lost[name] == had[name]}
    losers |= {name for name in had if lost[name] >= max(_FEWEST, _SHARE * had[name])}
    takers = {name for name in taken if name and taken[name] >= max(_FEWEST_TAKEN, _SHARE_TAKEN * (passed - had[name]))}
    for suspect in suspects:
        large = victim(suspect.first) in losers or thief(suspect.first) in takers
        (findings.regressions if large else findings.advice).append(
            suspect.regression(suspect.scores[0], basis="proxy")
        )


def _front_runners(result: Result) -> list[str]:
    return [name for event in result.trace.of("ranking") for name, _ in event.data[:3]]


def weigh_descriptions(before: Snapshot, now: Snapshot, findings: Findings, *, binding: bool = True) -> list[Notice]:
    """A notice for each spoiled description. The advice that is blamed on one becomes regressions."""
    problems: dict[str, str] = {}
    for name, problem in _spoiled(before, now):
        problems.setdefault(name, problem)
    advice, findings.advice = findings.advice, []
    for found in advice:
        spoiled = any(blame.skill in problems for blame in found.blame)
        (findings.regressions if spoiled else findings.advice).append(found)
    return [
        Notice(
            level="fail" if binding else "warning",
            text=f'the description of {name} {problem}, or `evalkit accept --skill {quote(name)} --reason "..."`.',
            skill=name,
        )
        for name, problem in sorted(problems.items())
    ]


def _spoiled(before: Snapshot, now: Snapshot) -> Iterator[tuple[str, str]]:
    old, new = before.library, now.library
    edited = [skill.name for skill in new if skill.name in old and entry(skill) != entry(old[skill.name])]
    if not edited:
        return
    # Vocabulary alone: neither the name, nor how long the description is, nor what it turns away.
    indexes = [WordIndex(library, False, Weights(name=0, length=0, against=0)) for library in (old, new)]
    old_place, new_place = ({name: place for place, name in enumerate(each.names)} for each in (old, new))
    old_places, new_places = (np.array([places[name] for name in edited]) for places in (old_place, new_place))
    for owner, cases in _cases_by_skill(now).items():
        was, match = (np.array([index.scores(case.message) for case in cases]) for index in indexes)
        own = match[:, [new_place[owner]]]
        earlier = was[:, old_place[owner]].sum() if owner in edited else 0
        if earlier >= _LEAST_MATCH and own.sum() < _FADED * earlier:
            yield (
                owner,
                f"keeps {own.sum() / earlier:.0%} of its match with its {count(len(cases), 'case')}. "
                "Say again what it is for",
            )
        if len(cases) >= _FEWEST_CROWDED and own.sum() >= _LEAST_MATCH:
            old_share, share = (
                np.minimum(rivals, own).sum(axis=0) / own.sum() for rivals in (was[:, old_places], match[:, new_places])
            )
            # Close neighbours start with much in common, so the rise is measured against the gap that was left.
            rose = share - old_share >= np.maximum(_CROWDED_RISE, (1 - old_share) / 2)
            for at in np.flatnonzero(rose & (share >= _CROWDED)):
                if edited[at] != owner:
                    yield (
                        edited[at],
                        f"now matches the {count(len(cases), 'case')} of {owner} {share[at]:.0%} as well as that "
                        f"skill's own does, up from {old_share[at]:.0%}. Narrow it",
                    )


def _cases_by_skill(now: Snapshot) -> dict[str, list[Case]]:
    cases: dict[str, list[Case]] = {}
    for result in now.results.values():
        for step in result.case.steps:
            for name in filter(now.library.get, step.expected):
                cases.setdefault(name, []).append(step)
    return cases
