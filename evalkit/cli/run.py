"""`evalkit run`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from evalkit.cli import shared
from evalkit.workflows.commands import evaluate_all
from evalkit.workflows.opening import open_project
from evalkit.workflows.options import Options
from evalkit.workflows.planning import dry_run


def arguments(parser: ArgumentParser) -> None:
    shared.add_evaluation(parser)
    parser.add_argument("--drafts", action="store_true", default=None, help="also run cases marked unreviewed")


def main(args: Namespace) -> int:
    outputs = None if args.dry_run else shared.outputs(args)
    project = open_project(args.path, args.profile, shared.overrides(args) | {"drafts": args.drafts})
    options = Options(cache=not args.no_cache, record=args.record, shard=args.shard, invocation=shared.invocation(args))
    if outputs is None:
        return shared.print_forecasts(args, [dry_run(project, options)])
    with shared.progress() as watch:
        runs = evaluate_all([project], replace(options, watch=watch), outputs.out)
    return shared.conclude(args, runs, outputs)
