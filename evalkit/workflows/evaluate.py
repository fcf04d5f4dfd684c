"""One evaluation, from a project to a stored run. The CLI, the pytest plugin and the API all come through here."""

import time
from contextlib import AsyncExitStack
from dataclasses import replace

from msgspec import structs

from evalkit._util.errors import InputError
from evalkit.config.settings import Floors
from evalkit.core.case import Case
from evalkit.core.findings import Finding, Findings
from evalkit.core.notes import AdviceOnly, Behind, HostSample, OtherBaseline, Recorded
from evalkit.core.run import Read, Run
from evalkit.core.trace import Trace
from evalkit.gate.canary import check_canary
from evalkit.replay.plan import HOST_SAMPLE, Plan
from evalkit.replay.runner import Runner
from evalkit.routers.registry import PROXY
from evalkit.store.recording import read_recording, recording_file, write_recording
from evalkit.store.runs import writing_run
from evalkit.workflows import audit
from evalkit.workflows.check import gated
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options
from evalkit.workflows.planning import baseline_to_gate, covered, plan_for, without_needless_trials
from evalkit.workflows.probing import changes_to_probe, is_probed, will_probe
from evalkit.workflows.sampling import running, snapshot_of
from evalkit.workflows.stand_in import measure_target


async def evaluate(project: Project, options: Options) -> Run:
    started = time.perf_counter()
    if options.record and (behind := next((note for note in options.notes if isinstance(note, Behind)), None)):
        raise InputError(f"--record would write into a scratch merge. Merge {behind.base} into the branch first.")
    options = without_needless_trials(project, options)
    cases, plan = plan_for(project, options)
    if options.advice and (plan.to_run or (is_probed(project, options) and changes_to_probe(project))):
        project, options = await _under_the_proxy(project, options)
        cases, plan = plan_for(project, options)
    else:
        options = replace(options, advice=False)
    async with AsyncExitStack() as stack:
        watch = options.watch
        if writer := options.out and stack.enter_context(writing_run(options.out)):

            def log(trace: Trace) -> None:
                writer.add(trace)
                options.watch.trace(trace)

            watch = replace(watch, trace=log)
        runner = await stack.enter_async_context(running(project, replace(options, watch=watch)))
        if project.baseline and not project.baseline.stored:
            project, errors = await measure_target(project, runner, plan.to_run)
            options = replace(options, notes=(*options.notes, *errors))
            cases, plan = plan_for(project, options)
        run = await _measure(project, options, runner, cases, plan)
        if options.gate:
            run = await gated(project, options, runner, run)
        notes = [*audit.of_project(project, options.gate), *audit.of_run(project, run)]
        if options.record:
            notes.append(_record(project, runner, run))
        spend = runner.access.budget.spend
        run = replace(
            run,
            findings=run.findings.noting(*notes),
            waivers=run.waivers + audit.standing_waivers(project),
            spend=spend + options.measured.spend if options.measured else spend,
            seconds=round(time.perf_counter() - started, 3),
        )
        if writer:
            writer.finish(run)
    return run


async def _measure(project: Project, options: Options, runner: Runner, cases: list[Case], plan: Plan) -> Run:
    """A first result for each case."""
    if options.gate and project.router.own and (plan.to_run or will_probe(project, options)):
        await check_canary(runner, project.library, project.router.identity.router)
    for result in plan.reused.values():
        runner.watch.result(result)
        if not result.reused:
            runner.watch.trace(result.trace)
    fresh = await runner.measure(project.library, plan.to_run, announce=True, fresh=options.upgrade)
    results = plan.reused | {result.case.id: result for result in fresh}
    now = snapshot_of(project, runner, project.library, (results[case.id] for case in cases if case.id in results))

    notes: list[Finding] = list(options.notes)
    before = project.baseline
    if plan.passed_over:
        guarded = bool(options.gate and before and not before.results.keys().isdisjoint(plan.passed_over))
        notes.append(HostSample(size=HOST_SAMPLE, passed_over=len(plan.passed_over), guarded=guarded))
    if before and before.identity != now.identity and not options.gate:
        notes.append(OtherBaseline(was=before.identity, now=now.identity))
        before = None
    return Run(
        profile=project.profile,
        now=now,
        before=before,
        findings=Findings(notes=tuple(notes)),
        left_out=tuple(case.id for case in covered(project, options) if case.id not in results),
        shard=options.shard,
        siblings=options.siblings,
        invocation=options.invocation,
        read=_read(project),
    )


async def _under_the_proxy(project: Project, options: Options) -> tuple[Project, Options]:
    """For --advice: the project under the lexical router, with the baseline's skills measured again to match."""
    before = baseline_to_gate(project, options)
    if before.identity.proxy:
        return project, replace(options, advice=False)
    settings = structs.replace(project.settings, router=PROXY, model=None, floors=Floors(), skill_floors={})
    project = replace(project, settings=settings)
    stand_in = replace(before, identity=project.router.identity, anchors={}, served_model="", price=None)
    if before.stored:
        cases = [result.case for result in before.results.values()]
        again = await evaluate(replace(project, library=before.library, cases=cases, baseline=None), Options())
        stand_in.results = again.now.results
    notes = (*options.notes, AdviceOnly(needed=before.identity))
    return replace(project, baseline=stand_in), replace(options, notes=notes)


def _read(project: Project) -> Read:
    return Read(
        skills=len(project.library),
        files=len({case.file for case in project.cases}),
        skipped_files=sum(not skipped.cases and not skipped.is_input for skipped in project.skipped),
        skipped_cases=sum(skipped.cases for skipped in project.skipped),
        inferred_labels=sum(case.inferred for case in project.cases),
    )


def _record(project: Project, runner: Runner, run: Run) -> Recorded:
    """A run that is not whole adds to the recording, so that it loses no reply that it did not need."""
    file, replies = recording_file(project.profile), runner.access.replies
    if replies:
        path = project.tree.path(file)
        whole = not run.left_out and not any(result.outcome.error for result in run.now.results.values())
        write_recording(path, replies if whole or not path.exists() else read_recording(path, file) | replies)
    return Recorded(replies=len(replies), file=file)
