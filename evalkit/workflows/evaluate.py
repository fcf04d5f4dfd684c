"""One evaluation, from a project to a stored run. The CLI, the pytest plugin and the API all come through here."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

import msgspec

from evalkit._util.errors import InputError
from evalkit.config.settings import Floors
from evalkit.core.case import Case
from evalkit.core.messages import Backend
from evalkit.core.results import Notice, Result, Run, Snapshot
from evalkit.core.skill import Library
from evalkit.core.trace import Trace
from evalkit.models.access import Access
from evalkit.models.cache import read_recording, write_recording
from evalkit.project.load import Project, open_project
from evalkit.replay.fingerprint import identity_of
from evalkit.replay.plan import HOST_SAMPLE, Plan, forecast, make_plan, quick_cases
from evalkit.replay.runner import Runner, Watch
from evalkit.routers import traits_of
from evalkit.store.baseline import baseline_file
from evalkit.store.runs import writing_run
from evalkit.workflows import audit as notices
from evalkit.workflows.merge import Shards


@dataclass
class Options:
    """How one command evaluates. What is evaluated is in the project and its settings."""

    gate: bool = False
    out: Path | None = None
    """Where the run is stored. None stores nothing."""
    cache: bool = True
    record: bool = False
    quick: bool = False
    upgrade: bool = False
    approve: bool = False
    advice: bool = False
    """Let the lexical proxy stand in for a router that cannot be reached. Its findings settle nothing."""
    select: Collection[str] | None = None
    """The ids of the cases to run. None runs all."""
    shard: tuple[int, int] | None = None
    """Which share of the cases to run, from 1, and of how many."""
    shards: Shards | None = None
    """What the shards of this run have measured already."""
    siblings: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    """What the caller already has to report."""
    watch: Watch = field(default_factory=Watch)
    backend: Backend | None = None
    """Answers in place of the settings' endpoint, with no cache."""


async def evaluate(project: Project, options: Options) -> Run:
    started = time.perf_counter()
    if options.advice:
        project, options = await _by_proxy(project, options)
    cases, plan = plan_for(project, options)
    async with AsyncExitStack() as stack:
        watch = options.watch
        if writer := options.out and stack.enter_context(writing_run(options.out)):

            def log(trace: Trace) -> None:
                writer.add(trace)
                options.watch.trace(trace)

            watch = replace(watch, trace=log)
        runner = await stack.enter_async_context(running(project, replace(options, watch=watch)))
        run = await _measure(project, options, runner, cases, plan)
        run.spend, run.seconds = runner.access.budget.spend, round(time.perf_counter() - started, 3)
        if options.shards:
            options.shards.add_spending(run)
        if options.record:
            run.notices.append(_record(project, runner.access, run))
        if writer:
            writer.finish(run)
    return run


@asynccontextmanager
async def running(project: Project, options: Options) -> AsyncIterator[Runner]:
    access = _open_access(project, options)
    try:
        yield Runner(
            project.settings, project.home, access, options.watch, options.shards.traces if options.shards else {}
        )
        access.finish()
    finally:
        await access.close()


async def _by_proxy(project: Project, options: Options) -> tuple[Project, Options]:
    """The project under the lexical router, with the baseline's skills measured again to match."""
    before = _baseline_to_gate(project, options)
    if before.identity.proxy:
        return project, replace(options, advice=False)
    settings = msgspec.structs.replace(project.settings, router="lexical", floors=Floors(), skill_floors={})
    project = replace(project, settings=settings)
    cases = [result.case for result in before.results.values()]
    again = await evaluate(replace(project, library=before.library, cases=cases, baseline=None), Options())
    text = f"this is only a proxy's advice. The gate needs a run with {before.identity}, which a maintainer can start."
    notices = [*options.notices, Notice(level="unmeasured", text=text)]
    return replace(project, baseline=replace(again.now, date=before.date)), replace(options, notices=notices)


def dry_run(project: Project, options: Options) -> dict[str, Any]:
    return forecast(project, plan_for(project, options)[1])


def plan_for(project: Project, options: Options) -> tuple[list[Case], Plan]:
    """The selected cases, and which of them must run. Raises if the gate has nothing to compare with."""
    before = _baseline_to_gate(project, options) if options.gate else None
    cases = [case for case in project.cases if options.select is None or case.id in options.select]
    if options.quick and before:
        cases = quick_cases(cases, before, project.library)
    if options.shard:
        cases = cases[options.shard[0] - 1 :: options.shard[1]]
    if options.shards:
        results = options.shards.results_for(project)
        return [case for case in cases if case.id in results], Plan(reused=results)
    flags = {"--no-cache": not options.cache, "--upgrade": options.upgrade, "--record": options.record}
    always = next((f"{flag} measures every case" for flag, given in flags.items() if given), "")
    return cases, make_plan(project, cases, before, always if options.gate else always or "`run` measures every case")


def _baseline_to_gate(project: Project, options: Options) -> Snapshot:
    before, identity = project.baseline, identity_of(project.settings)
    if before is None:
        where = " on the target branch" if project.home != project.root else ""
        problem = f"there is no baseline{where}. Make one with `evalkit run`, then `evalkit accept`, and commit it."
        raise InputError(problem, baseline_file(project.profile))
    if before.identity != identity and not options.upgrade:
        raise InputError(
            f"the baseline is from {before.identity}, but this run would use {identity}. "
            "Set the baseline's router and model in the config, or compare the two with `evalkit check --upgrade`.",
            baseline_file(project.profile),
        )
    return before


