"""`check --upgrade`: judge the edits on the new model, then the model on the unedited skills."""

from dataclasses import replace

from evalkit.core.findings import Findings, Unjudged
from evalkit.core.results import Snapshot
from evalkit.gate.policy import Policy
from evalkit.replay.runner import Runner
from evalkit.workflows.opening import Project
from evalkit.workflows.sampling import snapshot_of


async def judge_upgrade(
    project: Project, runner: Runner, policy: Policy, before: Snapshot, now: Snapshot
) -> tuple[Snapshot, Findings]:
    """The baseline's library on the new model, and the findings. Judged apart, neither change hides the other."""
    known = [result for result in now.results.values() if before.counterpart(result)]
    unedited = before.library.hash == now.library.hash
    again = known if unedited else await runner.measure(before.library, [r.case for r in known], fresh=True)
    upgraded = snapshot_of(project, runner, before.library, again)

    of_edits = await policy.judge(upgraded, now, runner)
    failing = {key: result for key, result in upgraded.results.items() if now.results[key].outcome.failing}
    unexplained = {key: r for key, r in failing.items() if key not in {found.case for found in of_edits.regressions}}
    of_model = await policy.judge_model(before, replace(upgraded, results=unexplained), runner)
    # Those trials were on the old skills, so they can stand for today's only where the two agree.
    usable = {key: r for key, r in of_model.typical.items() if runner.fingerprints.measured_on(now.library, r)}
    errored = [Unjudged(case=r.case.id, error=r.outcome.error) for r in again if r.outcome.error and not unedited]
    return upgraded, (of_edits | replace(of_model, typical=usable)).stating(*errored)
