"""The input files that a borrowed case names, as text for its workspace."""

import os
from collections.abc import Iterator
from pathlib import Path
from posixpath import basename, dirname, join
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.files import read_text
from evalkit._util.located import as_typed
from evalkit.project.suites.claims import listed
from evalkit.project.tree import Tree, inside, normalised

MAX_INPUT_BYTES = 2**18
MAX_CASE_CHARACTERS = 2**20
MAX_CASE_FILES = 200


class Inputs:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._texts: dict[str, str] = {}

    def text(self, file: str) -> str:
        """Whatever it returns is sent to a model and kept in the baseline, so a case cannot name just any file."""
        if file not in self._texts:
            self._texts[file] = read_text(self._allowed(file), file, MAX_INPUT_BYTES)
        return self._texts[file]

    def _allowed(self, file: str) -> Path:
        path = self.tree.path(file)
        if not inside(path, self.tree.root):
            raise InputError("lies outside the project.", file)
        parts = Path(os.path.realpath(path)).relative_to(self.tree.root.resolve()).parts
        if ".git" in parts or not parts or parts[-1].startswith("."):
            raise InputError("is hidden, and may hold credentials.", file)
        return path

    def beside(self, file: str) -> list[str]:
        """The names of all else in an eval file's folder."""
        names = sorted(path.name for path in self.tree.path(dirname(file)).iterdir())
        return [name for name in names if name != basename(file) and not name.startswith(".")]

    def gather(self, entries: list[Any], file: str, home: str | None) -> tuple[dict[str, str], list[InputError]]:
        """Text by path in the workspace, and why any file was left out."""
        here = dirname(file)
        # Each tool starts these paths from a different folder.
        starts = [here, *([] if home is None else [home]), dirname(here)]
        starts += [join(folder, name) for folder in (here, dirname(here)) for name in ("fixtures", "files")]
        found: dict[str, str] = {}
        problems: list[InputError] = []
        room = MAX_CASE_CHARACTERS
        for number, (source, name, given) in enumerate(self._all_files(entries, starts, problems)):
            try:
                text = self.text(source) if given is None else given
            except InputError as error:
                problems.append(error)
                text = None
            room -= len(text or "")
            if room < 0 or number >= MAX_CASE_FILES:
                problems.append(InputError(f"is past a case's limit of {MAX_CASE_FILES} files or 1 MB.", source))
                break
            if text is not None:
                found[name] = text
        return found, problems

    def _all_files(
        self, entries: list[Any], starts: list[str], problems: list[InputError]
    ) -> Iterator[tuple[str, str, str | None]]:
        for written, target, given in (each for entry in entries for each in _entries(entry)):
            try:
                files = self._files(written, target, starts) if given is None else [(written, target)]
                yield from ((source, name, given) for source, name in files)
            except InputError as error:
                problems.append(error)

    def _files(self, written: str, target: str, starts: list[str]) -> Iterator[tuple[str, str]]:
        places = (normalised(join(start, written)) for start in (*starts, ""))
        source = next((place for place in places if os.path.lexists(self.tree.root / place)), None)
        if source is None:
            raise InputError("was not found.", normalised(written))
        if not (path := self._allowed(source)).is_dir():
            yield source, target
            return
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(set(folders) - {".git", "node_modules", "__pycache__"})
            for name in sorted(names):
                below = Path(folder, name).relative_to(path).as_posix()
                yield normalised(join(source, below)), normalised(join(target, below))


def _entries(value: Any) -> Iterator[tuple[str, str, str | None]]:
    """Each file's path as written, its path in the workspace, and its text if that is given in place."""
    for entry in listed(value):
        if not isinstance(entry, dict):
            entry = {"path": entry}
        source = next((entry[key] for key in ("src", "source", "path", "name") if entry.get(key)), None)
        if source is None:
            yield from ((path, _kept_inside(path), text) for path, text in entry.items() if isinstance(text, str))
        elif not isinstance(source, dict | list) and "\0" not in as_typed(source):
            target = as_typed(entry.get("dest") or entry.get("path") or source)
            content = entry.get("content")
            yield as_typed(source), _kept_inside(target), None if content is None else as_typed(content)


def _kept_inside(path: str) -> str:
    path = normalised(path)
    return path if not path.startswith(("..", "/")) and ":" not in path else basename(path).strip(".:") or "input"
