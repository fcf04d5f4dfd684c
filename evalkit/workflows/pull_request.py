"""`check --base`: a pull request is judged by the target branch's rules, not its own."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import to_builtins

from evalkit._util.errors import InputError
from evalkit._util.git import git
from evalkit.config.settings import Config
from evalkit.core.case import Case
from evalkit.core.findings import Finding, Waiver
from evalkit.core.notes import BeyondProxy, ProfileRemoved, SettingsIgnored, Weakened
from evalkit.core.router import changed_skills, model_view
from evalkit.core.run import Run
from evalkit.core.strictness import is_as_strict
from evalkit.store.baseline import baseline_file, read_baseline
from evalkit.workflows.opening import Project, open_project

APPROVED = "approved by a maintainer"


@contextmanager
def checked_out(root: Path, base: str) -> Iterator[Path]:
    """The project's folder as `base` has it. A git ref wins, as a pull request can add a folder of any name."""
    commit = git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}")
    if commit is None:
        if not Path(base).is_dir():
            raise InputError(f"--base {base} is neither a git ref nor a folder. In CI, fetch the target branch first.")
        yield Path(base).resolve()
        return
    with tempfile.TemporaryDirectory(prefix="evalkit-base-") as scratch:
        tree = Path(scratch, "tree")
        tree.mkdir()
        where = (f"--git-dir={git(root, 'rev-parse', '--absolute-git-dir')}", f"--work-tree={tree}")
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        if git(tree, *where, "read-tree", "--no-sparse-checkout", "--reset", "-u", commit, **index) is None:
            raise InputError(f"git cannot check out {base}. Fetch it in full.")
        yield tree / (git(root, "rev-parse", "--show-prefix") or "")


def reviewed(project: Project, run: Run, approve: bool) -> Run:
    """The run with what the pull request does to the gate itself, and with what a maintainer can let through."""
    target, proposed = open_project(project.home, project.profile), Config(project.root)
    taken_away: list[Finding] = [*_weakened_cases(target, project)]
    if project.profile not in proposed.profiles or not (project.root / baseline_file(project.profile)).exists():
        taken_away.append(ProfileRemoved(profile=project.profile))
    # To approve the removal of a case is to approve whatever becomes of it.
    removed = {note.case for note in taken_away if isinstance(note, Weakened)}
    on_removed = [found for found in run.findings.regressions if run.now.results[found.case].case.former_id in removed]
    on_approval = (*(each.waiver(APPROVED) for each in (*taken_away, *on_removed)), *_proposed_waivers(project, run))
    run = replace(run, findings=run.findings.noting(*taken_away, *_ignored_settings(project, proposed)))
    return replace(run, waivers=on_approval) if approve else replace(run, awaiting_approval=on_approval)


def _weakened_cases(target: Project, proposed: Project) -> Iterator[Weakened]:
    """The cases of the target branch that are gone, or ask for less."""

    def measurable(case: Case) -> Case:
        return case if proposed.settings.judge else case.without_rubrics()

    by_id = {case.id: measurable(case) for case in proposed.cases}
    hashes = {case.hash for case in by_id.values()}
    for old in (measurable(case.renaming(proposed.renamed)) for case in target.cases):
        new = by_id.get(old.id)
        record = proposed.baseline.results.get(old.id) if proposed.baseline else None
        excused = bool(new and new.xfail and not old.xfail and not (record and record.outcome.failing))
        if excused or (old.hash not in hashes and not (new and is_as_strict(new, than=old))):
            yield Weakened(case=old.id, removed=new is None, file=old.file, line=old.line)


def _proposed_waivers(project: Project, run: Run) -> list[Waiver]:
    """Those that the pull request adds to the baseline. One that the target has was written for an earlier finding."""
    file = baseline_file(project.profile)
    project.tree.path(file)
    proposed = read_baseline(project.root, file)
    if proposed is None:
        return []
    earlier = set(project.baseline.waivers if project.baseline else ())
    # What a proxy cannot clear is accepted with no reason, so there the accepting itself is what gets approved.
    unaccepted = changed_skills(proposed.library.borrowing_resources(project.library), project.library, model_view)
    taken_in = [n for n in run.findings.notes if isinstance(n, BeyondProxy) and set(n.skills).isdisjoint(unaccepted)]
    return [*(waiver for waiver in proposed.waivers if waiver not in earlier), *(n.waiver(APPROVED) for n in taken_in)]


def _ignored_settings(project: Project, proposed: Config) -> Iterator[SettingsIgnored]:
    def read(config: Config) -> dict[str, object]:
        settings = to_builtins(config.settings(project.profile, {})) if project.profile in config.profiles else {}
        return {"profiles": config.profiles, **settings, "renamed": None}

    old, new = read(Config(project.home)), read(proposed)
    if keys := sorted(key for key in {*old, *new} if old.get(key) != new.get(key)):
        yield SettingsIgnored(keys=tuple(keys))
