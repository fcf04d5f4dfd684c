"""Decide which cases must be measured again, and why."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import Any

from msgspec.structs import replace

from evalkit.core.case import Case
from evalkit.core.catalogue import estimate_tokens, listing
from evalkit.core.messages import Usage
from evalkit.core.results import Result, Snapshot
from evalkit.core.skill import Library, Skill
from evalkit.models.prices import cost, find_price
from evalkit.project.load import Project
from evalkit.project.skills.resources import borrowing_resources
from evalkit.replay.fingerprint import Fingerprints, catalogue_hash
from evalkit.routers import traits_of

HOST_SAMPLE = 20

_NEIGHBOURS = 3
_PROMPT_OVERHEAD = 120


@dataclass
class Plan:
    reused: dict[str, Result] = field(default_factory=dict)
    to_run: list[Case] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)
    """Cases that needed a run, but are not in a host's sample."""


def make_plan(project: Project, cases: list[Case], before: Snapshot | None, always: str = "") -> Plan:
    """`always` is a reason to reuse nothing."""
    traits = traits_of(project.settings)
    if traits.proxy or traits.own:
        always = "this router always reruns"
    plan, fingerprints = Plan(), Fingerprints(project.settings, project.home)
    for case in cases:
        old = before.results.get(case.id) if before else None
        if old and not always and old.fingerprint == fingerprints.of(project.library, case, old.trace):
            plan.reused[case.id] = replace(old, case=case, reused=True)
            continue
        plan.to_run.append(case)
        plan.reasons[case.id] = always or (
            _why(case, old, before.library, project.library) if before else "no baseline"
        )
    if traits.hosted and not project.settings.all_cases:
        sample = _sample(project.cases if len(cases) > HOST_SAMPLE else cases)
        plan.passed_over = [case.id for case in plan.to_run if case.id not in sample]
        plan.to_run = [case for case in plan.to_run if case.id in sample]
        plan.reasons = {case.id: plan.reasons[case.id] for case in plan.to_run}
    return plan


def _sample(cases: list[Case]) -> set[str]:
    """The first case of each skill, and of no skill, then the second of each, and so on."""
    groups: dict[str, list[str]] = {}
    for case in cases:
        groups.setdefault(next(iter(case.expected), ""), []).append(case.id)
    return set(islice(filter(None, chain.from_iterable(zip_longest(*groups.values()))), HOST_SAMPLE))


def _why(case: Case, old: Result | None, was: Library, now: Library) -> str:
    if old is None:
        return "the case is new"
    if old.case.hash != case.hash:
        return "the case changed"
    if catalogue_hash(was) != catalogue_hash(now):
        return "the catalogue changed"
    for name in old.trace.reached:
        if name in was and name in now and was[name].loaded_hash != now[name].loaded_hash:
            return f"the body of {name} changed"
    return "its record comes from other skills or settings"


def changed_skills(was: Library, now: Library) -> list[str]:
    sides = borrowing_resources(was, now), now
    old, new = ({(skill.name, skill.hash, skill.loaded_hash) for skill in library} for library in sides)
    return sorted({name for name, *_ in old ^ new})


def neighbours(library: Library, skill: Skill) -> list[str]:
    """The other skills that sound most like it, nearest first."""
    from evalkit.routers.lexical import rank

    return [name for name, _ in rank(library, f"{skill.name} {skill.description}") if name != skill.name]


def quick_cases(cases: list[Case], before: Snapshot, now: Library) -> list[Case]:
    """The cases of changed skills and their nearest neighbours, no-skill cases, and cases that changed."""
    near = set(changed := changed_skills(before.library, now))
    for name in changed:
        near.update(neighbours(now, now.get(name) or before.library[name])[:_NEIGHBOURS])
    known = {(result.case.id, result.case.hash) for result in before.results.values()}
    return [
        case
        for case in cases
        if case.expect.skills == [] or not near.isdisjoint(case.expect.names) or (case.id, case.hash) not in known
    ]


def forecast(project: Project, plan: Plan) -> dict[str, Any]:
    """What the first pass would cost with nothing cached. Confirmation and blame come on top."""
    usage, calls = Usage(), 0
    prompt = estimate_tokens(listing(project.library)) + _PROMPT_OVERHEAD
    traits = traits_of(project.settings)
    paid = traits.uses_model or traits.hosted
    for case in plan.to_run if paid else ():
        old = project.baseline.results.get(case.id) if project.baseline else None
        turns = 1 if case.routing_only and not project.settings.full else len(case.expected) + 1
        turns = (len(old.trace.of("reply")) if old else 0) or turns
        bodies = sum(estimate_tokens(s.body) for s in map(project.library.get, case.expected) if s and turns > 1)
        output = (old.usage.output if old else 0) or (20 if turns == 1 else 300)
        for _ in range(project.settings.trials):
            usage += Usage(input=turns * (prompt + estimate_tokens(case.message)) + bodies, output=output)
            calls += turns
    return {
        "format": 1,
        "profile": project.profile,
        "to_run": len(plan.to_run),
        "reused": len(plan.reused),
        "reasons": dict(Counter(plan.reasons.values()).most_common()),
        "model_calls": calls,
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cost_usd": cost(usage, find_price(project.settings, None) if paid else None),
        "cases": [{"id": key, "reason": reason} for key, reason in plan.reasons.items()],
    }
