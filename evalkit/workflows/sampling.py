"""Start a project's router and models, and choose the policy that judges them."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import date

from evalkit._util.errors import InputError
from evalkit.core.results import Result, Snapshot
from evalkit.core.skill import Library
from evalkit.core.trace import Trace
from evalkit.gate.policy import FromRecording, Policy
from evalkit.models.access import Access
from evalkit.replay.runner import Runner
from evalkit.routers.parts import Parts
from evalkit.routers.registry import build
from evalkit.store.recording import read_recording, recording_file
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options


@asynccontextmanager
async def running(project: Project, options: Options) -> AsyncIterator[Runner]:
    access, settings = _open_access(project, options), project.settings
    try:
        router = build(Parts(settings, project.code_root, access.model, access.budget))
        known = options.measured.traces if options.measured else {}
        errors: set[str] = set()

        def note(trace: Trace) -> None:
            errors.add(trace.error)
            options.watch.trace(trace)

        runner = Runner(router, project.router, settings, access, replace(options.watch, trace=note), known)
        if options.record:
            runner.width = 1  # as when it is played back
        yield runner
        # A check that an error or the budget cut short takes up its trials again.
        if not any(errors):
            access.finish()
    finally:
        await access.close()


def _open_access(project: Project, options: Options) -> Access:
    settings = project.settings
    if settings.offline and not options.record and project.router.calls_model:
        file = recording_file(project.profile)
        if not (project.home / file).is_file():
            raise InputError("there is no recording. Make one with `evalkit run --record`.", file)
        return Access(settings, None, recording=read_recording(project.home / file, file))
    # A pull request could bring a cache of its own making.
    trusted = not project.is_pull_request and not options.backend
    folder = project.root / ".evalkit" if trusted else None
    return Access(settings, folder, read_cache=options.cache, backend=options.backend, spent=options.spent)


def policy_of(project: Project) -> Policy:
    if not project.router.noisy:
        from evalkit.gate.proxy import ProxyPolicy

        return ProxyPolicy(project.router.view)
    from evalkit.gate.effort import EFFORTS, GLANCE
    from evalkit.gate.statistical import StatisticalPolicy

    policy = StatisticalPolicy(project.router.view, EFFORTS[project.effort])
    return FromRecording(policy, replace(policy, effort=GLANCE)) if project.settings.offline else policy


def snapshot_of(project: Project, runner: Runner, library: Library, results: Iterable[Result]) -> Snapshot:
    by_id, identity, before = {result.case.id: result for result in results}, project.router.identity, project.baseline
    replies = (event for result in by_id.values() if not result.reused for event in result.trace.of("reply")[:1])
    served = Counter(event.name for event in replies if event.name).most_common(1)
    served_before = before.served_model if before and before.identity == identity else ""
    return Snapshot(
        identity=identity,
        library=library,
        results=by_id,
        date=date.today().isoformat(),
        served_model=served[0][0] if served else served_before,
        price=runner.access.model().price if project.router.paid else project.settings.price,
        code=project.router.code,
    )
