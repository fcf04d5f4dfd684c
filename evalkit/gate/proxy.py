"""The policy under a proxy router. It has no noise, but its single flips say little of what a model would do.

So only a large net loss for a skill fails, or a spoiled description. `benchmarks/proxy_gate.py` measures the limits.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from evalkit.core.findings import Findings, Regression
from evalkit.core.notes import SpoiledDescription
from evalkit.core.outcome import Tally, broken_scores
from evalkit.core.results import Result, Sampler, Snapshot
from evalkit.core.router import View, changed_skills
from evalkit.core.skill import Library
from evalkit.gate.blame import Loss, assign_blame
from evalkit.gate.descriptions import spoiled_descriptions
from evalkit.gate.experiment import Experiments, Witness

_FEWEST_LOST = 2
_SHARE_LOST = 0.5
"""Of the cases that the skill had."""
_SHARE_OF_STARTERS_LOST = 1.0
_FEWEST_TAKEN = 5
_SHARE_TAKEN = 0.05
"""Of all the passing cases of other skills, and of none."""
_CERTAIN = 1 - 1e-6
"""A rate so near 1 that one trial settles any experiment."""

Pair = tuple[Result, Result]
"""The earlier and the later result of one case."""


@dataclass
class ProxyPolicy:
    view: View

    async def judge(self, before: Snapshot, now: Snapshot, sampler: Sampler, *, blame: bool = True) -> Findings:
        pairs = _pairs(before, now)
        flips = _flips(pairs, before, _excusing_outworn_starters(pairs, before.library, now.library, self.view))
        if blame:
            losses = [_loss(found, before, now) for found in flips]
            flips = await assign_blame(
                losses, now.library, self.view, Experiments(sampler, lambda _: 0), before.library
            )
        spoiled = spoiled_descriptions(before.library, now.library, (result.case for result in now.results.values()))
        at_fault = {each.skill for each in spoiled}
        flips = [
            found.edited(advice=False) if any(cause.skill in at_fault for cause in found.blame) else found
            for found in flips
        ]
        new_failures = [
            Regression.shown_by(result, result.outcome.failing[0], "new", advice=True)
            for result in now.results.values()
            if result.outcome.failing and not result.case.xfail and not before.counterpart(result)
        ]
        return Findings(notes=tuple(spoiled)).stating(*flips, *new_failures)

    async def judge_model(self, before: Snapshot, upgraded: Snapshot, sampler: Sampler) -> Findings:
        pairs = _pairs(before, upgraded)
        return Findings().stating(*(f.edited(basis="model", advice=False) for f in _flips(pairs, before, pairs)))


def as_advice(findings: Findings) -> Findings:
    """The same findings, failing nothing."""
    notes = [structs.replace(n, advice=True) if isinstance(n, SpoiledDescription) else n for n in findings.notes]
    return replace(findings, notes=tuple(notes)).stating(*(found.edited(advice=True) for found in findings.regressions))


def _pairs(before: Snapshot, now: Snapshot) -> list[Pair]:
    measured = (result for result in now.results.values() if not result.outcome.error)
    return [(earlier, result) for result in measured if (earlier := before.counterpart(result))]


def _excusing_outworn_starters(pairs: Sequence[Pair], was: Library, now: Library, view: View) -> list[Pair]:
    """The pairs, as if no reworded skill had lost a starter: they repeat the old words, so a fair edit may lose all.

    One that a changed skill takes stays lost, and `spoiled_descriptions` tells a rewording from a lost description.
    """
    changed = set(changed_skills(was, now, view))
    reworded = set(changed_skills(was, now, lambda skill: (skill.description, skill.when_to_use)))
    reworded &= now.offered.by_key.keys()

    def is_outworn(result: Result) -> bool:
        is_lost_starter = result.case.is_starter and not result.outcome.held
        return is_lost_starter and result.victim in reworded and result.thief not in changed

    return [(earlier, earlier if is_outworn(later) else later) for earlier, later in pairs]


def _flips(pairs: Sequence[Pair], before: Snapshot, evidence: Sequence[Pair]) -> list[Regression]:
    """All that flipped. Only a large loss in `evidence` makes a flip more than advice."""
    # Starters are counted apart, so that they cannot thin out the loss of a skill's real cases.
    losers = _large_losers([pair for pair in evidence if not pair[1].case.is_starter], _SHARE_LOST)
    losers |= _large_losers([pair for pair in evidence if pair[1].case.is_starter], _SHARE_OF_STARTERS_LOST)
    takers = _large_takers(evidence, before)
    return [
        Regression.shown_by(later, scores[0], "proxy", advice=later.victim not in losers and later.thief not in takers)
        for earlier, later in pairs
        if (scores := broken_scores(earlier.outcome, later.outcome))
    ]


def _large_losers(pairs: Sequence[Pair], share: float) -> set[str]:
    had, net_loss, far_behind = Counter[str](), Counter[str](), set[str]()
    for earlier, later in pairs:
        for name in later.case.expected:
            had[name] += earlier.outcome.held
            net_loss[name] += earlier.outcome.held - later.outcome.held
            if earlier.outcome.held and not later.outcome.held and name not in later.trace.ranking[:3]:
                far_behind.add(name)
    # A skill that had one case can lose no more, so that loss counts if it was not close.
    lost_all = {name for name in far_behind if net_loss[name] == had[name]}
    return lost_all | {name for name in had if net_loss[name] >= max(_FEWEST_LOST, share * had[name])}


def _large_takers(pairs: Sequence[Pair], before: Snapshot) -> set[str]:
    taken = Counter[str]()
    for earlier, later in pairs:
        if earlier.outcome.held and not later.outcome.held:
            taken[later.thief] += 1
        elif later.outcome.held and not earlier.outcome.held:
            taken[earlier.thief] -= 1
    held = [earlier.case for earlier in before.results.values() if earlier.outcome.held]
    own = Counter(name for case in held for name in case.expected)
    return {n for n in taken if n and taken[n] >= max(_FEWEST_TAKEN, _SHARE_TAKEN * (len(held) - own[n]))}


def _loss(found: Regression, before: Snapshot, now: Snapshot) -> Loss:
    witness = Witness(now.results[found.case].case, found.score, old_rate=_CERTAIN, new_rate=1 - _CERTAIN)
    return Loss([found], [witness], before.library, reached=set(), old=Tally(1, 1))
