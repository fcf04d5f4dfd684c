"""`evalkit generate`."""

import asyncio
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.text import count, listed, one_line
from evalkit.cli import shared
from evalkit.project.suites.drafts import write_drafts
from evalkit.routers.registry import PROXY
from evalkit.tools.generate import Drafts, draft
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options
from evalkit.workflows.sampling import running
from evalkit.workflows.writing import Writer, writer_of


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--skill", action="append", metavar="NAME", help="only this skill; may be repeated")
    parser.add_argument(
        "--count",
        type=int,
        choices=range(1, 21),
        default=3,
        metavar="N",
        help="paraphrases, and near misses, for each skill (default 3)",
    )
    parser.add_argument("--out", metavar="FILE", help="the suite to write (default: suites/generated.yaml)")
    shared.add_agent(parser)


def main(args: Namespace) -> int:
    project = open_project(args.path, args.profile, shared.overrides(args) | {"drafts": True, "router": PROXY})
    drafts = asyncio.run(_draft(project, args))
    file = None
    if drafts.cases:
        wanted = Path(args.out) if args.out else project.root / project.suite_folder / "generated.yaml"
        by = " A model wrote and labelled the paraphrases and near misses." if writer_of(project) else ""
        file = shared.shown_path(write_drafts(wanted, f"Written by `evalkit generate`.{by}", drafts.cases))
    if args.json:
        shared.print_json({"format": 1, "file": file, **vars(drafts)})
    else:
        print(one_line(f"Wrote {count(len(drafts.cases), 'draft')} to {file}.") if file else "No case was drafted.")
        shared.print_echoes(drafts.echoes)
        if drafts.seedless:
            print(one_line(f"{listed(drafts.seedless)}: no ordinary case to vary. Write one, or pass --model."))
        if drafts.errors:
            print(one_line(f"{count(len(drafts.errors), 'request')} to the model failed: {drafts.errors[0]}"))
        if file:
            print("Next: evalkit run --drafts   # then review each, and remove its `unreviewed` line")
    return 3 if drafts.errors else 0


async def _draft(project: Project, args: Namespace) -> Drafts:
    async with running(project, Options(cache=not args.no_cache)) as runner:
        writer = Writer(runner, settings, project.cases) if (settings := writer_of(project)) else None
        return await draft(project, project.chosen(args.skill), writer, args.count)
