"""Which skill a name means, and whose cases a file holds."""

import re
from functools import cached_property
from posixpath import basename, dirname
from typing import Any

from evalkit._util.located import as_typed

_GENERIC = {"eval", "evals", "evaluation", "evaluations", "test", "tests", "cases", "tasks", "triggers", "suites"}
_GENERIC |= {"skills", "routing", ".reach"}
_AFFIX = re.compile(
    r"^(?:evals?|triggers?|tests?)[-_]|[-_](?:evals?|triggers?|tests?|cases|queries|prompts|set)$", re.IGNORECASE
)


def _slug(name: str) -> str:
    return re.sub(r"[\s_]+", "-", name.strip().lower())


class Owners:
    def __init__(self, homes: dict[str, str], known: set[str]) -> None:
        """`homes` maps a folder to the skill that lives there."""
        self.homes, self.known = homes, known

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """Some hosts call a skill by its folder, and people vary the case."""
        folders = {_slug(basename(folder)): name for folder, name in sorted(self.homes.items(), reverse=True) if folder}
        return folders | {_slug(name): name for name in sorted(self.known, reverse=True)}

    @cached_property
    def bare(self) -> set[bytes]:
        """Each name without its case or hyphens, to look for in a file that has not been parsed."""
        return {alias.replace("-", "").encode() for alias in self._aliases}

    @cached_property
    def _below(self) -> dict[str, set[str]]:
        """The skills under each folder."""
        below: dict[str, set[str]] = {}
        for folder, name in self.homes.items():
            for above in _upwards(folder):
                below.setdefault(above, set()).add(name)
        return below

    def named(self, value: Any, home: str = "") -> str | None:
        """The skill that `pdf`, `PDF`, `plugin:pdf`, `/pdf` or `skills/pdf/SKILL.md` means. Of namesakes, `home`."""
        if value is None or isinstance(value, dict | list) or len(text := as_typed(value).strip()) > 300:
            return None
        name: str | None = text
        if text not in self.known:
            path = text.removesuffix("/SKILL.md").rstrip("/")
            last = path if " " in path else re.split(r"[:/$]", path)[-1]
            name = self.homes.get(path) if "/" in path else None
            name = name or self._aliases.get(_slug(text)) or self._aliases.get(_slug(last))
        return home if name and home.startswith(f"{name}@") else name

    def home(self, file: str) -> str | None:
        """The folder of the nearest skill that a file lies in."""
        return next((folder for folder in _upwards(file) if folder in self.homes), None)

    def within_home(self, file: str) -> str:
        """A file's path less its skill's folder, whose name says nothing of what the file is."""
        home = self.home(file)
        return file[len(home) + 1 :] if home else file

    def of(self, file: str) -> str:
        """The skill that a file is named after, lies in, or has as its only neighbour."""
        home = self.home(file)
        *folders, name = self.within_home(file).split("/")
        stem = name.partition(".")[0]
        for word in (stem, _AFFIX.sub("", stem), _AFFIX.sub("", _AFFIX.sub("", stem)), *reversed(folders)):
            skill = None if word.lower() in _GENERIC else self.named(word)
            # Inside one skill, a file named after another is about the rivalry of the two.
            if skill and (not home or skill in self._below.get(home, ())):
                return skill
        if home is not None:
            return self.homes[home]
        for folder in _upwards(dirname(file) if name in ("prompt.md", "case.yaml") else file):
            if near := self._below.get(folder):
                return next(iter(near)) if len(near) == 1 else ""
            if basename(folder).lower() not in _GENERIC:
                break
        return ""


def _upwards(path: str) -> list[str]:
    """The folders above a path, nearest first, ending with the root."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]
