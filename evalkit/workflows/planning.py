"""Which cases a command covers, which of those it must measure, and what that is likely to cost."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.waiting import wait_for
from evalkit.core.case import Case
from evalkit.core.catalogue import estimate_tokens, listing
from evalkit.core.results import Snapshot
from evalkit.core.run import Baseline
from evalkit.core.usage import Usage, cost
from evalkit.models.prices import find_price
from evalkit.replay.plan import HOST_SAMPLE, Plan, make_plan, quick_cases
from evalkit.store.baseline import baseline_file
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options
from evalkit.workflows.sampling import policy_of

_PROMPT_OVERHEAD = 120
_IMAGINED_CHECKS = 15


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
    plan = plan_for(project, options)[1]
    judged = options.gate and project.router.paid and plan.to_run
    return forecast(project, plan, wait_for(_further_trials(project, plan, options.upgrade)) if judged else {})


async def _further_trials(project: Project, plan: Plan, upgrade: bool) -> Mapping[str, float]:
    """For each case, if the change is harmless. It is the middling one of a few imagined checks."""
    from evalkit.gate.forecast import Imagined

    before, policy, trials = project.baseline, policy_of(project), list[Counter[str]]()
    assert before
    checks = max(1, min(_IMAGINED_CHECKS, 3000 // len(plan.to_run)))
    for seed in range(checks):
        sampler = Imagined(before, project.settings.concurrency, seed)
        results = {case.id: sampler.result(case) for case in plan.to_run}
        now = Snapshot(before.identity, project.library, results, before.date, code=project.router.code)
        if upgrade:
            await policy.judge_model(before, now, sampler)
        if not upgrade or before.library.hash != now.library.hash:
            await policy.judge(before, now, sampler, blame=False)
        trials.append(sampler.trials)
    return sorted(trials, key=Counter.total)[len(trials) // 2]


def forecast(project: Project, plan: Plan, further_trials: Mapping[str, float] | None = None) -> dict[str, Any]:
    """What the plan would cost with nothing cached. Confirming and blaming a regression come on top."""
    paid, prompt = project.router.paid, estimate_tokens(listing(project.library)) + _PROMPT_OVERHEAD
    first_calls, calls, sent, received = 0, 0.0, 0.0, 0.0
    for case in plan.to_run if paid else ():
        turns, each = _one_trial(project, case, prompt)
        trials = project.settings.trials + (further_trials or {}).get(case.id, 0)
        first_calls += project.settings.trials * turns
        calls, sent, received = calls + trials * turns, sent + trials * each.input, received + trials * each.output
    usage = Usage(input=round(sent), output=round(received))
    return {
        "format": 1,
        "profile": project.profile,
        "to_run": len(plan.to_run),
        "reused": len(plan.reused),
        "reasons": dict(Counter(plan.reasons.values()).most_common()),
        "model_calls": round(calls),
        "first_pass_calls": first_calls,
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
