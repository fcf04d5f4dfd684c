"""`evalkit merge`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit.cli import shared
from evalkit.routers import ROUTERS
from evalkit.workflows.commands import gated_projects, out_folder, reported
from evalkit.workflows.evaluate import Options
from evalkit.workflows.merge import Shards


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="DIR", help="the folder of each shard's run")
    parser.add_argument("--path", default=".", help="the project's folder (default: here)")
    parser.add_argument("--base", metavar="REF_OR_DIR", help="as the shards of `check` were given it")
    parser.add_argument("--approve", action="store_true", help="with --base: allow removed or weakened cases")
    shared.add_json(parser)
    shared.add_agent(parser)
    shared.add_outputs(parser)


def main(args: Namespace) -> int:
    shards = Shards(args.shards)
    first = shards.first
    # A stored run never chooses the endpoint, or code to import.
    args.model = args.model or first.now.identity.model
    args.router = args.router or (first.now.identity.router if first.now.identity.router in ROUTERS else None)
    with gated_projects(args.path, first.profile, shared.overrides(args), args.base) as ([project], _):
        out = out_folder(project, args.out)
        options = Options(
            gate=first.findings is not None, out=out, upgrade=first.upgraded is not None, approve=args.approve
        )
        options.shards, options.notices = shards, list(shards.notices())
        with shared.progress() as options.watch:
            run, result = reported(project, options)
    shared.conclude(args, result, out)
    return run.exit_code
