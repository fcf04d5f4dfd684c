"""Run several agents on the same cases, and say which is best."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from msgspec import structs

from evalkit.core.case import safe_id
from evalkit.core.outcome import SCORES
from evalkit.core.results import Job, Result
from evalkit.core.run import Run
from evalkit.core.usage import Spend, Usage, cost
from evalkit.gate.contest import ONE_TRIAL, PATIENCE, Contest, Numbers, Patience, Side, beaten, trial_numbers
from evalkit.gate.gaps import Series, rate_of
from evalkit.report.comparison import Comparison, SideScores, SkillRow
from evalkit.report.report import Report
from evalkit.scoring.tables import RATES, totals
from evalkit.workflows.evaluate import evaluate
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options
from evalkit.workflows.planning import forecast, plan_for
from evalkit.workflows.publish import Outputs, publish
from evalkit.workflows.sampling import running


@dataclass(frozen=True)
class Lineup:
    projects: Mapping[str, Project]
    """By the name of each side."""
    repeats: bool
    """Whether cases get further trials until the sides are told apart."""
    one_budget: bool
    """Whether the limits hold for all sides together, and not for each."""

    @property
    def patience(self) -> Patience:
        noisy = [project for project in self.projects.values() if project.router.noisy]
        if not (self.repeats and noisy and len(self.projects) > 1):
            return ONE_TRIAL
        return min(PATIENCE[project.effort] for project in noisy)

    @property
    def folders(self) -> dict[str, str]:
        """One for each side, though their names may differ only in what a file name cannot hold."""
        folders: dict[str, str] = {}
        for place, name in enumerate(self.projects, 1):
            folder = safe_id(name).strip(".")[:80]
            is_free = folder and folder.casefold() not in map(str.casefold, folders.values())
            folders[name] = folder if is_free else f"{folder}-{place}"
        return folders


@dataclass
class _Agent:
    """A `Sampler` that starts its router for each batch, so that only one side's model is in use at a time."""

    project: Project
    options: Options
    sharing: list[_Agent] = field(default_factory=list)
    """Those whose spending counts against its limits, itself among them."""
    spend: Spend = field(default_factory=Spend)

    @property
    def width(self) -> int:
        return self.project.settings.concurrency

    async def first_run(self, out: Path | None) -> Run:
        run = await evaluate(self.project, replace(self._within_budget(), out=out))
        self.spend += run.spend
        return run

    async def try_one_case(self) -> None:
        """A wrong name or key then stops it before other sides are paid for. The first run finds the reply cached."""
        project = self.project
        case = min(project.cases, key=lambda case: case.kind != "normal", default=None)
        if case and project.router.calls_model and self.options.cache:
            async with running(project, self._within_budget()) as runner:
                await runner.try_out(Job(project.library, case, 0))
                self.spend += runner.access.budget.spend

    async def run(self, stage: str, jobs: Sequence[Job]) -> list[Result]:
        async with running(self.project, self._within_budget()) as runner:
            results = await runner.run(stage, jobs)
            self.spend += runner.access.budget.spend
        return results

    def _within_budget(self) -> Options:
        return replace(self.options, spent=sum((agent.spend for agent in self.sharing), Spend()))


def forecasts(lineup: Lineup) -> list[dict[str, Any]]:
    """For each side, its first run, and the most that further trials could bring it to."""
    plans = {name: plan_for(project, Options())[1] for name, project in lineup.projects.items()}
    further = lineup.patience.looks(max(len(plan.to_run) for plan in plans.values()))[-1] - 1
    found = []
    for name, project in lineup.projects.items():
        most = forecast(project, plans[name], {case.id: further for case in plans[name].to_run})
        limits = {"most_calls": most["model_calls"], "most_cost_usd": most["cost_usd"]}
        found.append(forecast(project, plans[name]) | {"profile": name} | limits)
    return found


