"""`evalkit run`."""

from argparse import ArgumentParser, Namespace

from evalkit.cli import shared
from evalkit.project.load import open_project
from evalkit.workflows.commands import out_folder, reported
from evalkit.workflows.evaluate import Options, dry_run


def arguments(parser: ArgumentParser) -> None:
    shared.add_evaluation(parser)
    parser.add_argument("--drafts", action="store_true", default=None, help="also run cases marked unreviewed")


def main(args: Namespace) -> int:
    project = open_project(args.path, args.profile, shared.overrides(args) | {"drafts": args.drafts})
    out = out_folder(project, args.out)
    options = Options(out=out, cache=not args.no_cache, record=args.record, shard=args.shard)
    if args.dry_run:
        return shared.print_forecasts(args, [dry_run(project, options)])
    with shared.progress() as options.watch:
        run, result = reported(project, options)
    shared.conclude(args, result, out)
    return run.exit_code
