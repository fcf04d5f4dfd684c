"""`evalkit sweep`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from evalkit._util.text import count, dollars
from evalkit._util.waiting import wait_for
from evalkit.cli import shared, sheets
from evalkit.report.sweep import sheet_of
from evalkit.tools.sweep import design, sweep, sweep_forecast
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
        return _print_forecast(args, sweep_forecast(plan))
    out = sheets.cleared_folder(args)
    with shared.progress() as watch:
        result = wait_for(sweep(plan, Options(cache=not args.no_cache, watch=watch)))
    sheets.show(args, result, sheet_of(result), out)
    return 0 if result.is_whole else 3


def _print_forecast(args: Namespace, plan: dict[str, Any]) -> int:
    if args.json:
        return shared.print_forecasts(args, [plan])
    sizes = ", ".join(map(str, plan["sizes"]))
    print(f"{count(plan['to_run'], 'case')}, with {count(plan['trials'], 'trial')} of each at the sizes {sizes}.")
    if not plan["model_calls"]:
        print("No model call.")
        return 0
    print(f"The curve takes about {count(plan['model_calls'], 'call')} (cost {dollars(plan['cost_usd'])}).")
    if plan["ends_calls"]:
        print(f"Comparing its ends adds up to {plan['ends_calls']:,} (cost {dollars(plan['ends_cost_usd'])}).")
    print("Each suspected fall then gets trials of its own, which can cost more than the curve.")
    print("--effort lean takes fewer, and --max-calls or --max-cost limits the whole.")
    if plan["note"]:
        print(plan["note"])
    return 0
