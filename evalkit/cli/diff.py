"""`evalkit diff`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.text import listed, one_line
from evalkit.cli import shared
from evalkit.report.build import reports_of
from evalkit.store.baseline import baseline_file
from evalkit.tools.diff import difference, ends_of
from evalkit.tools.history import usual_profile
from evalkit.workflows.publish import Outputs, publish

_LABELS = {
    "regressed": "Newly failing",
    "fixed": "Newly passing",
    "new": "New",
    "changed": "Changed",
    "removed": "Removed",
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a run's folder, a baseline, a git ref, REF:FILE, A..B or A...B")
    parser.add_argument("b", metavar="B", nargs="?", help="the later one (default: the baseline on disk)")
    parser.add_argument("--profile", metavar="NAME", help="whose baseline a git ref means")
    parser.add_argument("--out", metavar="DIR", help="also write report.html there")
    shared.add_json(parser)


def main(args: Namespace) -> int:
    first, second = (args.a, args.b) if args.b else ends_of(args.a)
    profile = args.profile or usual_profile(Path())
    run = difference(first, second or baseline_file(profile), profile)
    [report] = publish([run], Outputs(Path(args.out))) if args.out else reports_of([run])
    if args.json:
        shared.print_json(report)
        return 0
    from evalkit.report.terminal import summary

    print(summary(report))
    moved = {label: cases for change, label in _LABELS.items() if (cases := getattr(report.diff, change))}
    for label, cases in moved.items():
        print(one_line(f"{label}: {listed(cases, 20)}"))
    if not moved and not report.totals.errored:
        print("No case went from passing to failing, or back.")
    return 0
