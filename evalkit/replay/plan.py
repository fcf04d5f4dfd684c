"""Decide which cases must be measured again, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from msgspec.structs import replace

from evalkit.core.case import Case
from evalkit.core.results import Result, Snapshot
from evalkit.core.router import RouterSpec, changed_skills, model_view
from evalkit.core.skill import Library
from evalkit.replay.fingerprint import Fingerprints

HOST_SAMPLE = 20

_NEIGHBOURS = 3


@dataclass
class Plan:
    reused: dict[str, Result] = field(default_factory=dict)
    to_run: list[Case] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)
    """Cases that needed a run, but are not in a host's sample."""

    def sampled_from(self, cases: Sequence[Case]) -> Plan:
        """The plan for a host, which runs the first case of each skill, then the second of each, and so on."""
        groups: dict[str, list[str]] = {}
        for case in cases:
            groups.setdefault(case.group, []).append(case.id)
        sample = set(islice(filter(None, chain.from_iterable(zip_longest(*groups.values()))), HOST_SAMPLE))
        return Plan(
            reused=self.reused,
            to_run=[case for case in self.to_run if case.id in sample],
            reasons={key: reason for key, reason in self.reasons.items() if key in sample},
            passed_over=[case.id for case in self.to_run if case.id not in sample],
        )


def make_plan(
    router: RouterSpec, library: Library, cases: Sequence[Case], before: Snapshot | None, always: str = ""
) -> Plan:
    """`always` is a reason to reuse nothing."""
    if not router.reusable:
        always = "this router always reruns"
    if always or before is None:
        return Plan(to_run=list(cases), reasons={case.id: always or "no baseline" for case in cases})
    plan, fingerprints = Plan(), Fingerprints(router)
    listing_changed = fingerprints.catalogue(before.library) != fingerprints.catalogue(library)
    changed = set(changed_skills(before.library, library, router.view))
    for case in cases:
        old = before.results.get(case.id)
        if old and fingerprints.holds(old, library, case):
            fingerprint = fingerprints.of(library, case, old.trace)
            plan.reused[case.id] = replace(old, case=case, reused=True, fingerprint=max(old.fingerprint, fingerprint))
        else:
            plan.to_run.append(case)
            plan.reasons[case.id] = _why(old, listing_changed, changed)
    return plan


def _why(old: Result | None, listing_changed: bool, changed: set[str]) -> str:
    if old is None:
        return "the case is new or changed"
    if listing_changed:
        return "the catalogue changed"
    if edited := changed.intersection(old.trace.reached):
        return f"the body of {min(edited)} changed"
    if not old.fingerprint:
        return "it has yet to be judged at this effort"
    return "its record comes from other skills, settings or another endpoint"


def quick_cases(router: RouterSpec, library: Library, cases: Sequence[Case], before: Snapshot) -> list[Case]:
    """The cases of changed skills and their nearest neighbours, no-skill cases, and cases that changed."""
    from evalkit.retrieval.rankers import neighbours

    changed = changed_skills(before.library, library, lambda skill: (router.view(skill), model_view(skill)))
    near = set(changed)
    for key in changed:
        near.update(neighbours(library, library.get(key) or before.library.by_key[key])[:_NEIGHBOURS])

    def is_near(case: Case) -> bool:
        return any(step.expect.skills == [] or not near.isdisjoint(step.expect.names) for step in case.steps)

    return [case for case in cases if is_near(case) or case.id not in before.results]
