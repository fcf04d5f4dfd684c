"""`evalkit report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit.cli import shared
from evalkit.store.folder import DEFAULT_OUT
from evalkit.workflows.publish import Outputs, read_runs


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder, or a run's")
    parser.add_argument("--from", dest="source", metavar="DIR", help="the run's folder (default: reports/latest)")
    shared.add_json(parser)
    shared.add_outputs(parser)


def main(args: Namespace) -> int:
    folder = Path(args.source or args.path)
    if not args.source and not (folder / "run.json").is_file():
        folder /= DEFAULT_OUT
    outputs = Outputs(Path(args.out or folder), Path(args.junit) if args.junit else None, args.csv)
    shared.conclude(args, read_runs(folder), outputs, advise=False)
    return 0
