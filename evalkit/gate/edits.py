"""The edits between two libraries, by skill and by sentence, and the library with any of them undone."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import zip_longest
from posixpath import dirname, join, normpath
from typing import Any, Literal

from evalkit._util.sentences import sentences, squeezed
from evalkit.core.findings import Blame
from evalkit.core.router import View, changed_skills
from evalkit.core.skill import LISTED_FIELDS, Library, Skill

_SIMILAR = 0.5
_MOST_PAIRED = 50
"""In a longer stretch of changed sentences, they pair off in order. Comparing them all would take too long."""


@dataclass(eq=False)
class Edit:
    """One sentence, key or file of a skill that changed."""

    kind: Literal["name", "text", "meta", "resources"]
    field: str
    """The text's field, the frontmatter's key, or the file's path."""
    old: str = ""
    new: str = ""


class SkillChange:
    """How one skill differs. Either side may be absent."""

    def __init__(self, key: str, old: Skill | None, new: Skill | None, view: View) -> None:
        self.key, self.old, self.new, self._view = key, old, new, view

    @property
    def bears_on_every_case(self) -> bool:
        """If not, only a case that loads the skill can feel it."""
        if not (self.old and self.new):
            return True
        old, new = self._view(self.old), self._view(self.new)
        return old.listed != new.listed or new.always_loaded

    @cached_property
    def edits(self) -> list[Edit]:
        """All the sentences of an added skill's listing count as added."""
        old, new = self.old, self.new
        if new is None:
            return []
        edits = [piece for pieces in self._texts.values() for piece in pieces if isinstance(piece, Edit)]
        if old is None:
            return edits
        if old.name != new.name:
            edits.insert(0, Edit("name", "name", old.name, new.name))
        edits += [Edit("meta", key) for key in _changed_keys(old.meta, new.meta)]
        return edits + [Edit("resources", path) for path in _changed_keys(old.resources or {}, new.resources or {})]

    def listed_edits(self) -> list[Edit]:
        """Those that a case can feel without loading the skill."""
        assert self.new
        if self._view(self.new).always_loaded:
            return self.edits
        today = self._view(self.new).listed
        body = [edit for edit in self.edits if edit.field == "body" and edit.kind == "text"]
        others = [edit for edit in self.edits if edit.field != "body" or edit.kind != "text"]
        listed = [edit for edit in others if edit.kind == "text" or self._view(self.undoing([edit])).listed != today]
        return listed + body if body and self._view(self.undoing(body)).listed != today else listed

    def undoing(self, edits: Collection[Edit]) -> Skill:
        assert self.new
        undone, changes = set(edits), dict[str, Any]()
        for edit in undone:
            if edit.kind == "text" and edit.field not in changes:
                changes[edit.field] = _joined(self._texts[edit.field], undone)
            elif edit.kind == "name":
                changes |= {"name": edit.old, "renamed_to": self.key}
            elif edit.kind != "text":
                table = changes.setdefault(edit.kind, dict(getattr(self.new, edit.kind) or {}))
                table.pop(edit.field, None)
                table |= {k: v for k, v in (getattr(self.old, edit.kind) or {}).items() if k == edit.field}
        return self.new.edited(**changes)

    def blame(self, edit: Edit | None = None) -> Blame:
        """Of one edit, or of the whole change."""
        skill = self.new or self.old
        assert skill
        change: Literal["edited", "added", "deleted"] = "edited" if self.old else "added"
        if edit is None:
            return Blame(skill=self.key, change=change if self.new else "deleted", file=skill.file)
        if edit.kind == "resources":
            file = normpath(join(dirname(skill.file), edit.field))
            return Blame(skill=self.key, change=change, field="file", file=file)
        if edit.kind == "meta":
            return Blame(skill=self.key, change=change, field=edit.field, file=skill.file)
        return Blame(
            skill=self.key,
            change=change,
            field=edit.field,
            action="reworded" if edit.old and edit.new else "added" if edit.new else "removed",
            text=squeezed(edit.new or edit.old),
            before=squeezed(edit.old) if edit.new else "",
            file=skill.file,
        )

    @cached_property
    def _texts(self) -> dict[str, list[str | Edit]]:
        """Each changed text, as its unchanged sentences with the edits in their places."""
        fields = (*LISTED_FIELDS, "body") if self.old else LISTED_FIELDS
        sides = {field: (getattr(self.old, field, ""), getattr(self.new, field)) for field in fields}
        return {field: list(_pieces(field, old, new)) for field, (old, new) in sides.items() if old != new}


def skill_changes(was: Library, now: Library, view: View) -> list[SkillChange]:
    return [SkillChange(key, was.by_key.get(key), now.by_key.get(key), view) for key in changed_skills(was, now, view)]


def undoing(changes: Collection[SkillChange], now: Library) -> Library:
    """Today's library with these skills as they were."""
    keys = {change.key for change in changes}
    return Library([*(skill for skill in now if skill.key not in keys), *(each.old for each in changes if each.old)])


def _changed_keys(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))


def _joined(pieces: list[str | Edit], undone: set[Edit]) -> str:
    texts = (piece if isinstance(piece, str) else piece.old if piece in undone else piece.new for piece in pieces)
    # A sentence that used to end the text has no blank after it.
    return "".join(
        f"{text} " if text[-1].isascii() and not text[-1].isspace() else text for text in texts if text
    ).strip()


def _pieces(field: str, before: str, after: str) -> Iterator[str | Edit]:
    old, new = sentences(before), sentences(after)
    matcher = SequenceMatcher(None, list(map(squeezed, old)), list(map(squeezed, new)))
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            yield from new[new_start:new_end]
            continue
        for gone, come in _paired(old[old_start:old_end], new[new_start:new_end]):
            yield come if gone and squeezed(gone) == squeezed(come) else Edit("text", field, gone, come)


def _paired(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Match each new sentence with the old one that it rewords. Between matches, they pair off in order."""
    old_at = new_at = 0
    for index, sentence in enumerate(new if len(new) <= _MOST_PAIRED else ()):
        ahead = old[old_at : old_at + 8]
        likeness = [SequenceMatcher(None, other[:300], sentence[:300], autojunk=False).ratio() for other in ahead]
        if likeness and max(likeness) >= _SIMILAR:
            match = old_at + likeness.index(max(likeness))
            yield from zip_longest(old[old_at:match], new[new_at:index], fillvalue="")
            yield old[match], sentence
            old_at, new_at = match + 1, index + 1
    yield from zip_longest(old[old_at:], new[new_at:], fillvalue="")
