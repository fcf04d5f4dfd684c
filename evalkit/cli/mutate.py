"""`evalkit mutate`."""

import asyncio
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from evalkit._util.text import count, listed, one_line, percent
from evalkit.cli import shared
from evalkit.core.trace import Trace
from evalkit.replay.plan import Plan
from evalkit.replay.runner import Watch
from evalkit.report.terminal import table
from evalkit.tools.mutate import Mutant, mutants, try_mutants
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options
from evalkit.workflows.planning import forecast
from evalkit.workflows.sampling import running

_MOST_SHOWN = 30


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--skill", action="append", metavar="NAME", help="only this skill; may be repeated")
    parser.add_argument("--dry-run", action="store_true", help="show the cost, and stop")
    shared.add_agent(parser)


def main(args: Namespace) -> int:
    project = open_project(args.path, args.profile, shared.overrides(args))
    planned = list(mutants(project, project.chosen(args.skill)))
    cases = [case for mutant in planned for stage in mutant.stages for case in stage]
    plan = forecast(project, Plan(to_run=[*project.cases, *cases]))
    cost = f"{shared.cost_of(plan)}, plus confirmation" if plan["model_calls"] else "no model call"
    print(f"{count(len(planned), 'mutant')}: {cost}.", file=sys.stderr if args.json else sys.stdout, flush=True)
    if args.dry_run:
        return shared.print_forecasts(args, [plan]) if args.json else 0
    with shared.progress() as watch:
        result = asyncio.run(_run(project, planned, Options(cache=not args.no_cache), watch))
    shared.print_json(result) if args.json else _show(result)
    return 0 if result["verdict"] == "pass" else 3


async def _run(project: Project, planned: list[Mutant], options: Options, watch: Watch) -> dict[str, Any]:
    watch.stage("Mutants", len(planned))
    async with running(project, options) as runner:
        return await try_mutants(runner, project, planned, lambda: watch.trace(Trace(case="")))


def _show(result: dict[str, Any]) -> None:
    totals, skills = result["totals"], result["skills"]
    worst = sorted(skills, key=lambda name: skills[name]["mutation_score"] or 0)[:_MOST_SHOWN]
    rows = [
        [
            name,
            ", ".join(kind for kind, fate in row["mutants"].items() if fate == "missed") or "-",
            percent(row["mutation_score"]),
        ]
        for name in worst
        for row in [skills[name]]
    ]
    print(f"\n{table(rows, ['skill', 'the gate would miss', 'score'], left=2)}")
    if len(skills) > len(worst):
        print(f"These are the lowest {len(worst)}. --json has all {len(skills):,}.")
    advice = [text for name in worst for text in skills[name]["advice"]][:10]
    print("".join(f"\n- {one_line(text)}" for text in advice))
    by = f"{result['router']}{', a proxy for a model' if result['proxy'] else ''}"
    print(f"\nThe gate catches {totals['caught']:,} of {count(totals['mutants'], 'mutant')}, under {one_line(by)}.")
    if started := result["starters_only"]:
        print(one_line(f"Still uncovered: {listed(started)}. Their starters catch only gross damage."))
    if result["verdict"] != "pass":
        why = result["error"] or (
            "a trial failed, or the budget ran out." if totals["unmeasured"] else "there are no cases."
        )
        print(one_line(f"Not measured: {totals['unmeasured']:,}; {why}"))
    elif started:
        print("Next: evalkit init --model MODEL   # to have real queries written")
    elif advice:
        print("Next: evalkit generate   # to draft the missing cases")
