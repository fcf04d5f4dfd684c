"""Which skill a name means, and whose cases a file holds."""

import re
from functools import cached_property
from posixpath import basename, dirname
from typing import Any

from evalkit._util.located import as_typed
from evalkit.project.skills.names import Names
from evalkit.project.skills.plugins import Plugins
from evalkit.project.tree import upwards

_GENERIC = {"eval", "evals", "evaluation", "evaluations", "test", "tests", "cases", "tasks", "triggers", "suites"}
_GENERIC |= {"skills", "routing", ".reach"}
_AFFIX = re.compile(
    r"^(?:evals?|triggers?|tests?)[-_]|[-_](?:evals?|triggers?|tests?|cases|queries|prompts|set)$", re.IGNORECASE
)


class Owners:
    def __init__(
        self, homes: dict[str, str], names: Names, plugins: Plugins, known: set[str], neighbours: dict[str, str]
    ) -> None:
        """`homes` maps a folder to the skill that lives there. `neighbours` adds those that did in the baseline."""
        self.homes, self.names, self.known = homes, names, known
        self._plugins, self._neighbours = plugins, neighbours

    @cached_property
    def bare(self) -> set[bytes]:
        """Each name without its case or hyphens, to look for in a file that has not been parsed."""
        return {name.replace("-", "").encode() for name in self.names.spellings}

    @cached_property
    def _below(self) -> dict[str, set[str]]:
        """The skills under each folder."""
        below: dict[str, set[str]] = {}
        for folder, name in self._neighbours.items():
            for above in upwards(folder):
                below.setdefault(above, set()).add(name)
        return below

    def meant(self, value: Any, file: str = "") -> list[str]:
        """The skills that a value in `file` may mean. There are several only if they share a name."""
        return [] if value is None or isinstance(value, dict | list) else self.names.meant(as_typed(value), file)

    def is_name(self, value: Any) -> bool:
        return bool(self.meant(value))

    def named(self, value: Any, file: str) -> str | None:
        keys = self.meant(value, file)
        return keys[0] if len(keys) == 1 else None

    def of_plugin(self, file: str) -> list[str]:
        """The skills of the plugin that a file lies in, if any."""
        return self.names.in_plugin(self._plugins.name(file))

    def no_skill_means(self, file: str) -> list[str]:
        """What "no skill" forbids in a plugin's evals, which never saw the other plugins. Empty if it means all."""
        own = self.of_plugin(file)
        return own if len(own) < len(self._live) else []

    @cached_property
    def _live(self) -> set[str]:
        return {entry.key for entry in self.names.entries if entry.home is not None}

    def home(self, file: str) -> str | None:
        """The folder of the nearest skill that a file lies in."""
        return next((folder for folder in upwards(file) if folder in self.homes), None)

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
            skill = None if word.lower() in _GENERIC else self.named(word, file)
            # Inside one skill, a file named after another is about the rivalry of the two.
            if skill and (not home or skill in self._below.get(home, ())):
                return skill
        if home is not None:
            return self.homes[home]
        for folder in upwards(dirname(file) if name in ("prompt.md", "prompt.txt", "case.yaml") else file):
            if near := self._below.get(folder):
                return next(iter(near)) if len(near) == 1 else ""
            if basename(folder).lower() not in _GENERIC:
                break
        return ""
