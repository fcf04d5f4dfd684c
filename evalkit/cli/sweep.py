"""`evalkit sweep`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from evalkit._util.text import count
from evalkit._util.waiting import wait_for
from evalkit.cli import shared, sheets
from evalkit.report.sweep import sheet_of
from evalkit.tools.sweep import curve_forecast, design, sweep
from evalkit.workflows.opening import open_project, with_guests
from evalkit.workflows.options import Options


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument(
        "--sizes", type=_sizes, metavar="N,N", help="numbers of skills (default: 1, 2, 4 and on to all)"
    )
    parser.add_argument("--skill", action="append", metavar="NAME", help="only this skill's cases; may be repeated")
    parser.add_argument(
        "--with",
        dest="guests",
        action="append",
        default=[],
        metavar="FOLDER",
        help="go on growing with another pack's skills",
    )
    parser.add_argument("--out", metavar="DIR", help="where report.html goes (default: reports/latest/sweep)")
    parser.add_argument("--dry-run", action="store_true", help="say what would run, and the cost")
    shared.add_agent(parser)


def _sizes(text: str) -> list[int]:
    try:
        return [int(size) for size in text.split(",")]
    except ValueError:
        raise ArgumentTypeError("write it like 5,10,20") from None


def main(args: Namespace) -> int:
    project = with_guests(open_project(args.path, args.profile, shared.overrides(args)), args.guests)
    plan = design(project, args.skill, args.sizes)
    if args.dry_run:
        if not args.json:
            print(f"Sizes {', '.join(map(str, plan.sizes))}, with {count(plan.trials, 'trial')} of each case at each.")
        return shared.print_forecasts(args, [curve_forecast(plan)])
    out = sheets.cleared_folder(args)
    with shared.progress() as watch:
        result = wait_for(sweep(plan, Options(cache=not args.no_cache, watch=watch)))
    sheets.show(args, result, sheet_of(result), out)
    return 0 if result.is_whole else 3
