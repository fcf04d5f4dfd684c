"""Put a measured run through the gate."""

from dataclasses import replace

from evalkit.core.findings import Findings
from evalkit.core.notes import BeyondProxy, SpoiledDescription
from evalkit.core.router import changed_skills, model_view
from evalkit.core.run import Run
from evalkit.gate.policy import FromRecording
from evalkit.project.lines import with_lines
from evalkit.replay.runner import Runner
from evalkit.workflows import audit, pull_request
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options
from evalkit.workflows.probing import is_probed, probe
from evalkit.workflows.sampling import policy_of
from evalkit.workflows.upgrade import judge_upgrade


async def gated(project: Project, options: Options, runner: Runner, run: Run) -> Run:
    before, router, policy = run.before, project.router, policy_of(project)
    assert before is not None
    if options.record and isinstance(policy, FromRecording):
        policy = policy.whole
    upgraded = None
    if options.upgrade:
        upgraded, findings = await judge_upgrade(project, runner, policy, before, run.now)
    else:
        findings = await policy.judge(before, run.now, runner)
    # A net loss under a proxy can be told only from all of a skill's cases, so a shard's waits for the merge.
    if options.advice or (options.shard and not router.noisy):
        from evalkit.gate.proxy import as_advice

        findings = as_advice(findings)
    elif not router.noisy and not project.settings.router and (skills := _beyond_the_proxy(run, findings)):
        findings = findings.noting(BeyondProxy(skills=skills))
    if is_probed(project, options):
        findings = findings.noting(*await probe(project, runner))
    run = replace(
        run,
        gated=True,
        upgraded=upgraded,
        findings=run.findings | with_lines(findings, project.tree),
        changed_skills=tuple(changed_skills(before.library, run.now.library, router.view)),
    )
    run = replace(run, findings=run.findings.noting(*audit.against_baseline(project, run, before)))
    return pull_request.reviewed(project, run, options.approve) if project.is_pull_request else run


def _beyond_the_proxy(run: Run, findings: Findings) -> tuple[str, ...]:
    """The skills whose changes a model would see in these cases, and that the proxy has not failed."""
    assert run.before
    was, now = run.before.library, run.now.library
    with_tasks = {name for r in run.now.results.values() if not r.case.routing_only for name in r.case.expected}
    seen = set(changed_skills(was, now, lambda skill: model_view(skill).listed))
    seen |= with_tasks.intersection(changed_skills(was, now, model_view))
    failed = {blame.skill for found in findings.regressions for blame in found.blame}
    failed |= {note.skill for note in findings.notes if isinstance(note, SpoiledDescription)}
    return tuple(sorted(seen - failed))
