"""Which cases a command covers, which of those it must measure, and what that is likely to cost."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit._util.waiting import wait_for
from evalkit.agent.recorder import likely_prompt
from evalkit.agent.tool_names import misnamed
from evalkit.core.case import Case
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.notes import Untouched
from evalkit.core.results import Snapshot
from evalkit.core.run import Baseline
from evalkit.core.usage import Usage, cost
from evalkit.gate.edits import SkillChange
from evalkit.models.prices import find_price
from evalkit.replay.fingerprint import Fingerprints
from evalkit.replay.plan import HOST_SAMPLE, Plan, make_plan, quick_cases
from evalkit.store.baseline import baseline_file
from evalkit.workflows.aims import aims_at
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options
from evalkit.workflows.probing import calls_a_skill, changes_to_probe, is_probed, last_probed, probe_writer
from evalkit.workflows.pull_request import is_untouched
from evalkit.workflows.sampling import policy_of
from evalkit.workflows.writing import TOKENS_A_QUERY

_IMAGINED_CHECKS = 15
_UNSEEN = "That is a guess, and may be far too low: no baseline has the usage of your own agent."


def covered(project: Project, options: Options) -> list[Case]:
    """All the cases that a whole run of this command has."""
    return [*project.cases, *project.departed] if options.gate else project.cases


def plan_for(project: Project, options: Options) -> tuple[list[Case], Plan]:
    """The selected cases, and which of them must run. Raises if the gate has nothing to compare with."""
    before = baseline_to_gate(project, options) if options.gate else None
    if project.router.uses_tools or not project.settings.router:  # the default proxy stands in for `agent`
        _refuse_unknown_tools(project.cases)
    everything = covered(project, options)
    cases = [case for case in everything if options.select is None or case.id in options.select]
    if options.quick and before:
        cases = quick_cases(project.router, project.library, cases, before)
    if options.shard:
        index, total = options.shard
        cases = cases[index - 1 :: total]
    if options.measured:
        return [case for case in cases if case.id in options.measured.results], Plan(reused=options.measured.results)
    plan = make_plan(project.router, project.library, cases, before, _why_measure_all(options, before))
    if project.router.hosted and not project.settings.all_cases:
        plan = plan.sampled_from(everything if len(cases) > HOST_SAMPLE else cases)
    return cases, plan


def without_needless_trials(project: Project, options: Options) -> Options:
    """A pull request that touches nothing is not made to pay for, or answer for, what its target has yet to accept."""
    if not (options.gate and options.cache and not options.upgrade and not options.record and is_untouched(project)):
        return options
    plan = plan_for(project, options)[1]
    if not plan.to_run and not changes_to_probe(project):
        return options
    return dataclasses.replace(
        options, select=set(plan.reused), notes=(*options.notes, Untouched(left_out=len(plan.to_run)))
    )


def _refuse_unknown_tools(cases: list[Case]) -> None:
    """It waits until the router is known, since the user's own agent has tools of any name."""
    for case in filter(attrgetter("uses_tools"), cases):
        checked = [call for step in case.steps for call in (*step.expect.calls, *step.expect.never_calls)]
        for problem in misnamed(checked, case):
            raise InputError(problem, case.file, case.line)


def _why_measure_all(options: Options, before: Baseline | None) -> str:
    causes = {"--no-cache": not options.cache, "--upgrade": options.upgrade, "--record": options.record}
    causes["`run`"] = not options.gate
    causes["a check with no baseline"] = bool(before and not before.stored and not before.results)
    return next((f"{cause} measures every case" for cause, given in causes.items() if given), "")


def baseline_to_gate(project: Project, options: Options) -> Baseline:
    before, identity = project.baseline, project.router.identity
    if before is None:
        problem = (
            "there is no baseline. Make one with `evalkit run`, then `evalkit accept`, and commit it. "
            "Or compare with a branch: `evalkit check --base main --model MODEL`."
        )
        raise InputError(problem, baseline_file(project.profile))
    if before.identity != identity and not options.upgrade:
        raise InputError(
            f"the baseline is from {before.identity}, but this run would use {identity}. "
            "Set the baseline's router and model in the config, or compare the two with `evalkit check --upgrade`.",
            baseline_file(project.profile),
        )
    return before


def dry_run(project: Project, options: Options) -> dict[str, Any]:
    options = without_needless_trials(project, options)
    plan = plan_for(project, options)[1]
    judged = options.gate and project.router.paid and plan.to_run
    further = wait_for(_further_trials(project, plan, options.upgrade)) if judged else {}
    return forecast(project, plan, further, changes_to_probe(project) if is_probed(project, options) else ())


