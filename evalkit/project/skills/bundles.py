"""Which files belong to a skill."""

import os
from collections.abc import Iterator
from functools import cached_property
from posixpath import basename, dirname, join

from evalkit._util.git import git
from evalkit.core.skill import Skill
from evalkit.project.tree import Tree

CUSTOMARY_FOLDERS = ("scripts", "references", "assets")

_CASE_FOLDERS = {"tests", "evals", "suites"}
_LITTER = {"node_modules", "__pycache__", "venv", "Thumbs.db"}


def has_folder(skill: Skill) -> bool:
    """A skill written as one YAML file has none of its own."""
    return basename(skill.file).lower() == "skill.md"


class Bundles:
    """The files that ship with each skill: not its cases, nested skills, or what git ignores or a tool leaves."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._homes = set(map(dirname, tree.skill_files))

    def of(self, skill: Skill) -> list[str]:
        """Paths from the skill's folder. A skill at the root shares its folder with the whole project."""
        if not has_folder(skill):
            return []
        home = dirname(skill.file)
        files = (file for file in self.under(home, top=True) if file != skill.file)
        return sorted(file[len(home) + bool(home) :] for file in files)

    def under(self, folder: str, top: bool = False) -> Iterator[str]:
        """Paths from the project's root. `top` says that `folder` is a skill's own."""
        try:
            with os.scandir(self.tree.path(folder)) as found:
                entries = list(found)
        except OSError:
            return
        for entry in entries:
            name, path = entry.name, join(folder, entry.name)
            hidden = name.startswith(".") and not name.startswith(".env")
            if hidden or name in _LITTER or (not folder and name not in CUSTOMARY_FOLDERS):
                continue
            if entry.is_dir(follow_symlinks=False):
                if path not in self._homes and not (top and name in _CASE_FOLDERS) and f"{path}/" not in self._ignored:
                    yield from self.under(path)
            elif name.lower() != "skill.md" and os.path.isfile(entry) and path not in self._ignored:  # noqa: PTH113
                yield path

    @cached_property
    def _ignored(self) -> set[str]:
        ignored = git(self.tree.root, "ls-files", "-z", "-oi", "--exclude-standard", "--directory")
        return set((ignored or "").split("\0"))
