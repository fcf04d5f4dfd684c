"""`evalkit check`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from evalkit._util.errors import InputError
from evalkit.cli import shared
from evalkit.workflows.commands import evaluate_all
from evalkit.workflows.opening import with_guests
from evalkit.workflows.options import Options
from evalkit.workflows.planning import dry_run
from evalkit.workflows.profiles import gated_projects


def arguments(parser: ArgumentParser) -> None:
    shared.add_evaluation(parser)
    parser.add_argument(
        "--base", metavar="REF_OR_DIR", help="judge the merge with the target branch, by its baseline and settings"
    )
    shared.add_gating(parser)
    parser.add_argument(
        "--with",
        dest="guests",
        action="append",
        default=[],
        metavar="FOLDER",
        help="try another pack beside your skills",
    )
    parser.add_argument("--locked", action="store_true", default=None, help="fail if skills differ from the lock file")
    parser.add_argument("--quick", action="store_true", help="only changed skills, their neighbours and no-skill cases")
    parser.add_argument(
        "--advice", action="store_true", help="with no key: only the lexical proxy's advice, and exit 3"
    )
    parser.add_argument("--upgrade", action="store_true", help="measure afresh, to move the baseline to another model")


def main(args: Namespace) -> int:
    outputs = None if args.dry_run else shared.outputs(args)
    if args.approve and not args.base:
        raise InputError("--approve goes with --base. To accept a regression here, use `evalkit accept`.")
    if args.run_code and not args.base:
        raise InputError("--run-code goes with --base. Without that, the project's own code runs anyway.")
    overrides, one_by = shared.overrides(args) | {"lock": args.locked}, "--profile" if args.shard else ""
    with gated_projects(args.path, args.profile, overrides, args.base, one_by, run_code=args.run_code) as (
        projects,
        notes,
    ):
        projects = [with_guests(project, args.guests) for project in projects]
        options = Options(
            gate=True,
            cache=not args.no_cache,
            record=args.record,
            shard=args.shard,
            quick=args.quick,
            upgrade=args.upgrade,
            approve=args.approve,
            advice=args.advice,
            notes=notes,
            invocation=shared.invocation(args),
        )
        if outputs is None:
            return shared.print_forecasts(args, [dry_run(project, options) for project in projects])
        with shared.progress() as watch:
            runs = evaluate_all(projects, replace(options, watch=watch), outputs.out)
    return shared.conclude(args, runs, outputs)
