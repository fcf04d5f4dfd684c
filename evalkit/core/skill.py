"""A skill, and a library of them: immutable snapshots that hold all their own text."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import msgspec
from msgspec import field

from evalkit._util.digest import digest
from evalkit._util.shapes import as_boolean

LISTED_FIELDS = ("description", "when_to_use", "when_not_to_use")
LOADED_FIELDS = ("input_schema", "output_schema", "permissions", "dependencies", "cooldown")

_NAME_KEYS = ("skill", "skill_name", "name", "id", "slug", "skill_id", "ref", "path")
_RELATION = re.compile(r"before|after|next|prev(ious)?|(up|down)stream|parent|requires|depends[_-]on|see[_-]also")


class Variant(msgspec.Struct, frozen=True, kw_only=True):
    """What is kept of a skill's copy for another host, or of a translation."""

    hash: str
    listing: str
    """A hash of its entry in the listing."""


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
    plugin: str = ""
    """The plugin that it ships in, if any."""
    variants: dict[str, Variant] = field(default_factory=dict)
    """If it has copies for other hosts or translations: each by its file, this one's included."""
    undescribed: bool = False
    """Its file has no description, so `description` is the first paragraph of its body."""
    renamed_to: str = ""
    """For a skill of the baseline whose name has changed since: its name today."""

    @property
    def key(self) -> str:
        """What cases and traces call it. A model is shown `name`, which in an old library is the old one."""
        return self.renamed_to or self.name

    @property
    def manual_only(self) -> bool:
        """Whether its author keeps it from the model, so that only a person can start it."""
        return bool(self.meta and as_boolean(self.meta.get("disable-model-invocation", False)))

    @cached_property
    def hash(self) -> str:
        """Of everything in the skill's file."""
        return digest(
            msgspec.structs.replace(self, file="", plugin="", variants={}, resources=None, renamed_to=""), length=12
        )

    @cached_property
    def loaded_hash(self) -> str:
        """Of what takes effect only once the skill is loaded."""
        return digest(self.body, self.resources or {}, [self.registry(key) for key in LOADED_FIELDS])

    def names_in(self, key: str) -> list[str]:
        """A registry field that lists words, such as `aliases`, from the top level or from `metadata`."""
        return list(_names(self.registry(key) or []))

    def registry(self, key: str) -> Any:
        if not self.meta:
            return None
        nested = self.meta.get("metadata")
        tables = (self.meta, nested if isinstance(nested, dict) else {})
        return next((table[name] for table in tables for name in (key, key.replace("_", "-")) if name in table), None)

    def edited(self, **changes: Any) -> Skill:
        return msgspec.structs.replace(self, **changes)


def _names(value: Any, listed: bool = False) -> Iterator[str]:
    """People also write `{name: x, why: ...}`, `{x: why}` and `{before: [x, y]}`."""
    if isinstance(value, list):
        yield from (name for item in value for name in _names(item, listed=True))
    elif not isinstance(value, dict):
        items = [str(value)] if listed else re.split("[,，]", str(value))
        yield from (text for item in items if value is not None and (text := item.strip()))
    elif named := [value[key] for key in _NAME_KEYS if value.get(key)]:
        yield from _names(named[0])
    else:
        for key, item in value.items():
            yield from _names(item) if isinstance(item, list) or _RELATION.fullmatch(key) else [key]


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

    @cached_property
    def by_key(self) -> dict[str, Skill]:
        return {skill.key: skill for skill in self}

    @cached_property
    def offered(self) -> Library:
        """The skills that a model may pick from."""
        skills = [skill for skill in self if not skill.manual_only]
        return self if len(skills) == len(self) else Library(skills)

    def key_of(self, name: str) -> str:
        """The key of the skill that a router means by a name or an alias. An invented name stays as it is."""
        skill = self.get(self.aliases.get(name, name))
        return skill.key if skill else name

    def replacing(self, key: str, skill: Skill | None) -> Library:
        """A copy in which `skill`, or nothing, takes the place of the skill with that key."""
        return Library([*(other for other in self if other.key != key), *([skill] if skill else [])])

    def renaming(self, renamed: dict[str, str]) -> Library:
        """A copy whose skills know what they are called today."""
        return Library(skill.edited(renamed_to=renamed.get(skill.key, skill.renamed_to)) for skill in self)

    def borrowing_resources(self, today: Library) -> Library:
        """Files that either side lacks are taken as unchanged: a baseline keeps only those that a case could reach."""
        return Library(
            skill.edited(resources=twin.resources)
            if (twin := today.by_key.get(skill.key)) and None in (skill.resources, twin.resources)
            else skill
            for skill in self
        )
