"""Check a project's set-up, part by part."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from msgspec import structs

from evalkit._util.errors import EvalkitError
from evalkit._util.git import git
from evalkit._util.text import count, dollars, listed
from evalkit._util.waiting import wait_for
from evalkit.agent.writer import write
from evalkit.config.services import model_at_hand
from evalkit.config.settings import Floors
from evalkit.core.case import uncovered
from evalkit.models.endpoint import endpoint_of
from evalkit.report.notices import notices_of
from evalkit.store.baseline import baseline_file
from evalkit.workflows import audit
from evalkit.workflows.evaluate import evaluate
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options
from evalkit.workflows.planning import dry_run, plan_for
from evalkit.workflows.sampling import running


class Finding(NamedTuple):
    part: str
    state: Literal["ok", "warning", "problem"]
    text: str


def examine(path: str, profile: str | None, overrides: Mapping[str, Any]) -> Iterator[Finding]:
    try:
        project = open_project(path, profile, overrides)
    except EvalkitError as error:
        yield Finding("project", "problem", str(error))
        return
    for part, check in (("project", _project), ("router", _router), ("writer", _writer), ("baseline", _baseline)):
        try:
            yield from check(project)
        except EvalkitError as error:
            yield Finding(part, "problem", str(error))


def _project(project: Project) -> Iterator[Finding]:
    found = f"{count(len(project.library), 'skill')} and {count(len(project.cases), 'case')}"
    yield (
        Finding("project", "ok", found)
        if project.cases
        else Finding("project", "problem", f"{found}. Run `evalkit init`.")
    )
    yield from (
        Finding("project", "warning", notice.text) for notice in notices_of(audit.of_project(project, gated=False))
    )
    if bare := uncovered(project.library.names, project.cases):
        yield Finding("project", "warning", f"no case covers {listed(bare)}. Add some, or run `evalkit generate`.")
    if not os.access(project.root, os.W_OK):
        yield Finding("project", "warning", "the folder is read-only, so nothing is cached. Pass --out for the report.")


def _router(project: Project) -> Iterator[Finding]:
    """One real case, past every cache, tries the key, the model, tools and the catalogue's size together."""
    settings, router = project.settings, project.router
    judged = [case for case in project.cases if settings.judge and case.expect.rubric]
    plain = [case for case in project.cases if case.routing_only and case.expected and not case.repeat]
    if not (cases := (judged or plain or project.cases)[:1]):
        return
    alone = structs.replace(settings, floors=Floors(), skill_floors={}, trials=1)
    run = wait_for(evaluate(replace(project, settings=alone, cases=cases, baseline=None), Options(cache=False)))
    [result] = run.now.results.values()
    if result.outcome.error:
        yield Finding("router", "problem", result.outcome.error)
        return
    where = f" at {endpoint_of(settings).host}" if router.calls_model and not settings.offline else ""
    yield Finding("router", "ok", f"{run.now.identity}{where} measured a case in {result.trace.latency:.2f} s")
    if not router.noisy:
        step = f"pass {model_at_hand(settings.base_url)}" if not settings.model else "drop `router`"
        yield Finding("router", "warning", f"it is only a proxy for a model's choice. To measure one, {step}.")
    if router.calls_model and not settings.offline and endpoint_of(settings).is_anthropics_openai_layer:
        advice = 'Set wire = "messages" for its own API.'
        yield Finding("router", "warning", f"Anthropic's OpenAI layer caches no prompt, so it costs more. {advice}")
    if result.usage.estimated:
        yield Finding("router", "warning", "the server reports no usage, so tokens are estimated.")
    if router.calls_model:
        plan = dry_run(project, Options())
        text = (
            f"a run is about {plan['input_tokens'] + plan['output_tokens']:,} tokens; cost {dollars(plan['cost_usd'])}"
        )
        if run.now.price:
            yield Finding("cost", "ok", f"{text}, less what the provider's cache saves")
        else:
            remedy = "If it is billed, set `price = {input = ..., output = ...}`, per million tokens."
            yield Finding("cost", "warning", f"{text}. {remedy}")


def _writer(project: Project) -> Iterator[Finding]:
    """A writer of its own is first called at some later edit, where a fault in it may be no more than a warning."""
    if not (settings := project.settings.writer) or project.settings.offline:
        return

    async def ask() -> None:
        async with running(project, Options(cache=False)) as runner:
            await write(runner.access.model(settings), "Write a greeting.", "message", 1)

    wait_for(ask())
    yield Finding("writer", "ok", f"{settings.model} at {endpoint_of(settings).host} wrote a query")


def _baseline(project: Project) -> Iterator[Finding]:
    file = baseline_file(project.profile)
    if not project.baseline:
        yield Finding("baseline", "warning", "there is none yet. Run `evalkit run`, then `evalkit accept`.")
        return
    plan_for(project, Options(gate=True))
    yield Finding("baseline", "ok", f"{count(len(project.baseline.results), 'case')} from {project.baseline.date}")
    if git(project.root, "check-ignore", "--", file):
        yield Finding("baseline", "problem", f"git ignores {file}, so CI will not have it. Correct .gitignore.")
