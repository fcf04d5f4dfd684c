"""Set two stored runs or baselines side by side, from the disk or from git, with no model."""

import re
from dataclasses import replace
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.git import blobs, git, revisions
from evalkit.core.findings import Finding, Findings
from evalkit.core.notes import NewlyFailing, Remark
from evalkit.core.run import Run
from evalkit.scoring.compare import compare, matched
from evalkit.store.baseline import baseline_file, read_baseline
from evalkit.store.runs import read_run
from evalkit.tools.history import stored_baseline
from evalkit.workflows import audit

_RANGE = re.compile(r"(|.*[^./])(\.\.\.?)(|[^./].*)")
"""No ref has two dots in a row, or a dot or a slash at either end."""


def ends_of(name: str) -> tuple[str, str | None]:
    """As in git, an end that is left out is HEAD, and A...B starts where B left A. What is no range has one end."""
    if Path(name).exists() or not (found := _RANGE.fullmatch(name)):
        return name, None
    first, second = found[1] or "HEAD", found[3] or "HEAD"
    if found[2] == "..":
        return first, second
    if not (fork := git(Path(), "merge-base", "--end-of-options", first, second)):
        raise InputError("has no commit that both ends share. Check the two refs, and fetch their history.", name)
    return fork, second


def difference(first: str, second: str, profile: str) -> Run:
    earlier, later = _read(first, profile).now, _read(second, profile)
    now = later.now
    earlier = replace(earlier, results=matched(earlier.results.values(), [r.case for r in now.results.values()]))
    notes: list[Finding] = list(audit.errors(now))
    if regressed := compare(earlier, now, later.left_out).regressed:
        notes.append(NewlyFailing(cases=tuple(regressed)))
    if earlier.identity != now.identity:
        notes.append(Remark(text=f"A is from {earlier.identity}, and B from {now.identity}.", severity="info"))
    findings = Findings(notes=tuple(notes))
    return Run(profile=later.profile, now=now, before=earlier, left_out=later.left_out, findings=findings)


def _read(name: str, profile: str) -> Run:
    """A path comes before a git ref of the same name."""
    path = Path(name)
    if path.is_dir() or path.name == "run.json":
        return read_run(path if path.is_dir() else path.parent)
    if baseline := read_baseline(Path(), name):
        return Run(profile=path.stem, now=baseline)
    ref, _, file = name.partition(":")
    here = Path()
    if not (commit := git(here, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")):
        raise InputError("does not exist. Name a run's folder, a baseline file, or a git ref that is fetched.", name)
    own = baseline_file(profile)
    # The file may have had another name then.
    places = [file] if file else [f"./{own}", *(each.path for each in reversed(revisions(here, own) or []))]
    for place in dict.fromkeys(places):
        if blob := git(here, "rev-parse", "--verify", "--quiet", f"{commit}:{place}"):
            [contents] = blobs(here, [blob])
            return Run(profile=Path(file).stem or profile, now=stored_baseline(contents, name))
    raise InputError(f"has no {file or own}. `evalkit history` lists the commits that have a baseline.", ref)