async def _further_trials(project: Project, plan: Plan, upgrade: bool) -> Mapping[str, float]:
    """For each case, if the change is harmless. It is the middling one of a few imagined checks."""
    from evalkit.gate.forecast import Imagined

    before, policy, trials = project.baseline, policy_of(project), list[Counter[str]]()
    assert before
    # The user's own agent reruns what has not changed, and the gate then spends little more on it.
    fingerprints, records = Fingerprints(project.router), before.results
    unchanged = {
        case.id: records[case.id].fingerprint
        for case in (plan.to_run if project.router.own else ())
        if case.id in records and fingerprints.holds(records[case.id], project.library, case)
    }
    checks = max(1, min(_IMAGINED_CHECKS, 3000 // len(plan.to_run)))
    for seed in range(checks):
        sampler = Imagined(before, project.settings.concurrency, seed)
        results = {case.id: sampler.result(case) for case in plan.to_run}
        results |= {key: replace(results[key], fingerprint=mark) for key, mark in unchanged.items()}
        now = Snapshot(before.identity, project.library, results, before.date, code=project.router.code)
        if upgrade:
            await policy.judge_model(before, now, sampler)
        if not upgrade or before.library.hash != now.library.hash:
            await policy.judge(before, now, sampler, blame=False)
        trials.append(sampler.trials)
    on_the_target = Counter(() if before.stored else (case.id for case in plan.to_run))
    return sorted(trials, key=Counter.total)[len(trials) // 2] + on_the_target


def forecast(
    project: Project, plan: Plan, further_trials: Mapping[str, float] | None = None, probed: Sequence[SkillChange] = ()
) -> dict[str, Any]:
    """What the plan would cost with nothing cached. Confirming and blaming a regression come on top."""
    paid, prompt = project.router.paid, likely_prompt(project.library)
    usual = _usual_trial(project) if project.router.own else None
    first_calls, calls, sent, received = 0, 0.0, 0.0, 0.0
    for case in plan.to_run if paid else ():
        turns, each = _one_trial(project, case, prompt, usual)
        trials = project.settings.trials + (further_trials or {}).get(case.id, 0)
        first_calls += project.settings.trials * turns
        calls, sent, received = calls + trials * turns, sent + trials * each.input, received + trials * each.output
    probes = None
    if probed and probe_writer(project):
        aims = [aim for change in probed for aim in aims_at(change, last_probed(project))]
        queries, most = sum(aim.number for aim in aims), calls_a_skill(project) * len(probed)
        probes = {"skills": [change.key for change in probed], "calls": len(aims) + 2 * queries, "most_calls": most}
        calls += len(aims) + 2 * queries
        sent += sum(estimate_tokens(aim.task) for aim in aims) + 2 * queries * (prompt + TOKENS_A_QUERY)
        received += 3 * queries * TOKENS_A_QUERY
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
        "note": _UNSEEN if project.router.own and (usual is None or usual[1].estimated) else None,
        "probes": probes,
        "cases": [{"id": key, "reason": reason} for key, reason in plan.reasons.items()],
    }


def _usual_trial(project: Project) -> tuple[int, Usage] | None:
    """The mean calls and tokens of a trial in the baseline, if that is of this router and has any."""
    before = project.baseline
    same_router = before and before.identity == project.router.identity
    if not (before and same_router and (records := [each for each in before.results.values() if each.usage.total])):
        return None
    total = sum((record.usage for record in records), Usage())
    calls = round(sum(len(record.trace.of("reply")) for record in records) / len(records))
    size = len(records)
    return max(1, calls), Usage(input=total.input // size, output=total.output // size, estimated=total.estimated)


def _one_trial(project: Project, case: Case, prompt: int, usual: tuple[int, Usage] | None) -> tuple[int, Usage]:
    """Its likely calls and tokens: by the baseline where that has the case, and else by rule of thumb.

    evalkit cannot size the prompts of the user's own agent, so it goes by what that has reported: the `usual`.
    """
    old = project.baseline.results.get(case.id) if project.baseline else None
    if usual:
        return (len(old.trace.of("reply")) or 1, old.usage) if old and old.usage.total else usual
    stops_at_the_pick = case.routing_only and not (project.settings.full or project.router.own)
    turns = 1 if stops_at_the_pick else len(case.expected) + 1
    turns = (len(old.trace.of("reply")) if old else 0) or turns
    bodies = sum(estimate_tokens(s.body) for s in map(project.library.get, case.expected) if s and turns > 1)
    output = (old.usage.output if old else 0) or (20 if turns == 1 else 300)
    return turns, Usage(input=turns * (prompt + estimate_tokens(case.message)) + bodies, output=output)