def _open_access(project: Project, options: Options) -> Access:
    settings = project.settings
    if settings.offline and not options.record and traits_of(settings).uses_model:
        if not (path := project.home / project.recording_file).is_file():
            raise InputError("there is no recording. Make one with `evalkit run --record`.", project.recording_file)
        return Access(settings, None, recording=read_recording(path, project.recording_file))
    # A pull request could bring a cache of its own making.
    trusted = project.home == project.root and not options.backend
    folder = project.root / ".evalkit" if trusted else None
    return Access(settings, folder, read_cache=options.cache, backend=options.backend)


async def _measure(project: Project, options: Options, runner: Runner, cases: list[Case], plan: Plan) -> Run:
    before = project.baseline
    if options.gate and runner.traits.own:
        from evalkit.gate.decide import check_canary

        await check_canary(runner, project.library)
    for result in plan.reused.values():
        runner.watch.result(result)
        if not result.reused:
            runner.watch.trace(result.trace)
    fresh = await runner.measure(project.library, plan.to_run, announce=True, fresh=options.upgrade)
    results = plan.reused | {result.case.id: result for result in fresh}
    now = snapshot_of(runner, project.library, [results[case.id] for case in cases if case.id in results], before)
    run = Run(now, project.profile, renamed=project.settings.renamed, siblings=options.siblings, read=_read(project))
    run.shard = options.shard
    run.left_out = [case.id for case in project.cases if case.id not in results]
    run.notices += [*options.notices, *notices.about_project(project, options.gate)]
    if plan.passed_over:
        ungated = bool(options.gate and before and not before.results.keys().isdisjoint(plan.passed_over))
        text = f"a host runs a sample of {HOST_SAMPLE} cases. Pass --all-cases for the other {len(plan.passed_over):,}."
        run.notices.append(Notice(level="unmeasured" if ungated else "warning", text=text))
    if before and (options.gate or before.identity == now.identity):
        run.before = before
    elif before:
        run.other_baseline = not before.identity.proxy
        run.notices.append(
            Notice(
                level="info",
                text=f"not compared with the baseline, which is from {before.identity}, not {now.identity}.",
            )
        )
    if before and options.gate:
        await _gate(project, options, runner, run, before)
    run.notices += notices.about_run(run, project.settings)
    return run


async def _gate(project: Project, options: Options, runner: Runner, run: Run, before: Snapshot) -> None:
    from evalkit.gate.decide import decide, decide_upgrade
    from evalkit.project.lines import locate_blame
    from evalkit.workflows import pull_request as base

    if options.upgrade:
        known = [
            r.case
            for key, r in run.now.results.items()
            if key in before.results and before.results[key].case.hash == r.case.hash
        ]
        same = before.library.hash == project.library.hash
        again = (
            [run.now.results[case.id] for case in known]
            if same
            else await runner.measure(before.library, known, fresh=True)
        )
        run.upgraded = snapshot_of(runner, before.library, again)
        run.findings = await decide_upgrade(runner, before, run.upgraded, run.now)
        run.findings.unjudged += [result.case.id for result in again if result.outcome.error and not same]
    else:
        run.findings = await decide(runner, before, run.now)
    # A net loss under a proxy can be told only from all of a skill's cases, so it waits for the merge.
    binding = not (options.advice or (options.shard and runner.traits.proxy))
    if runner.traits.proxy:
        from evalkit.gate.proxy import weigh_descriptions

        run.notices += weigh_descriptions(before, run.now, run.findings, binding=binding)
    if not binding:
        run.findings.advice, run.findings.regressions = run.findings.regressions + run.findings.advice, []
    locate_blame(project.tree, run.findings)
    if project.home != project.root:
        target = open_project(project.home, project.profile)
        run.notices += base.weakened_cases(target, project, options.approve) + base.ignored_settings(project)
        run.notices += base.honour_acceptances(project, run.findings) if options.approve else []


def snapshot_of(runner: Runner, library: Library, results: list[Result], before: Snapshot | None = None) -> Snapshot:
    served = Counter(e.name for r in results if not r.reused for e in r.trace.of("reply")[:1] if e.name).most_common(1)
    kept = before.served_model if before and before.identity == runner.fingerprints.identity else ""
    return Snapshot(
        identity=runner.fingerprints.identity,
        library=library,
        results={result.case.id: result for result in results},
        date=date.today().isoformat(),
        served_model=served[0][0] if served else kept,
        price=runner.access.model().price
        if runner.traits.uses_model or runner.traits.hosted
        else runner.settings.price,
    )


def _read(project: Project) -> dict[str, int]:
    files = sum(not skipped.line or skipped.broken for skipped in project.skipped)
    return {
        "skills": len(project.library),
        "files": len({case.file for case in project.cases}),
        "skipped_files": files,
        "skipped_cases": len(project.skipped) - files,
        "inferred_labels": sum(case.inferred for case in project.cases),
    }


def _record(project: Project, access: Access, run: Run) -> Notice:
    file = project.recording_file
    if not access.replies:
        return Notice(level="warning", text="nothing was recorded, as no model replied.")
    path = project.tree.path(file)
    whole = not run.left_out and not any(result.outcome.error for result in run.now.results.values())
    write_recording(path, access.replies if whole or not path.exists() else read_recording(path, file) | access.replies)
    return Notice(level="info", text=f"recorded {len(access.replies):,} replies. Commit {file}.")


def evaluate_now(project: Project, options: Options) -> Run:
    """`evaluate`, for code that is not async. It works inside a running event loop too, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(evaluate_now, project, options).result()
    return asyncio.run(evaluate(project, options))
