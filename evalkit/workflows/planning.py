"""Which cases a command covers, which of those it must measure, and what that is likely to cost."""

from collections import Counter
from typing import Any

from evalkit._util.errors import InputError
from evalkit.core.case import Case
from evalkit.core.catalogue import estimate_tokens, listing
from evalkit.core.run import Baseline
from evalkit.core.usage import Usage, cost
from evalkit.models.prices import find_price
from evalkit.replay.plan import HOST_SAMPLE, Plan, make_plan, quick_cases
from evalkit.store.baseline import baseline_file
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options

_PROMPT_OVERHEAD = 120


def covered(project: Project, options: Options) -> list[Case]:
    """All the cases that a whole run of this command has."""
    return [*project.cases, *project.departed] if options.gate else project.cases


def plan_for(project: Project, options: Options) -> tuple[list[Case], Plan]:
    """The selected cases, and which of them must run. Raises if the gate has nothing to compare with."""
    before = baseline_to_gate(project, options) if options.gate else None
    everything = covered(project, options)
    cases = [case for case in everything if options.select is None or case.id in options.select]
    if options.quick and before:
        cases = quick_cases(project.router, project.library, cases, before)
    if options.shard:
        index, total = options.shard
        cases = cases[index - 1 :: total]
    if options.measured:
        return [case for case in cases if case.id in options.measured.results], Plan(reused=options.measured.results)
    plan = make_plan(project.router, project.library, cases, before, _why_measure_all(options))
    if project.router.hosted and not project.settings.all_cases:
        plan = plan.sampled_from(everything if len(cases) > HOST_SAMPLE else cases)
    return cases, plan


def _why_measure_all(options: Options) -> str:
    causes = {"--no-cache": not options.cache, "--upgrade": options.upgrade, "--record": options.record}
    causes["`run`"] = not options.gate
    return next((f"{cause} measures every case" for cause, given in causes.items() if given), "")


def baseline_to_gate(project: Project, options: Options) -> Baseline:
    before, identity = project.baseline, project.router.identity
    if before is None:
        where = " on the target branch" if project.is_pull_request else ""
        problem = f"there is no baseline{where}. Make one with `evalkit run`, then `evalkit accept`, and commit it."
        raise InputError(problem, baseline_file(project.profile))
    if before.identity != identity and not options.upgrade:
        raise InputError(
            f"the baseline is from {before.identity}, but this run would use {identity}. "
            "Set the baseline's router and model in the config, or compare the two with `evalkit check --upgrade`.",
            baseline_file(project.profile),
        )
    return before


def dry_run(project: Project, options: Options) -> dict[str, Any]:
    return forecast(project, plan_for(project, options)[1])


def forecast(project: Project, plan: Plan) -> dict[str, Any]:
    """What the first pass would cost with nothing cached. Confirmation and blame come on top."""
    usage, calls, paid = Usage(), 0, project.router.paid
    prompt = estimate_tokens(listing(project.library)) + _PROMPT_OVERHEAD
    for case in plan.to_run if paid else ():
        turns, each = _one_trial(project, case, prompt)
        for _ in range(project.settings.trials):
            usage += each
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


def _one_trial(project: Project, case: Case, prompt: int) -> tuple[int, Usage]:
    """Its likely calls and tokens: by the baseline where that has the case, and else by rule of thumb."""
    old = project.baseline.results.get(case.id) if project.baseline else None
    turns = 1 if case.routing_only and not project.settings.full else len(case.expected) + 1
    turns = (len(old.trace.of("reply")) if old else 0) or turns
    bodies = sum(estimate_tokens(s.body) for s in map(project.library.get, case.expected) if s and turns > 1)
    output = (old.usage.output if old else 0) or (20 if turns == 1 else 300)
    return turns, Usage(input=turns * (prompt + estimate_tokens(case.message)) + bodies, output=output)
