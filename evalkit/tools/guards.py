"""A first suite from a model: it writes queries, and those that route as meant in every trial become guards."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import structs

from evalkit._util.text import count
from evalkit.config.settings import ModelSettings
from evalkit.core.case import Case, Expect, WrittenCase, uncovered
from evalkit.core.results import Job, Result
from evalkit.core.usage import Usage, cost
from evalkit.models.prices import find_price
from evalkit.replay.plan import Plan
from evalkit.replay.runner import Runner
from evalkit.tools.queries import NEAR_MISS, NO_SKILL, CaseWriter
from evalkit.workflows.opening import Project
from evalkit.workflows.planning import forecast
from evalkit.workflows.writing import TOKENS_A_QUERY, Writer

_REQUESTS, _NEAR_MISSES, _NO_SKILL = 5, 2, 5
_TRIALS = 3
"""The first lists the skills by name, as hosts do, and the others shuffle them."""
_SKILLS_AT_A_TIME = 20
"""So that a budget which runs out leaves finished skills, and not a first trial of all."""
_TOKENS_A_REQUEST = 400


class Miss(NamedTuple):
    """A query that did not route as meant."""

    case: WrittenCase
    what: str


@dataclass
class FirstSuite:
    guards: list[WrittenCase] = field(default_factory=list)
    misses: list[Miss] = field(default_factory=list)
    echoes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """A query with an error in any trial is neither a guard nor a miss."""


def unguarded(project: Project) -> list[str]:
    """The skills to write for. Another skill's near misses do not make a suite for one."""
    gating = [case for case in project.cases if not case.unreviewed and NEAR_MISS not in case.tags]
    return uncovered(project.library.offered.names, gating)


def estimate(project: Project, by: ModelSettings, names: Sequence[str]) -> dict[str, Any]:
    """The `forecast` of the trials, with the writing of the queries added."""
    for_no_skill = int(_lacks_no_skill_cases(project))
    requests = 2 * len(names) + for_no_skill
    queries = len(names) * (_REQUESTS + _NEAR_MISSES) + for_no_skill * _NO_SKILL
    trial = Case(query="x" * 4 * TOKENS_A_QUERY, expect=Expect(skills=[]))
    plan = forecast(project, Plan(to_run=[trial] * queries * _TRIALS))
    writing = Usage(input=requests * _TOKENS_A_REQUEST, output=queries * TOKENS_A_QUERY)
    costs = [cost(writing, find_price(by, None)), plan["cost_usd"] if project.router.paid else 0]
    return {
        "model_calls": plan["model_calls"] + requests,
        "input_tokens": plan["input_tokens"] + writing.input,
        "output_tokens": plan["output_tokens"] + writing.output,
        "cost_usd": None if None in costs else sum(filter(None, costs)),
    }


async def first_suite(project: Project, runner: Runner, by: ModelSettings, names: Sequence[str]) -> FirstSuite:
    offered, suite = project.library.offered, FirstSuite()
    writer = CaseWriter(Writer(runner, by, project.cases), offered)
    for start in range(0, len(names), _SKILLS_AT_A_TIME):
        skills = [offered[name] for name in names[start : start + _SKILLS_AT_A_TIME]]
        asking = [writer.requests(skill, _REQUESTS) for skill in skills]
        asking += [writer.near_misses(skill, _NEAR_MISSES) for skill in skills]
        if not start and _lacks_no_skill_cases(project):
            asking.append(writer.no_skill(_NO_SKILL))
        runner.watch.stage("Writing queries", len(asking))
        cases = writer.unseen(case for reply in await asyncio.gather(*asking) for case in reply)
        settled = await _try(project, runner, cases, suite)
        if not settled and (writer.errors or suite.errors):
            break
    suite.echoes, suite.errors = writer.echoes, [*writer.errors, *suite.errors]
    return suite


def _lacks_no_skill_cases(project: Project) -> bool:
    return not any(NO_SKILL in case.tags or (case.query and case.expect.skills == []) for case in project.cases)


async def _try(project: Project, runner: Runner, cases: list[WrittenCase], suite: FirstSuite) -> int:
    """Add each case to the suite's guards or misses, and return how many could be measured."""
    trials = _TRIALS if project.router.noisy else 1
    ready = [Case(**structs.asdict(case)) for case in cases]
    jobs = [Job(project.library, case, number) for case in ready for number in range(trials)]
    results, settled = await runner.run("Trying the queries", jobs), 0
    for place, case in enumerate(cases):
        own = results[place * trials : (place + 1) * trials]
        if error := next((result.outcome.error for result in own if result.outcome.error), ""):
            suite.errors.append(error)
            continue
        settled += 1
        if failed := [result for result in own if not result.outcome.held]:
            suite.misses.append(Miss(case, _what_happened(failed, trials)))
        else:
            suite.guards.append(case)
    return settled


def _what_happened(failed: list[Result], trials: int) -> str:
    loads = Counter(" and ".join(result.outcome.loaded) or "no skill" for result in failed)
    instead = " and ".join(f"{name} in {times}" for name, times in loads.most_common())
    return f"loaded {instead} of {count(trials, 'trial')}"
