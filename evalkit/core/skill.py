"""A skill, and a library of them: immutable snapshots that hold all their own text."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import msgspec
from msgspec import field

from evalkit._util.files import digest

LISTED_FIELDS = ("description", "when_to_use", "when_not_to_use")
LOADED_FIELDS = ("input_schema", "output_schema", "permissions", "dependencies", "cooldown")


class Skill(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    name: str
    description: str
    when_to_use: str = ""
    when_not_to_use: str = ""
    version: str = ""
    tags: list[str] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    """Every other key of the frontmatter."""
    body: str = ""
    resources: dict[str, str] | None = None
    """The text files beside it, by path from its folder. None if they were not read."""
    file: str = ""
    """Where it was read, relative to the project and with forward slashes."""

    @cached_property
    def hash(self) -> str:
        """Of everything in the skill's file."""
        return digest(msgspec.structs.replace(self, file="", resources=None), length=12)

    @cached_property
    def loaded_hash(self) -> str:
        """Of what takes effect only once the skill is loaded."""
        return digest(self.body, self.resources or {}, [self.registry(key) for key in LOADED_FIELDS])

    def names_in(self, key: str) -> list[str]:
        """A registry field that lists words, such as `aliases`, from the top level or from `metadata`."""
        value = self.registry(key) or []
        items = value if isinstance(value, list) else re.split("[,，]", str(value))
        return [text for item in items if (text := str(item).strip())]

    def registry(self, key: str) -> Any:
        if not self.meta:
            return None
        nested = self.meta.get("metadata")
        tables = (self.meta, nested if isinstance(nested, dict) else {})
        return next((table[name] for table in tables for name in (key, key.replace("_", "-")) if name in table), None)

    def edited(self, **changes: Any) -> "Skill":
        return msgspec.structs.replace(self, **changes)


class Library:
    """Skills in name order. Iterating gives skills; indexing and `in` take names."""

    def __init__(self, skills: Iterable[Skill] = ()) -> None:
        self._skills = {skill.name: skill for skill in sorted(skills, key=lambda skill: skill.name)}

    def __iter__(self) -> Iterator[Skill]:
        return iter(self._skills.values())

    def __len__(self) -> int:
        return len(self._skills)

    def __contains__(self, name: object) -> bool:
        return name in self._skills

    def __getitem__(self, name: str) -> Skill:
        return self._skills[name]

    def get(self, name: str) -> Skill | None:
        return self._skills.get(name)

    @cached_property
    def names(self) -> list[str]:
        return list(self._skills)

    @cached_property
    def hash(self) -> str:
        return digest([(skill.hash, skill.resources and skill.loaded_hash) for skill in self])

    @cached_property
    def aliases(self) -> dict[str, str]:
        return {alias: skill.name for skill in self for alias in skill.names_in("aliases") if alias not in self}

    def replacing(self, name: str, skill: Skill | None) -> "Library":
        """A copy in which `skill`, or nothing, takes the place of any skill called `name`."""
        return Library([*(other for other in self if other.name != name), *([skill] if skill else [])])
