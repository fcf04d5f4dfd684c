"""`evalkit merge`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit.cli import shared
from evalkit.workflows.commands import evaluate_all
from evalkit.workflows.merge import Shards
from evalkit.workflows.options import Options
from evalkit.workflows.profiles import gated_projects


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="DIR", help="the folder of each shard's run")
    parser.add_argument("--path", default=".", help="the project's folder (default: here)")
    parser.add_argument("--base", metavar="REF_OR_DIR", help="as the shards of `check` were given it")
    shared.add_gating(parser)
    shared.add_json(parser)
    shared.add_agent(parser)
    shared.add_outputs(parser)


def main(args: Namespace) -> int:
    outputs = shared.outputs(args)
    shards = Shards(args.shards)
    first = shards.first
    if first.invocation.base and not args.base:
        raise InputError(f"the shards were checked with --base {first.invocation.base}. Give `merge` the same.")
    # A stored run never chooses the endpoint, or code to import.
    args.model = args.model or first.now.identity.model
    args.router = args.router or shards.chosen_router()
    opening = gated_projects(args.path, first.profile, shared.overrides(args), args.base, run_code=args.run_code)
    with opening as ([project], notes), shared.progress() as watch:
        options = Options(
            gate=first.gated,
            upgrade=first.upgraded is not None,
            approve=args.approve,
            measured=shards.measured_on(project),
            notes=(*notes, *shards.notes()),
            invocation=shared.invocation(args),
            watch=watch,
        )
        runs = evaluate_all([project], options, outputs.out)
    return shared.conclude(args, runs, outputs)
