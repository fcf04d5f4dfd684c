"""`evalkit lint`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.secrets import masking_errors
from evalkit.cli import shared
from evalkit.tools.lint import show
from evalkit.tools.lint.run import lint


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--rule", action="append", default=[], metavar="ID", help="only this rule; may be repeated")
    parser.add_argument("--host", metavar="NAME", help="also say which skills this agent CLI cuts or drops")
    parser.add_argument("--all", action="store_true", help="list every finding, folding none")


@masking_errors()
def main(args: Namespace) -> int:
    linted = lint(args.path, args.profile, args.rule, args.host)
    unfold = args.all or bool(args.rule)
    if args.json:
        shared.print_json(show.document(linted))
    else:
        print("\n".join(show.terminal(linted, Path(args.path).as_posix(), unfold)))
        if os.environ.get("GITHUB_ACTIONS") == "true":
            folder = Path(os.path.relpath(args.path, os.environ.get("GITHUB_WORKSPACE"))).as_posix()
            for line in show.annotations(linted, folder, unfold):
                print(line)
    return 1 if any(finding.severity == "error" for finding in linted.findings) else 0
