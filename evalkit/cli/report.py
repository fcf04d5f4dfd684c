"""`evalkit report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.files import make_ignored_folder
from evalkit.cli import shared
from evalkit.report.files import write_reports
from evalkit.store.runs import DEFAULT_OUT, read_run


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder, or a run's")
    parser.add_argument("--from", dest="source", metavar="DIR", help="the run's folder (default: reports/latest)")
    shared.add_json(parser)
    shared.add_outputs(parser)


def main(args: Namespace) -> int:
    folder = Path(args.source or args.path)
    if not args.source and not (folder / "run.json").is_file():
        folder /= DEFAULT_OUT
    run, out = read_run(folder), Path(args.out or folder)
    make_ignored_folder(out)
    result = write_reports(run, out)
    shared.export(args, result, out)
    if args.json:
        shared.print_json(result)
    else:
        shared.print_summary(args, result, out, advise=False)
    return 0