async def compare(lineup: Lineup, options: Options, top: Path) -> Comparison:
    """Each side's first run is stored, with its report, in a folder of `top`."""
    agents = {name: _Agent(project, options) for name, project in lineup.projects.items()}
    for agent in agents.values():
        agent.sharing = list(agents.values()) if lineup.one_budget else [agent]
        plan_for(agent.project, options)  # so that a set-up error on any side comes before all spending
    for agent in list(agents.values())[1:]:
        await agent.try_one_case()
    runs, reports, folders = dict[str, Run](), dict[str, Report](), lineup.folders
    for name, agent in agents.items():
        runs[name] = await agent.first_run(top / folders[name])
        [reports[name]] = publish([runs[name]], Outputs(top / folders[name]))

    sides = {name: _side(agents[name], run) for name, run in runs.items()}
    numbers = trial_numbers((case for side in sides.values() for case in side.cases), "compare")
    contest = Contest(sides, lineup.patience, Numbers(numbers))
    await contest.run("Comparing")

    counted = _counted(sides)
    scores = {n: _scores(runs[n], reports[n], sides[n], counted[n], agents[n].spend, folders[n]) for n in sides}
    skills = _by_skill(sides, counted, contest)
    return Comparison(
        best=contest.best if len(sides) > 1 else list(contest.sides),
        unmeasured=[name for name in sides if name not in contest.sides],
        cut_short=contest.failure,
        repeated=lineup.patience != ONE_TRIAL,
        date=date.today().isoformat(),
        sides=scores,
        differences=contest.pairings,
        skills=skills,
        task_completion={
            skill: row.task_completion
            for skill, row in skills.items()
            if skill and any(rate is not None for rate in row.task_completion.values())
        },
    )


def _side(agent: _Agent, run: Run) -> Side:
    first = list(run.now.results.values())
    side = Side(agent, [result.case for result in first], lambda _: agent.project.library, agent.project.router.noisy)
    side.add(first)
    side.failure = side.failure if first else "it has no cases"
    return side


def _counted(sides: Mapping[str, Side]) -> dict[str, Series]:
    """The trials behind each side's rates, overall and by skill."""
    # A batch that was cut short has only some of the cases, which would then count for more than the others.
    whole = {
        name: {key: own[: side.rounds] for key, own in side.trials.items() if side.rounds}
        for name, side in sides.items()
    }
    # A hard case that errored on one side alone would make that side look the better.
    lost = {key for trials in whole.values() for key, own in trials.items() if all(r.outcome.error for r in own)}
    return {name: {key: own for key, own in trials.items() if key not in lost} for name, trials in whole.items()}


def _scores(run: Run, report: Report, side: Side, counted: Series, spend: Spend, folder: str) -> SideScores:
    """Rates, tokens and time are of the counted trials. Counts of cases, and `cost_usd`, are of its first run."""
    measured = [result for own in counted.values() for result in own if _is_scored(result)]
    fields = structs.asdict(report.totals)
    if side.rounds != 1 or len(counted) < len(side.cases):
        pooled = totals(replace(run.now, results={str(place): result for place, result in enumerate(measured)}))
        rates = (*RATES, *pooled.counts, "counts", "intervals", "tokens_per_case", "median_seconds")
        fields |= {name: getattr(pooled, name) for name in rates}
    dollars = cost(sum((result.usage for result in measured), Usage()), run.now.price)
    paid_for = sum(bool(result.usage.total) for result in measured)
    errors = [result.outcome.error for result in side.results if result.outcome.error]
    return SideScores(
        **fields,
        router=report.router,
        model=report.model,
        proxy=report.proxy,
        notices=report.notices,
        trials=len(measured),
        errored_trials=len(errors),
        error=side.failure or next(iter(errors), ""),
        cost_per_1000_cases=1000 * dollars / paid_for if dollars is not None and paid_for else None,
        spend=spend,
        folder=folder,
    )


def _is_scored(result: Result) -> bool:
    """With no skills, a case that checks no task has nothing to score."""
    outcome = result.outcome
    return not outcome.error and any(outcome.good(score) is not None for score in SCORES)


def _by_skill(sides: Mapping[str, Side], counted: Mapping[str, Series], contest: Contest) -> dict[str, SkillRow]:
    """The cases that expect no skill are under ""."""
    members: dict[str, set[str]] = defaultdict(set)
    for side in sides.values():
        for case in side.cases:
            for skill in case.expected or [""]:
                members[skill].add(case.id)
    lost = {key for name, side in contest.sides.items() for key in side.trials.keys() - counted[name].keys()}
    rows = {}
    for skill, keys in sorted(members.items()):
        own = {name: [trials.get(key, []) for key in sorted(keys - lost)] for name, trials in counted.items()}
        rows[skill] = SkillRow(
            cases=len(keys - lost),
            task_cases=sum(rate_of(trials, "completion") is not None for trials in zip(*own.values(), strict=True)),
            path_correctness={name: rate_of(trials, "path") for name, trials in own.items()},
            task_completion={name: rate_of(trials, "completion") for name, trials in own.items()},
            beaten=sorted(beaten(contest.pairings_on(sorted(keys), among=len(members)))),
        )
    return rows
