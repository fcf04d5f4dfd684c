"""`check --base`: a pull request is judged by the target branch's rules, not its own."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import to_builtins

from evalkit._util.errors import InputError, place
from evalkit._util.git import git
from evalkit._util.text import count, listed
from evalkit.config.settings import Config
from evalkit.core.case import Case, Expect
from evalkit.core.results import Findings, Notice
from evalkit.project.load import Project
from evalkit.store.baseline import baseline_file, read_baseline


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


def weakened_cases(target: Project, proposed: Project, approved: bool) -> list[Notice]:
    """A notice if any case of the target branch is gone, or asks for less."""
    by_id = {case.id: case for case in proposed.cases}
    hashes = {case.hash for case in proposed.cases}
    lost = []
    for old in (case.renaming(proposed.settings.renamed) for case in target.cases):
        new = by_id.get(old.id)
        if old.hash not in hashes and not (new and _as_strict(old, new)):
            lost.append(f"{old.id} ({'weakened or reworded' if new else 'removed'}, {place(old.file, old.line)})")
    if not lost:
        return []
    text = f"{count(len(lost), 'case')} removed or weakened: {listed(lost, 10)}. "
    if approved:
        return [Notice(level="info", text=text + "Approved.")]
    return [Notice(level="fail", text=text + "Restore them, or have a maintainer run the check with --approve.")]


def ignored_settings(project: Project) -> list[Notice]:
    """A notice if the pull request changes settings, which this run did not use."""
    sides = []
    for config in (Config(project.home), Config(project.root)):
        settings = to_builtins(config.settings(project.profile, {})) if project.profile in config.profiles else {}
        sides.append({"profiles": config.profiles, **settings, "renamed": None})
    if changed := sorted(key for key in {*sides[0], *sides[1]} if sides[0].get(key) != sides[1].get(key)):
        text = f"this change to the config is not measured until it is merged: {listed(changed)}. "
        return [Notice(level="warning", text=text + "Run `evalkit check` without --base to try it.")]
    return []


def _as_strict(old: Case, new: Case) -> bool:
    if old.inputs != new.inputs or old.full > new.full or (old.isolated and old.isolated != new.isolated):
        return False
    return all(_asks_as_much(was.expect, now.expect) for was, now in zip(old.steps, new.steps, strict=True))


def _asks_as_much(old: Expect, new: Expect) -> bool:
    was, now = to_builtins(old), to_builtins(new)
    if not set(now.pop("allow", ())) <= set(was.pop("allow", ())) or old.too_long != new.too_long:
        return False
    outputs = was.pop("output", {}), now.get("output", {})
    growing = ("contains", "not_contains", "regex", "fields", "rubric")
    return _kept(was, now, ("forbid", "never_calls", "files")) and _kept(*outputs, growing)


def _kept(was: dict[str, object], now: dict[str, object], growing: tuple[str, ...]) -> bool:
    """Every check is as it was, but for lists under the `growing` keys, which may have gained items."""

    def items(value: object) -> list[object]:
        return list(value.items()) if isinstance(value, dict) else list(value) if isinstance(value, list) else []

    return all(
        all(item in items(now.get(key)) for item in items(value)) if key in growing else value == now.get(key)
        for key, value in was.items()
    )


def honour_acceptances(project: Project, findings: Findings) -> list[Notice]:
    """Under --approve, pass the regressions that the pull request's own baseline accepts with a reason."""
    file = baseline_file(project.profile)
    project.tree.path(file)
    proposed = read_baseline(project.root, file, project.settings.renamed)
    reasons = {key: result.reason for key, result in proposed.results.items() if result.reason} if proposed else {}
    accepted = [found for found in findings.regressions if found.case in reasons]
    findings.regressions = [found for found in findings.regressions if found.case not in reasons]
    return [Notice(level="info", text=f"approved regression in {f.case}: {reasons[f.case]}") for f in accepted]
