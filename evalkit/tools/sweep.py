"""Measure the same cases on catalogues of growing size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.text import listed
from evalkit.core.case import Case
from evalkit.core.results import Snapshot
from evalkit.gate.canary import check_canary
from evalkit.gate.contest import PATIENCE, Side, trial_numbers
from evalkit.gate.falls import Search
from evalkit.gate.growth import Growth, default_sizes, trials_a_size
from evalkit.replay.plan import Plan
from evalkit.report.sweep import Point, Sweep
from evalkit.routers.registry import NO_SKILLS
from evalkit.scoring.tables import totals
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options
from evalkit.workflows.planning import forecast, plan_for
from evalkit.workflows.sampling import running, snapshot_of

MOST_SKILLS = 40
"""Each skill's cases need catalogues of their own, so only so many are measured unless the user names more."""


@dataclass(frozen=True)
class Design:
    project: Project
    growth: Growth
    cases: list[Case]
    sizes: list[int]
    trials: int
    """For each case at each size."""


def design(project: Project, skills: Sequence[str] | None, sizes: Sequence[int] | None) -> Design:
    if project.router.identity.router == NO_SKILLS:
        raise InputError(f"the {NO_SKILLS} router is shown no catalogue, so there is none to grow. Try --router agent.")
    project = replace(project, baseline=None)
    growth = Growth(project.library, project.router.offered(project.library), project.guests, project.settings.pinned)
    routed = [case for case in project.cases if any(step.expect.routes for step in case.steps)]
    if skills:
        groups = {project.library[name].key for name in project.chosen(skills)}
    else:
        with_cases = {case.group for case in routed}
        groups = {"", *[name for name in growth.order if name in with_cases][:MOST_SKILLS]}
    chosen = replace(project, cases=[case for case in routed if case.group in groups])
    if not (cases := plan_for(chosen, Options())[1].to_run):
        lack = f"no case expects {listed(skills)}" if skills else "no case says which skill should load"
        raise InputError(f"{lack}. Write some, or draft them with `evalkit generate`.")
    least, most = max(1, *(len(growth.own(case)) for case in cases)), len(growth.order)
    if most <= least:
        raise InputError(
            "the catalogue cannot grow: it has only what one case needs. Add skills, or try --with FOLDER."
        )
    sizes = sorted(set(sizes or [*default_sizes(least, most), max(least, most - len(project.guests))]))
    if len(sizes) < 2 or sizes[0] < least or sizes[-1] > most:
        raise InputError(f"--sizes needs two or more numbers from {least} to {most}, the skills that are on offer.")
    asked = project.settings.trials
    trials = 1 if not project.router.noisy else asked if asked > 1 else trials_a_size(project.effort, len(cases))
    return Design(project, growth, cases, sizes, trials)


def sweep_forecast(plan: Design) -> dict[str, Any]:
    """The curve, and the most that comparing its ends can add. The tests of suspected falls cannot be foreseen."""
    further = max(0, PATIENCE[plan.project.effort].looks(len(plan.cases))[-1] - plan.trials)
    ends = _forecast(plan, [plan.sizes[0], plan.sizes[-1]], further)
    own: dict[str, Any] = {"sizes": plan.sizes, "trials": plan.trials}
    own |= {"ends_calls": ends["model_calls"], "ends_cost_usd": ends["cost_usd"]}
    return _forecast(plan, plan.sizes, plan.trials) | own


def _forecast(plan: Design, sizes: Sequence[int], trials: int) -> dict[str, Any]:
    """For so many trials of each case at each of the sizes."""
    further = {case.id: trials - plan.project.settings.trials for case in plan.cases}
    libraries = (plan.growth.catalogue(plan.cases[0], size) for size in sizes)
    parts = [forecast(replace(plan.project, library=each), Plan(to_run=plan.cases), further) for each in libraries]
    summed = ("model_calls", "first_pass_calls", "input_tokens", "output_tokens", "cost_usd")
    return parts[0] | {key: None if parts[0][key] is None else sum(part[key] for part in parts) for key in summed}


async def sweep(plan: Design, options: Options) -> Sweep:
    project = plan.project
    async with running(project, options) as runner:
        if project.router.own:
            await check_canary(runner, project.library, project.router.identity.router)
        numbers, patience = trial_numbers(plan.cases, "sweep"), PATIENCE[project.effort]
        search = Search(plan.growth, plan.cases, plan.sizes, runner, patience, numbers, project.router.noisy)
        await search.run(plan.trials)
        blank, spend = snapshot_of(project, runner, project.library, []), runner.access.budget.spend
    measured = {size: side for size, side in search.curve.items() if side.trials}
    errors = (result.outcome.error for side in measured.values() for result in side.results)
    return Sweep(
        profile=project.profile,
        router=blank.identity.router,
        model=blank.identity.model,
        proxy=blank.identity.proxy,
        date=date.today().isoformat(),
        cases=len(plan.cases),
        cases_left_out=len(project.cases) - len(plan.cases),
        order=plan.growth.order,
        guests=list(project.guests),
        points=[_point(size, side, blank) for size, side in measured.items()],
        overall=search.overall,
        judged_to=search.largest if search.overall else None,
        falls_at=max(search.falls, key=lambda fall: fall.loss).at if search.falls else None,
        falls=search.falls,
        untested=search.untested,
        cut_short=search.failure,
        error=next(filter(None, errors), ""),
        spend=spend,
    )


def _point(size: int, side: Side, blank: Snapshot) -> Point:
    measured = [result for result in side.results if not result.outcome.error]
    # What is left of a size after many errors is a part of the cases, and cannot stand beside the other sizes.
    is_whole = len({result.case.id for result in measured}) >= 0.9 * len(side.cases)
    scores = totals(replace(blank, results={str(n): result for n, result in enumerate(measured if is_whole else [])}))
    return Point(
        skills=size,
        path_correctness=scores.path_correctness,
        interval=scores.intervals["path_correctness"],
        task_completion=scores.task_completion,
        misuse_rate=scores.misuse_rate,
        tokens_per_case=scores.tokens_per_case,
        trials=len(measured),
        errored_trials=len(side.results) - len(measured),
    )
