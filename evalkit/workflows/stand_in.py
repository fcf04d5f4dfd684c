"""A baseline that is measured now, where a pull request's target has none."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from evalkit.core.case import Case
from evalkit.core.evidence import Counts, Evidence, anchor_name
from evalkit.core.findings import Finding
from evalkit.replay.runner import Runner
from evalkit.workflows import audit
from evalkit.workflows.opening import Project
from evalkit.workflows.sampling import snapshot_of


async def measure_target(project: Project, runner: Runner, cases: Sequence[Case]) -> tuple[Project, list[Finding]]:
    """The project with one trial of each case on the target's skills as its baseline, and the errors among those.

    It is what `run` and `accept` would have stored, had the target had these cases.
    """
    assert project.baseline
    library = project.baseline.library
    measured = snapshot_of(project, runner, library, await runner.measure(library, cases))
    anchor, noisy = anchor_name(library), project.router.noisy
    results = {
        key: structs.replace(
            result,
            evidence=Evidence(anchor=anchor, counts=Counts.of(result.outcome), code=measured.code) if noisy else None,
        )
        for key, result in measured.results.items()
        if not result.outcome.error
    }
    unread = audit.unread(project.target, gated=False, as_if_listed=True) if project.target else ()
    baseline = replace(
        project.baseline,
        results=results,
        anchors={anchor: library},
        served_model=measured.served_model,
        price=measured.price,
        code=measured.code,
        waivers=tuple(note.waiver("the target branch cannot read it either") for note in unread),
    )
    return replace(project, baseline=baseline), list(audit.errors(measured))
