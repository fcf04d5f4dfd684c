"""The two sides of a pull request, as folders: its target, and what merging it would give.

Nothing is written to the user's repository. New objects and indexes go to a scratch folder.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.git import git, identity
from evalkit._util.text import listed
from evalkit.core.findings import Finding
from evalkit.core.notes import Behind, NoSharedHistory
from evalkit.store.baseline import FOLDER

_SUBMODULE = "160000"


@dataclass(frozen=True)
class Branches:
    """Each path is the project's folder on that side."""

    target: Path
    merged: Path
    has_commits: bool = False
    """It is a branch with commits that the target lacks, and not the target itself or a mere folder."""
    notes: tuple[Finding, ...] = ()


@contextmanager
def branches(root: Path, base: str) -> Iterator[Branches]:
    """`base` is a git ref or a folder. A ref wins, as a pull request can add a folder of any name."""
    target = git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}")
    if target is None:
        if not Path(base).is_dir():
            raise InputError(f"--base {base} is neither a git ref nor a folder. In CI, fetch the target branch first.")
        if Path(base).resolve() == root:
            raise InputError("--base names the project itself. Give the target branch's ref, or a copy of it.")
        yield Branches(Path(base).resolve(), root)
        return
    with tempfile.TemporaryDirectory(prefix="evalkit-base-") as folder:
        scratch = _Scratch(root, Path(folder).resolve(), base)
        checked_out, fork = scratch.check_out(target, "target"), _fork_point(root, target)
        has_commits = fork != git(root, "rev-parse", "HEAD")
        if fork is None:
            yield Branches(checked_out, root, notes=(NoSharedHistory(base=base),))
        elif fork == target or git(root, "diff", "--quiet", fork, target, "--", ".") is not None:
            yield Branches(checked_out, root, has_commits)
        else:
            yield Branches(checked_out, scratch.merge(target), has_commits, (Behind(base=base),))


def _fork_point(root: Path, target: str) -> str | None:
    """The last commit that HEAD shares with the target. A shallow clone hides HEAD's parents from `merge-base`."""
    header = (git(root, "cat-file", "commit", "HEAD") or "").partition("\n\n")[0]
    return target if f"parent {target}" in header.split("\n") else git(root, "merge-base", "HEAD", target)


class _Scratch:
    def __init__(self, root: Path, folder: Path, base: str) -> None:
        self._root, self._folder, self._base = root, folder, base
        self._prefix = git(root, "rev-parse", "--show-prefix") or ""
        self._git_folder = git(root, "rev-parse", "--absolute-git-dir")
        (folder / "objects").mkdir()
        self._objects = {
            "GIT_OBJECT_DIRECTORY": str(folder / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self._own("objects")),
        }

    def _own(self, name: str) -> Path:
        return (self._root / (git(self._root, "rev-parse", "--git-path", name) or name)).resolve()

    def check_out(self, tree: str, name: str) -> Path:
        (top := self._folder / name).mkdir()
        where = (f"--git-dir={self._git_folder}", f"--work-tree={top}")
        env = self._objects | {"GIT_INDEX_FILE": f"{top}.index"}
        if git(top, *where, "read-tree", "--no-sparse-checkout", "--reset", "-u", tree, env=env) is None:
            raise InputError(f"git cannot check out {self._base}. Fetch it in full.")
        project = top / self._prefix
        if project.resolve() != project or project.is_file():
            raise InputError(f"{self._prefix} is no plain folder in {self._base}. Give the path that it leads to.")
        project.mkdir(parents=True, exist_ok=True)
        return project

    def merge(self, target: str) -> Path:
        """The working tree, uncommitted edits included, merged with the target."""
        flags = ("--write-tree", "--name-only", "--no-messages", "-z")
        done = git(self._root, "merge-tree", *flags, self._commit_working_tree(), target, env=self._objects, ok=(0, 1))
        if not done:
            raise InputError(
                f"this branch is behind {self._base}, and git could not merge the two, which needs git 2.38 or newer. "
                f"Merge {self._base} into the branch first."
            )
        tree, *conflicts = filter(None, done.split("\0"))
        # Two baselines often conflict, but only the target's judges the change.
        if ours := [file for file in conflicts if not file.startswith(("../", f"{FOLDER}/"))]:
            raise InputError(f"this branch conflicts with {self._base} in {listed(ours)}. Merge them, and check again.")
        merged = self.check_out(tree, "merged")
        self._copy_submodules(tree, merged)
        return merged

    def _commit_working_tree(self) -> str:
        index = self._folder / "working.index"
        if self._own("index").exists():
            shutil.copy2(self._own("index"), index)
        env = self._objects | identity("evalkit", "") | {"GIT_INDEX_FILE": str(index)}
        added = git(self._root, "-c", "core.splitIndex=false", "add", "--all", ".", env=env) is not None
        tree = added and git(self._root, "write-tree", env=env)
        if not (commit := tree and git(self._root, "commit-tree", "-p", "HEAD", "-m", "Working tree", tree, env=env)):
            raise InputError(f"git cannot read the working tree to merge it with {self._base}. See `git status`.")
        return commit

    def _copy_submodules(self, tree: str, merged: Path) -> None:
        """git checks out none, so they are taken as the working tree has them."""
        for entry in (git(self._root, "ls-tree", "-r", "-z", tree, env=self._objects) or "").split("\0"):
            path = entry.partition("\t")[2]
            if entry.startswith(_SUBMODULE) and (self._root / path).is_dir() and not (self._root / path).is_symlink():
                shutil.copytree(self._root / path, merged / path, symlinks=True, dirs_exist_ok=True)
