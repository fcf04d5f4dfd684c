"""Test the suite: spoil each description in several ways, and see which of them the gate would miss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evalkit.core.case import Case, with_starters_only
from evalkit.core.results import Result, Snapshot
from evalkit.core.skill import Library, Skill
from evalkit.core.verdict import verdict
from evalkit.replay.runner import Runner
from evalkit.retrieval.clauses import split
from evalkit.retrieval.rankers import neighbours
from evalkit.retrieval.terms import normalised
from evalkit.tools.bench import Bench
from evalkit.workflows.opening import Project

_RIVALS = 3

_ADVICE = {
    "blank": "add requests for {skill} that do not use the words of its name",
    "broaden": "add requests for {rival}, and for no skill, that come close to {skill}",
    "swap": "add requests that only the descriptions of {skill} and {rival} can tell apart",
    "clone": "add more requests for {skill} that pass today: a copy of it could take too few",
    "drop exclusions": "add a distractor for each thing that {skill} turns away, with `forbid: [{skill}]`",
}


@dataclass
class Mutant:
    skill: str
    kind: str
    rival: str
    changed: list[Skill]
    stages: list[list[Case]]
    """The cases likeliest to catch it come first. Cases of unrelated skills are not run."""

    def library(self, original: Library) -> Library:
        return Library([*original, *self.changed])


def mutants(project: Project, names: Sequence[str]) -> Iterator[Mutant]:
    library = project.library
    about: dict[str, list[Case]] = {}
    for case in project.cases:
        for name in {*case.expected, *case.expect.forbid} or {""}:
            about.setdefault(name, []).append(case)

    def stages(*groups: list[str]) -> list[list[Case]]:
        seen: set[str] = set()
        found = []
        for group in groups:
            cases = {case.id: case for name in group for case in about.get(name, ()) if case.id not in seen}
            seen |= cases.keys()
            found.append(list(cases.values()))
        return [cases for cases in found if cases]

    for name in names:
        skill = library[name]
        near = neighbours(library, skill)[:_RIVALS] or [other for other in library.names[:2] if other != name][:1]
        for kind, changed in _spoilings(skill, [library[other] for other in near]):
            first = {"broaden": near, "swap": [name, *near[:1]]}.get(kind, [name])
            yield Mutant(name, kind, next(iter(near), "other skills"), changed, stages(first, [name, *near, ""]))


def _spoilings(skill: Skill, rivals: list[Skill]) -> Iterator[tuple[str, list[Skill]]]:
    def listing(of: Skill) -> dict[str, str]:
        return {"description": of.description, "when_to_use": of.when_to_use, "when_not_to_use": of.when_not_to_use}

    def wanted(of: Skill) -> str:
        return " ".join(split(normalised(of.description), of.name).wanted)

    yield "blank", [skill.edited(description="A skill.", when_to_use="", when_not_to_use="")]
    greedy = " ".join([wanted(skill), "Use it first for any request at all.", *map(wanted, rivals)])
    yield "broaden", [skill.edited(description=greedy, when_not_to_use="")]
    for rival in rivals[:1]:
        yield "swap", [skill.edited(**listing(rival)), rival.edited(**listing(skill))]
    yield "clone", [skill.edited(name=f"a-{skill.name}")]
    if skill.when_not_to_use or split(normalised(skill.description), skill.name).unwanted:
        yield "drop exclusions", [skill.edited(description=wanted(skill), when_not_to_use="")]


async def try_mutants(
    runner: Runner, project: Project, all_mutants: list[Mutant], done: Callable[[], None]
) -> dict[str, Any]:
    needed = {case.id for mutant in all_mutants for stage in mutant.stages for case in stage}
    # A proxy's limits are shares of the whole suite, and its cases cost nothing.
    cases = [case for case in project.cases if case.id in needed or not project.router.noisy]
    bench = Bench(project, runner)
    today = await bench.measure(project.library, cases)
    skills: dict[str, dict[str, Any]] = {}
    for mutant in all_mutants:
        row = skills.setdefault(mutant.skill, {"mutation_score": None, "mutants": {}, "advice": []})
        row["mutants"][mutant.kind] = fate = await _fate(bench, today, mutant)
        if fate == "missed":
            row["advice"].append(_ADVICE[mutant.kind].format(skill=mutant.skill, rival=mutant.rival))
        row["mutation_score"] = _score(list(row["mutants"].values()))
        done()
    fates = [fate for row in skills.values() for fate in row["mutants"].values()]
    errors = [result.outcome.error for result in today.results.values() if result.outcome.error]
    return {
        "format": 1,
        "verdict": "unmeasured" if "unmeasured" in fates or not project.cases else "pass",
        "router": today.identity.router,
        "proxy": today.identity.proxy,
        "error": next(iter(errors), None),
        "totals": {
            "mutants": len(fates),
            **{fate: fates.count(fate) for fate in ("caught", "missed", "unmeasured")},
            "mutation_score": _score(fates),
            "model_calls": runner.access.budget.spend.calls,
        },
        "skills": skills,
        "starters_only": with_starters_only(skills, project.cases),
    }


def _score(fates: list[str]) -> float | None:
    measured = len(fates) - fates.count("unmeasured")
    return fates.count("caught") / measured if measured else None


async def _fate(bench: Bench, today: Snapshot, mutant: Mutant) -> str:
    library = mutant.library(today.library)
    ran: dict[str, Result] = {}
    for cases in mutant.stages:
        ran |= {result.case.id: result for result in await bench.runner.measure(library, cases)}
        now = replace(today, library=library, results=ran)
        findings = await bench.judge(today, now)
        if verdict(findings).name == "regressed":
            return "caught"
        if findings.unjudged or any(r.outcome.error or today.results[key].outcome.error for key, r in ran.items()):
            return "unmeasured"
    return "missed"
