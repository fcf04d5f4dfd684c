"""`evalkit fix`."""

import asyncio
import difflib
from argparse import ArgumentParser, Namespace
from collections import defaultdict

from evalkit._util.errors import InputError
from evalkit._util.text import count, listed, one_line
from evalkit.cli import shared
from evalkit.routers.registry import name_of
from evalkit.tools.bench import Bench
from evalkit.tools.fix import Proposal, propose
from evalkit.tools.rewrite import overwrite, with_description
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options
from evalkit.workflows.sampling import running


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("skill", metavar="SKILL", help="the skill whose description to mend")
    shared.add_project(parser)
    parser.add_argument("--apply", action="store_true", help="write the new description into the skill's file")
    shared.add_agent(parser)


def main(args: Namespace) -> int:
    project = open_project(args.path, args.profile, shared.overrides(args))
    skill = project.library[project.chosen([args.skill])[0]]
    if not any(skill.name in case.expect.names for case in project.cases):
        remedy = "Edit its description by hand, or give it cases first."
        raise InputError(f"no case names {skill.name}, so nothing would show that a rewrite still fits it. {remedy}")
    path = project.tree.path(skill.file)
    stored = path.read_bytes()
    with shared.progress() as watch:
        proposal = asyncio.run(_propose(project, skill.name, Options(cache=not args.no_cache, watch=watch)))
    diff: list[str] = []
    if proposal.description:
        old = stored.decode()
        new = with_description(old, skill, proposal.description)
        diff = list(
            difflib.unified_diff(
                old.splitlines(), new.splitlines(), f"a/{skill.file}", f"b/{skill.file}", lineterm="", n=1
            )
        )
        if args.apply:
            if path.read_bytes() != stored:
                raise InputError("changed while the fix was measured. Run again.", skill.file)
            overwrite(path, new)
    proxy = not project.router.noisy
    if args.json:
        applied = bool(diff and args.apply)
        shared.print_json({"format": 1, "proxy": proxy, **vars(proposal), "diff": "\n".join(diff), "applied": applied})
    else:
        print(f"Router: {name_of(project.settings)}, a proxy for a model's choice.\n" if proxy else "", end="")
        _show(proposal, diff, args.apply)
    return 1 if proposal.refusal else 0


async def _propose(project: Project, name: str, options: Options) -> Proposal:
    async with running(project, options) as runner:
        return await propose(Bench(project, runner), name, runner.access.model() if project.settings.model else None)


def _show(proposal: Proposal, diff: list[str], applied: bool) -> None:
    if not (proposal.diagnosis or proposal.description):
        print(one_line(f"Nothing to fix: {proposal.skill} gets all its cases, and takes no other's."))
        return
    causes = defaultdict(list)
    for case, cause in proposal.diagnosis.items():
        causes[cause].append(case)
    for cause, cases in causes.items():
        print(one_line(f"{count(len(cases), 'case')}, {cause}: {listed(cases)}"))
    for label, half in (("Picked on", proposal.picking), ("Held out:", proposal.held_out)):
        if half:
            after = f" before, {half['after']} after" if "after" in half else " today"
            print(f"{label} {count(half['cases'], 'case')}: {half['before']} right{after}.")
    if proposal.refusal:
        print(one_line(f"No rewrite is offered: {proposal.refusal}."))
        thieves = [cause.removeprefix("stolen by ") for cause in causes if cause.startswith("stolen by ")]
        if thieves:
            print(one_line(f"The fault may be the thief's: narrow the description of {thieves[0]}."))
        return
    print("", *(line[0] + one_line(line[1:]) for line in diff), "", sep="\n")
    print("This takes back what fails the gate." if proposal.undoes else "No other skill regresses.")
    print("Applied. Next: evalkit check" if applied else "Next: the same command with --apply")
