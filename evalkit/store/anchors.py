"""The baseline's libraries on disk. Each text is stored once: an older version of a skill holds only what differs."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from msgspec import field

from evalkit._util.digest import digest
from evalkit._util.shapes import Data
from evalkit.core.skill import Library, Skill


class StoredSkill(Data):
    skill: dict[str, Any]
    hash: str
    body: list[str]
    """A line to an item, for a reviewer's diff."""
    earlier: list[dict[str, Any]] = field(default_factory=list)
    """The fields that differ in each older version that an anchor has."""
    retired: bool = False
    """Only anchors have it."""


def pack(
    library: Library, anchors: Mapping[str, Library], with_files: Collection[str] | None
) -> tuple[list[StoredSkill], dict[str, str]]:
    """The skills, and each anchor as the versions that it has. Files are kept for `with_files`, or for all."""

    def trimmed(skill: Skill) -> Skill:
        return skill if with_files is None or skill.key in with_files else skill.edited(resources=None)

    versions: dict[str, dict[str, Skill]] = defaultdict(dict)
    """By the skill's name, today's first."""
    members: dict[str, list[str]] = defaultdict(list)
    for name, each in (("", library), *sorted(anchors.items())):
        for skill in map(trimmed, each):
            versions[skill.name].setdefault(version := _version(skill), skill)
            members[name].append(version)
    skills = [_stored(*own.values(), retired=name not in library) for name, own in sorted(versions.items())]
    return skills, {name: " ".join(members[name]) for name in sorted(anchors)}


def unpack(skills: list[StoredSkill], anchors: Mapping[str, str]) -> tuple[Library, dict[str, Library]]:
    """An anchor is left out if a merge has lost one of its versions."""
    today, versions = list[Skill](), dict[str, Skill]()
    for entry in skills:
        fields = entry.skill | {"body": "\n".join(entry.body)}
        newest, *earlier = (msgspec.convert(fields | changes, Skill) for changes in ({}, *entry.earlier))
        today += [] if entry.retired else [newest]
        versions |= {_version(skill): skill for skill in (newest, *earlier) if anchors}
    whole = {name: listed.split() for name, listed in anchors.items() if versions.keys() >= set(listed.split())}
    return Library(today), {name: Library(versions[each] for each in listed) for name, listed in whole.items()}


def _version(skill: Skill) -> str:
    return digest(skill, length=8)


def _stored(newest: Skill, *earlier: Skill, retired: bool) -> StoredSkill:
    def changes(old: Skill) -> dict[str, Any]:
        return {key: value for key, value in msgspec.structs.asdict(old).items() if value != getattr(newest, key)}

    return StoredSkill(
        skill=msgspec.to_builtins(newest.edited(body="")),
        hash=newest.hash,
        body=newest.body.split("\n"),
        earlier=list(map(changes, earlier)),
        retired=retired,
    )
