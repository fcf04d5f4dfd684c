"""A case's outright label, which no key that merely looks like a label may overrule.

It is a known spelling of `should_trigger` or of `expected_skill`, or `expect` with a word such as "no-trigger".
"""

import re
from dataclasses import replace
from typing import Any

from evalkit.project.suites.claims import Unusable, listed
from evalkit.project.suites.meanings import senses
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.rows import Row
from evalkit.project.suites.spellings import LABELS, Vocabulary, spelled, squashed, without_remark

FLAG_PARTS = (("should_trigger", True), ("should_not_trigger", False))
ROUTING_LIKE = re.compile(r"(?:expect|should|correct|target|rout|hand|defer|redirect|delegat)", re.IGNORECASE)

_EXPECT = {"expect", "expected", "expectation"}
_WAYS_TO_TRIGGER = set(spelled("explicit implicit contextual"))


class Outright:
    def __init__(self, vocabulary: Vocabulary, owners: Owners, file: str) -> None:
        self._vocabulary, self._owners, self._file = vocabulary, owners, file

    def flag(self, value: Any) -> bool | None:
        """The value of a key that is known to be the label, which may have a remark or say how the skill is called."""
        if not isinstance(value, str) or self._owners.is_name(value):
            return self._vocabulary.flag(value)
        word = without_remark(value)
        return True if squashed(word[:40]) in _WAYS_TO_TRIGGER else self._vocabulary.flag(word)

    def verdict(self, row: Row) -> bool | None:
        """Whether the row says outright that its skill should load."""
        said = set()
        for part, positive in FLAG_PARTS:
            flags = (self.flag(value) for path, value in row.parts.get(part, ()) if self._vocabulary.knows(path))
            if (flag := next((flag for flag in flags if flag is not None), None)) is not None:
                said.add(flag == positive)
        if len(said) > 1:
            raise Unusable("it says both that it should trigger and that it should not")
        words = (self._vocabulary.word(value) for path, value in row.parts.get("hint", ()) if path in _EXPECT)
        return next((each for each in (*said, *words) if each is not None), None)

    def expected(self, row: Row) -> list[str] | None:
        """The skills of this project that the row expects outright. None if it has no such key."""
        values = [
            value for part, found in row.parts.items() for path, value in found if self._expects(part, path, value)
        ]
        return [name for value in values for name in self._skills(value)] if values else None

    def without_side_keys(self, row: Row, verdict: bool | None, owner: str) -> Row:
        """A side key may still forbid other skills, offer stand-ins, or name the skill where nothing else does."""
        expected = self.expected(row)
        if verdict is None and expected is None:
            return row
        wanted = {*(expected or ()), *([owner] if verdict else ())}

        def counts(part: str, path: str, value: Any) -> bool:
            if part not in (*LABELS, "hint") or self._expects(part, path, value):
                return True
            is_known = self._vocabulary.knows(path)
            if part == "forbid" and is_known:
                return True
            if not (named := self._skills(value)):
                # `expected_skill: pdf` with `trigger: false` is a negative.
                is_flag = self.flag(value) is not None
                speaks = "fires" in senses(path) or path == "label" or (is_known and part != "hint")
                return verdict is None and (path == "shouldtrigger" or (is_flag and speaks))
            if part in ("forbid", "should_not_trigger"):
                return is_known or wanted.isdisjoint(named)
            if part == "any_of" and not wanted.isdisjoint(named):
                return True
            if expected is not None:
                return False
            return not owner or (not verdict and (part != "hint" or bool(ROUTING_LIKE.match(path))))

        kept = {part: [each for each in found if counts(part, *each)] for part, found in row.parts.items()}
        return replace(row, parts=kept)

    def _expects(self, part: str, path: str, value: Any) -> bool:
        if part == "hint":
            return path in _EXPECT and bool(self._skills(value))
        return part == "expect" and self._vocabulary.knows(path) and not isinstance(value, bool)

    def _skills(self, value: Any) -> list[str]:
        return [name for item in listed(value) for name in self._owners.meant(item, self._file)]
