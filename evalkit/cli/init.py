"""`evalkit init`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.text import count, listed, one_line
from evalkit.tools.init import start_project


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder (default: here)")


def main(args: Namespace) -> int:
    written = start_project(Path(args.path))
    print(one_line(f"Wrote {count(len(written), 'file')}: {listed(written)}." if written else "Nothing to add."))
    print(f"Next: evalkit run{'' if args.path == '.' else ' ' + one_line(shlex.quote(args.path))}")
    return 0
