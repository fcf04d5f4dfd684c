"""Which skill a name means, in a label or a log: `pdf`, `PDF`, `office:pdf`, `/pdf` or `skills/pdf/SKILL.md`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from posixpath import basename
from typing import NamedTuple

_LONGEST_NAME = 300


class Entry(NamedTuple):
    """One variant of a skill, or a skill that is known only by its key."""

    key: str
    name: str
    home: str | None = None
    plugins: tuple[str, ...] = ()
    """The names of its plugin, and then of any plugin around that."""


def slug(name: str) -> str:
    return re.sub(r"[\s_]+", "-", name.strip().lower())


class Names:
    def __init__(
        self,
        entries: Iterable[Entry] = (),
        twins: dict[str, list[str]] | None = None,
        aliases: dict[str, str] | None = None,
    ) -> None:
        self.entries, self._aliases = list(entries), aliases or {}
        self.twins = twins or {}
        """For a skill, its translations that are listed beside it under names of their own."""
        self.keys = {entry.key for entry in self.entries}

    @cached_property
    def _tables(self) -> list[dict[str, list[Entry]]]:
        """Tried in turn: people vary a name's case, some hosts call a skill by its folder, and it may have aliases."""
        exact, loose, folders, aliased = (defaultdict[str, list[Entry]](list) for _ in range(4))
        for entry in self.entries:
            for name in {entry.name, entry.key}:
                exact[name].append(entry)
                loose[slug(name)].append(entry)
            if entry.home:
                folders[slug(basename(entry.home))].append(entry)
        for alias, key in self._aliases.items():
            aliased[slug(alias)] += [entry for entry in exact.get(key, ()) if entry.key == key]
        return [exact, loose, folders, aliased]

    @cached_property
    def _by_home(self) -> dict[str, str]:
        return {entry.home: entry.key for entry in self.entries if entry.home}

    @cached_property
    def _plugins(self) -> set[str]:
        """With the prefixes that are part of a name, as in `git:commit`."""
        return {slug(name) for entry in self.entries for name in (*entry.plugins, *entry.name.split(":")[:-1])}

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        members: dict[str, set[str]] = defaultdict(set)
        for entry in self.entries:
            for name in entry.plugins[:1]:
                members[name].add(entry.key)
        return {name: sorted(keys) for name, keys in members.items()}

    @cached_property
    def spellings(self) -> set[str]:
        return {spelling for table in self._tables[1:] for spelling in table}

    def in_plugin(self, plugin: str) -> list[str]:
        return self._members.get(plugin, [])

    def meant(self, text: str, near: str = "") -> list[str]:
        """The keys that `text` may mean. Namesakes are told apart by their plugin, or by the path `near`."""
        if len(text := text.strip()) > _LONGEST_NAME:
            return []
        path = text.removesuffix("/SKILL.md").rstrip("/")
        if "/" in path and path in self._by_home:
            return [self._by_home[path]]
        found = self._called(text)
        if not found and " " not in path:
            *folders, name = re.split("[/$]", path)
            # A name may hold a colon of its own, so the longest that fits comes first.
            parts = ["", *name.split(":")]
            fits = (self._in(slug(parts[at - 1]), self._called(":".join(parts[at:]))) for at in range(1, len(parts)))
            found = next(filter(None, fits), [])
            near = "/".join(folders) if any(folders) else near
        return _nearest(found, near) if len(found) > 1 else [entry.key for entry in found]

    def one(self, text: str, near: str = "") -> str | None:
        keys = self.meant(text, near)
        return keys[0] if len(keys) == 1 else None

    def _called(self, name: str) -> list[Entry]:
        exact, loose, folders, aliased = self._tables
        return exact.get(name) or loose.get(word := slug(name)) or folders.get(word) or aliased.get(word) or []

    def _in(self, prefix: str, entries: list[Entry]) -> list[Entry]:
        """Those that `prefix:` can stand before. A skill in no plugin here may be installed as part of any."""
        if not prefix:
            return entries
        nearest = [entry for entry in entries if entry.plugins and prefix == slug(entry.plugins[0])]
        within = [
            entry for entry in entries if prefix in map(slug, (*entry.plugins, *(entry.home or "").split("/")[:-1]))
        ]
        loose = [entry for entry in entries if not entry.plugins and prefix not in self._plugins]
        return nearest or within or loose


def _nearest(entries: list[Entry], near: str) -> list[str]:
    """Those with most folders in common with `near`. Failing that, a bare name means the skill that is in no plugin."""
    folders = set(near.split("/")) - {"", "skills", "plugins"}

    def closeness(entry: Entry) -> tuple[bool, int, bool]:
        around = {*(entry.home or "").split("/")[:-1], *entry.plugins}
        return near.startswith(f"{entry.home}/"), len(folders & around), not entry.plugins

    best = max(map(closeness, entries))
    return list(dict.fromkeys(entry.key for entry in entries if closeness(entry) == best))
