"""The edits between two libraries, by skill and by sentence, each with a way to undo it alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import zip_longest
from posixpath import dirname, join, normpath
from typing import Any

from evalkit._util.sentences import sentences, squeezed
from evalkit.core.catalogue import entry
from evalkit.core.results import Blame
from evalkit.core.skill import LISTED_FIELDS, LOADED_FIELDS, Library, Skill
from evalkit.routers.hosts.rules import RULES as HOSTS

_SIMILAR = 0.5


@dataclass(eq=False)
class Edit:
    blame: Blame
    library: Library
    """Today's library."""
    restored: Skill | None
    """The skill with this edit undone. None if undoing it means deleting the skill."""

    @cached_property
    def undone(self) -> Library:
        return self.library.replacing(self.blame.skill, self.restored)

    @cached_property
    def listed(self) -> bool:
        """Whether the router can see it before loading anything."""
        current = self.library.get(self.blame.skill)
        return not (current and self.restored) or _shown(current) != _shown(self.restored)

    @cached_property
    def parts(self) -> list["Edit"]:
        """The edit sentence by sentence. All the sentences of an added skill count as added."""
        current = self.library.get(self.blame.skill)
        if current is None:
            return []
        before = self.restored or current.edited(**dict.fromkeys(LISTED_FIELDS, ""))
        parts = []
        if before.name != current.name:
            blame = Blame(skill=current.name, change="edited", field="name", action="reworded", file=current.file)
            blame.text, blame.before = current.name, before.name
            parts.append(Edit(blame, self.library, current.edited(name=before.name)))
        for field in (*LISTED_FIELDS, "body"):
            for old, new, text in _sentence_edits(getattr(before, field), getattr(current, field)):
                blame = Blame(
                    skill=current.name,
                    change=self.blame.change,
                    field=field,
                    action="reworded" if old and new else "added" if new else "removed",
                    text=squeezed(new or old),
                    before=squeezed(old) if new else "",
                    file=current.file,
                )
                parts.append(Edit(blame, self.library, current.edited(**{field: text})))
        for field, old_files, new_files in (
            ("meta", before.meta, current.meta),
            ("resources", before.resources, current.resources),
        ):
            for key in _changed_keys(old_files or {}, new_files or {}) if self.restored else ():
                undone = {name: value for name, value in (new_files or {}).items() if name != key}
                undone |= {key: old_files[key]} if old_files and key in old_files else {}
                blame = Blame(skill=current.name, change="edited", field=key, file=current.file)
                if field == "resources":
                    blame.field, blame.file = "file", normpath(join(dirname(current.file), key))
                parts.append(Edit(blame, self.library, current.edited(**{field: undone})))
        return parts


def _shown(skill: Skill) -> object:
    """Hosts hide a skill by keys of their own, so any key that is not known to act only after a load counts."""
    keys = {key: value for key, value in skill.meta.items() if key not in (*LOADED_FIELDS, "metadata")}
    return entry(skill), keys, [(skill.resources or {}).get(host.policy_file) for host in HOSTS.values()]


def _changed_keys(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))


def skill_edits(was: Library, now: Library, renamed: dict[str, str]) -> list[Edit]:
    earlier = {renamed.get(skill.name, skill.name): skill for skill in was}
    edits = []
    for name in sorted({*earlier, *now.names}):
        old, new = earlier.get(name), now.get(name)
        if not (old and new) or _shown(old) != _shown(new) or old.loaded_hash != new.loaded_hash:
            blame = Blame(skill=name, change="edited" if old and new else "added" if new else "deleted")
            blame.file = (new or earlier[name]).file
            edits.append(Edit(blame, now, old))
    return edits


def _sentence_edits(before: str, after: str) -> Iterator[tuple[str, str, str]]:
    """Each changed sentence: its old text, its new text, and `after` with that one change undone."""
    old, new = sentences(before), sentences(after)
    matcher = SequenceMatcher(None, list(map(squeezed, old)), list(map(squeezed, new)), autojunk=False)
    for tag, old_start, old_end, at, new_end in matcher.get_opcodes():
        for gone, come in _paired(old[old_start:old_end], new[at:new_end]) if tag != "equal" else ():
            pieces = [*new[:at], gone, *new[at + bool(come) :]]
            spaced = (
                piece + " " if piece[-1].isascii() and not piece[-1].isspace() else piece for piece in pieces if piece
            )
            yield gone, come, "".join(spaced).strip()
            at += bool(come)


def _paired(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Match each new sentence with the old one that it rewords. Between matches, they pair off in order."""
    old_at = new_at = 0
    for index, sentence in enumerate(new):
        ahead = old[old_at : old_at + 8]
        likeness = [SequenceMatcher(None, other[:300], sentence[:300], autojunk=False).ratio() for other in ahead]
        if likeness and max(likeness) >= _SIMILAR:
            match = old_at + likeness.index(max(likeness))
            yield from zip_longest(old[old_at:match], new[new_at:index], fillvalue="")
            yield old[match], sentence
            old_at, new_at = match + 1, index + 1
    yield from zip_longest(old[old_at:], new[new_at:], fillvalue="")
