"""Which plugin a file belongs to, and which hosts its place is meant for."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from posixpath import basename, dirname, join
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.files import read_text
from evalkit._util.located import parse_json
from evalkit.config.hosts import HOST_OF_FOLDER
from evalkit.project.tree import Tree, normalised, upwards

_MANIFEST = re.compile(
    r"(?:(?P<root>.*)/)??(?P<folder>\.(?:[\w-]+-)?plugin|\.github/plugin)/(?:plugin|marketplace)\.json"
)
_CUSTOMARY = re.compile(r"((?:.*/)?plugins/[^/]+)/skills/")


@dataclass
class Plugin:
    names: list[str] = field(default_factory=list)
    """Its manifest's first. A marketplace or its folder may call it something else."""
    manifests: set[str] = field(default_factory=set)
    """The folders of those that declare it, such as `.claude-plugin`."""


class Plugins:
    def __init__(self, tree: Tree) -> None:
        self._at: dict[str, Plugin] = {}
        manifests = [match for file in tree.data_files if "plugin" in file and (match := _MANIFEST.fullmatch(file))]
        for match in sorted(manifests, key=lambda match: basename(match[0]) != "plugin.json"):
            root, kind, manifest = match["root"] or "", match["folder"], _read(tree, match[0])
            if basename(match[0]) == "plugin.json":
                self._add(root, manifest.get("name"), kind)
            else:
                self._add_marketplace(root, manifest, kind)
        # A manifest is optional.
        for file in tree.skill_files:
            if customary := _CUSTOMARY.match(file):
                self._add(customary[1], None, "")

    def _add(self, folder: str, name: Any, kind: str) -> None:
        plugin = self._at.setdefault(folder, Plugin())
        plugin.manifests.update(filter(None, [kind]))
        given = name if isinstance(name, str) else ""
        plugin.names = list(dict.fromkeys(filter(None, [*plugin.names, given.strip(), basename(folder)])))

    def _add_marketplace(self, root: str, manifest: dict[str, Any], kind: str) -> None:
        for entry in _items(manifest.get("plugins"), dict):
            for source in _items(entry.get("source"), str):
                # Several plugins may share one folder, each with its own list of skills.
                shared = _inside(root, source) == root
                for path in (shared and _items(entry.get("skills"), str)) or ["."]:
                    self._add(_inside(root, join(source, path)), entry.get("name"), kind)

    def _around(self, file: str) -> list[Plugin]:
        return [self._at[folder] for folder in upwards(file) if folder in self._at] if self._at else []

    def name(self, file: str) -> str:
        """That of the nearest plugin around a file, or ""."""
        return next((name for plugin in self._around(file) for name in plugin.names), "")

    def names(self, file: str) -> list[str]:
        """Every prefix under which a host might list the skill in that file."""
        return [name for plugin in self._around(file) for name in plugin.names]

    def hosts(self, file: str) -> set[str]:
        """The hosts whose own folder the file lies in, or else those whose plugin it is part of."""
        own = {HOST_OF_FOLDER[folder] for folder in dirname(file).split("/") if folder in HOST_OF_FOLDER}
        return own or {HOST_OF_FOLDER[kind] for kind in self.manifests(file) if kind in HOST_OF_FOLDER}

    def manifests(self, file: str) -> frozenset[str]:
        return frozenset(kind for plugin in self._around(file) for kind in plugin.manifests)


def _read(tree: Tree, file: str) -> dict[str, Any]:
    """A manifest that cannot be read still marks its folder as a plugin."""
    with suppress(InputError):
        if isinstance(manifest := parse_json(read_text(tree.path(file), file), file), dict):
            return manifest
    return {}


def _items(value: Any, kind: type) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, kind)]


def _inside(root: str, path: str) -> str:
    folder = normalised(join(root, path).removesuffix("/SKILL.md") or ".")
    return "" if folder == "." else folder
