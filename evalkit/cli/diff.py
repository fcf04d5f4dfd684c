"""`evalkit diff`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.files import make_ignored_folder
from evalkit._util.text import listed, one_line
from evalkit.cli import shared
from evalkit.core.results import Notice, Run, Snapshot
from evalkit.report.files import write_reports
from evalkit.store.baseline import read_baseline
from evalkit.store.runs import read_run


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="the earlier run's folder, or a baseline file")
    parser.add_argument("b", metavar="B", help="the later one")
    parser.add_argument("--out", metavar="DIR", help="also write report.html there")
    shared.add_json(parser)


def main(args: Namespace) -> int:
    earlier, later = _read(Path(args.a)), _read(Path(args.b))
    run = Run(later.now, later.profile, before=earlier.now, left_out=later.left_out)
    if earlier.now.identity != later.now.identity:
        run.notices.append(
            Notice(level="info", text=f"A is from {earlier.now.identity}, and B from {later.now.identity}.")
        )
    if args.out:
        make_ignored_folder(Path(args.out))
    result = write_reports(run, args.out and Path(args.out))
    if result["diff"]["regressed"] or result["totals"]["errored"]:
        result["verdict"] = "regressed" if result["diff"]["regressed"] else "unmeasured"
    if args.json:
        shared.print_json(result)
        return 0
    from evalkit.report.terminal import summary

    print(summary(result))
    for change in ("regressed", "fixed", "new", "changed", "removed"):
        if cases := result["diff"][change]:
            print(one_line(f"{change.capitalize()}: {listed(cases, 20)}"))
    return 0


def _read(path: Path) -> Run:
    if path.is_dir() or path.name == "run.json":
        return read_run(path if path.is_dir() else path.parent)
    baseline: Snapshot | None = read_baseline(Path(), str(path), {})
    if baseline is None:
        raise InputError("does not exist. Name a run's folder or a baseline file.", str(path))
    return Run(baseline, path.stem)
