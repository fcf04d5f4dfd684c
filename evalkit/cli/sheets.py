"""The output that `compare`, `sweep` and `history` share: tables or JSON, and a page."""

from argparse import Namespace
from pathlib import Path

from evalkit._util.files import write_text
from evalkit._util.text import one_line
from evalkit.cli import shared
from evalkit.report.plots.sheet import Sheet, as_text
from evalkit.store import folder
from evalkit.workflows.publish import default_out


def cleared_folder(args: Namespace) -> Path:
    """Where the page will go, with the last one taken away. Call it before anything is spent."""
    if not args.out:
        folder.claim(default_out(args.path))
    out = Path(args.out) if args.out else default_out(args.path) / args.command
    folder.claim(out, folder.PAGE)
    folder.withdraw_reports(out)
    return out


def show(args: Namespace, document: object, sheet: Sheet, out: Path) -> None:
    from evalkit.report.plots.page import render

    write_text(out / folder.PAGE, render(sheet))
    if args.json:
        shared.print_json(document)
    else:
        print(f"{as_text(sheet)}\n\nReport: {one_line(shared.shown_path(out / folder.PAGE))}")
