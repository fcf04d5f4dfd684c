"""Write the reports of a command's runs. Every file shows the one verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evalkit._util.files import replacing, write_text
from evalkit.core.run import Run
from evalkit.core.verdict import WORST_FIRST
from evalkit.project.contents import project_root
from evalkit.project.tree import Tree
from evalkit.report.build import reports_of
from evalkit.report.markdown import markdown
from evalkit.report.report import Report
from evalkit.store import folder
from evalkit.store.baseline import profiles_with_baselines
from evalkit.store.runs import read_run


@dataclass(frozen=True)
class Outputs:
    out: Path
    junit: Path | None = None
    csv: bool = False


def cleared_outputs(
    path: str | Path, out: str | Path | None, junit: str | None = None, csv: bool = False, confined: bool = False
) -> Outputs:
    """Where a command's reports will go, with the last command's taken away. Call it before anything can fail."""
    outputs = Outputs(Path(out) if out else default_out(path, confined), Path(junit) if junit else None, csv)
    folder.withdraw_reports(outputs.out, outputs.junit)
    for profile in profiles_with_baselines(Path(path)):
        folder.withdraw_reports(outputs.out / profile)
    return outputs


def default_out(path: str | Path, confined: bool = False) -> Path:
    return Tree(project_root(path), confined).path(folder.DEFAULT_OUT)


def read_runs(top: Path) -> list[Run]:
    """A stored run, and those of the other profiles that the same command checked."""
    first = read_run(top)
    return [first, *(read_run(top / name) for name in first.siblings)]


def worst(reports: Sequence[Report]) -> Report:
    """The one that speaks for the command."""
    return min(reports, key=lambda report: WORST_FIRST.index(report.verdict))


def publish(runs: Sequence[Run], outputs: Outputs) -> list[Report]:
    """With several profiles, each has a folder of its name, and the top one shows the worst."""
    reports = reports_of(runs)
    speaker = worst(reports)
    others = [report for report in reports if report is not speaker]
    for run, report in zip(runs, reports, strict=True):
        if report is speaker:
            _write(run, [report, *others], outputs.out, outputs.csv)
        if others:
            _write(run, [report], outputs.out / run.profile, outputs.csv)
    if outputs.junit:
        from evalkit.report.ci import junit

        with replacing(outputs.junit) as stream:
            stream.write(junit(reports))
    return reports


def _write(run: Run, reports: list[Report], out: Path, csv: bool) -> None:
    from evalkit.report.html import render

    folder.claim(out, folder.PAGE, folder.SUMMARY, *(folder.TABLES if csv else ()))
    write_text(out / folder.PAGE, render(run, reports[0]))
    folder.write_summary(out, "\n".join(map(markdown, reports)))
    if csv:
        from evalkit.report.frames import as_csv

        for name in folder.TABLES:
            write_text(out / name, as_csv(reports[0], name.removesuffix(".csv")))
