"""`evalkit keep`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.text import count, listed, one_line
from evalkit.cli import shared
from evalkit.tools.keep import keep_probes


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--from", dest="source", metavar="DIR", help="the check's folder (default: reports/latest)")
    side = parser.add_mutually_exclusive_group()
    side.add_argument("--old", dest="side", action="store_const", const="old", help="expect all where they went before")
    side.add_argument("--new", dest="side", action="store_const", const="new", help="expect all where they go now")


def main(args: Namespace) -> int:
    file, cases = keep_probes(args.path, args.profile, Path(args.source) if args.source else None, args.side)
    if args.json:
        shared.print_json({"format": 1, "file": file and shared.shown_path(file), "cases": cases})
    elif file:
        print(f"Wrote {count(len(cases), 'model-written case')} to {one_line(shared.shown_path(file))}.")
        expected = dict.fromkeys(name for case in cases for name in case.expect.skills or ["no skill"])
        print(one_line(f"They expect {listed(list(expected))}. A model chose that, so read them."))
    else:
        print("The suite has every query that moved already.")
    return 0
