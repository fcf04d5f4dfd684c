"""Set two stored runs or baselines side by side, with no model."""

from dataclasses import replace
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit.core.findings import Finding, Findings
from evalkit.core.notes import NewlyFailing, Remark
from evalkit.core.run import Run
from evalkit.scoring.compare import compare, matched
from evalkit.store.baseline import read_baseline
from evalkit.store.runs import read_run
from evalkit.workflows import audit


def difference(first: Path, second: Path) -> Run:
    earlier, later = _read(first).now, _read(second)
    now = later.now
    earlier = replace(earlier, results=matched(earlier.results.values(), [r.case for r in now.results.values()]))
    notes: list[Finding] = list(audit.errors(now))
    if regressed := compare(earlier, now, later.left_out).regressed:
        notes.append(NewlyFailing(cases=tuple(regressed)))
    if earlier.identity != now.identity:
        notes.append(Remark(text=f"A is from {earlier.identity}, and B from {now.identity}.", severity="info"))
    findings = Findings(notes=tuple(notes))
    return Run(profile=later.profile, now=now, before=earlier, left_out=later.left_out, findings=findings)


def _read(path: Path) -> Run:
    if path.is_dir() or path.name == "run.json":
        return read_run(path if path.is_dir() else path.parent)
    if (baseline := read_baseline(Path(), str(path))) is None:
        raise InputError("does not exist. Name a run's folder or a baseline file.", str(path))
    return Run(profile=path.stem, now=baseline)
