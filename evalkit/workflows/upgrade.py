"""`check --upgrade`: judge the model on the unedited skills, then the edits on the new model."""

from dataclasses import replace

from msgspec import structs

from evalkit.core.evidence import Evidence
from evalkit.core.findings import Findings, Gain, Unjudged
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

    # A loss to the model stands unless today's skills mend it, and one to an edit is the more useful to know.
    mended = {key for key, state in of_edits.cases.items() if isinstance(state, Gain)}
    of_model = replace(of_model, cases={key: state for key, state in of_model.cases.items() if key not in mended})
    findings = (of_model | of_edits).stating(*of_model.regressions, *of_edits.regressions, *errored)
    if not unedited:
        findings = replace(findings, typical=_typical_today(of_model, of_edits, now), trials=of_edits.trials)
    return upgraded, findings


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
