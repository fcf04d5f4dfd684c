"""`evalkit history`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import date

from evalkit.cli import shared, sheets
from evalkit.project.contents import project_root
from evalkit.report.history import sheet_of
from evalkit.tools.history import history


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--since", type=_date, metavar="DATE", help="start from the baseline of this day, YYYY-MM-DD")
    parser.add_argument("--out", metavar="DIR", help="where report.html goes (default: reports/latest/history)")


def _date(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ArgumentTypeError("write it like 2026-01-31") from None


def main(args: Namespace) -> int:
    result = history(project_root(args.path), args.profile, args.since or "")
    sheets.show(args, result, sheet_of(result), sheets.cleared_folder(args))
    return 0
