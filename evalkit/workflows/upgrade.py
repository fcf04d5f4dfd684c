"""`check --upgrade`: judge the model on the unedited skills, then the edits on the new model."""

from dataclasses import replace

from msgspec import structs

from evalkit.core.evidence import Evidence
from evalkit.core.findings import Findings, Unjudged
from evalkit.core.notes import PooledLoss, Sensitivity
from evalkit.core.results import Result, Snapshot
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

    of_model = await policy.judge_model(before, upgraded, runner)
    errored = [Unjudged(case=r.case.id, error=r.outcome.error) for r in again if r.outcome.error and not unedited]
    # The edits are judged as if the new model's trials on the old skills had been accepted.
    records = {key: _as_a_record(result, of_model, upgraded) for key, result in upgraded.results.items()}
    to_judge = {key: result for key, result in now.results.items() if not (unedited and key in records)}
    of_edits = await policy.judge(replace(upgraded, results=records), replace(now, results=to_judge), runner)

    if of_model.regressions and not unedited:
        on_todays = await policy.judge_model(before, replace(now, results={r.case.id: r for r in known}), runner)
        of_model = replace(_unless_mended(of_model, on_todays), failures=on_todays.failures)
    # What the check could see of the edits says nothing of the model, so it is not told.
    of_edits = replace(of_edits, notes=tuple(note for note in of_edits.notes if not isinstance(note, Sensitivity)))
    # Where a case lost to both, the loss to an edit is the more useful to know.
    findings = (of_model | of_edits).stating(*of_model.regressions, *of_edits.regressions, *errored)
    if not unedited:
        findings = replace(findings, typical=_typical_today(of_model, of_edits, now), trials=of_edits.trials)
    return upgraded, findings


def _unless_mended(on_old_skills: Findings, on_todays: Findings) -> Findings:
    """A loss to the model stands only if today's skills fall short of the stored counts too."""
    if on_todays.unjudged:
        return on_old_skills
    pools = [note for note in on_todays.notes if isinstance(note, PooledLoss)]
    short = {*(found.case for found in on_todays.regressions), *(key for pool in pools for key in pool.cases)}
    lost = {found.case for found in on_old_skills.regressions}
    return replace(
        on_old_skills,
        cases={key: state for key, state in on_old_skills.cases.items() if key in short or key not in lost},
        notes=tuple(n for n in on_old_skills.notes if not (isinstance(n, PooledLoss) and short.isdisjoint(n.cases))),
    )


def _as_a_record(result: Result, of_model: Findings, upgraded: Snapshot) -> Result:
    key = result.case.id
    if key not in of_model.trials:
        return result
    evidence = Evidence(anchor="", counts=of_model.trials[key].on_today.capped(), code=upgraded.code)
    return structs.replace(of_model.typical.get(key, result), evidence=evidence)


def _typical_today(of_model: Findings, of_edits: Findings, now: Snapshot) -> dict[str, Result]:
    """Where the edits changed nothing, the usual trial on the old skills stands for today's."""
    unchanged = {
        key: structs.replace(usual, fingerprint=now.results[key].fingerprint)
        for key, usual in of_model.typical.items()
        if usual.outcome != now.results[key].outcome and usual.trace.reached == now.results[key].trace.reached
    }
    return unchanged | dict(of_edits.typical)
