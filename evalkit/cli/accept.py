"""`evalkit accept`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.text import count, listed, one_line
from evalkit.cli import shared
from evalkit.workflows.commands import accept


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--from", dest="source", metavar="DIR", help="the run's folder (default: reports/latest)")
    parser.add_argument("--case", action="append", default=[], metavar="ID", help="accept this case; may be repeated")
    parser.add_argument("--skill", action="append", default=[], metavar="NAME", help="accept this skill's cases")
    parser.add_argument("--all", action="store_true", help="accept every regression, as for a model upgrade")
    parser.add_argument("--retire", action="store_true", help="let the reason cover only cases that left the suite")
    parser.add_argument("--reason", default="", metavar="TEXT", help="why a regression is meant; the baseline keeps it")


def main(args: Namespace) -> int:
    done = accept(
        args.path,
        profile=args.profile,
        source=args.source,
        cases=args.case,
        skills=args.skill,
        all=args.all,
        reason=args.reason,
        retire=args.retire,
    )
    if args.json:
        shared.print_json({"format": 1, "baselines": done})
        return 0
    for each in done:
        rest = {
            "kept from the old baseline": each.kept,
            "dropped as removed": each.dropped,
            "errored and left out": each.errored,
        }
        print(f"Accepted {count(each.stored, 'case')}{''.join(f'; {n:,} {what}' for what, n in rest.items() if n)}.")
        if each.unaccepted:
            print(f"Not named, so still failing the gate: {listed(each.unaccepted)}. Name each with --case.")
        if each.unjudged:
            print(f"`run` judges no edit, so the next `evalkit check` will judge {count(each.unjudged, 'case')}.")
        if each.waived:
            print(f"The baseline keeps your reason for {count(each.waived, 'finding')}.")
        if each.still_guarded:
            cases = f"{count(len(each.still_guarded), 'case')} ({listed(each.still_guarded)})"
            print(f'No longer in the suite, but still guarded: {cases}. To retire them, accept with --reason "...".')
        print(f"Commit it: git add {one_line(shlex.quote(str(Path(args.path, each.file))))}")
    return 0
