"""The lock file: the version and hashes of every skill, and of the files that ship with it."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from posixpath import basename, dirname, join
from typing import TYPE_CHECKING

import msgspec
from msgspec import field

from evalkit._util.errors import InputError
from evalkit._util.files import decode_stored
from evalkit._util.located import read_text
from evalkit._util.secrets import mask
from evalkit._util.text import listed
from evalkit.core.skill import Skill
from evalkit.project.skills.bundles import Bundles
from evalkit.project.tree import Tree

if TYPE_CHECKING:
    from evalkit.project.load import Project

FORMAT = 1
LOCK_FILE = "evalkit.lock"
WRITER = "evalkit index"

_REMEDY = "Run `evalkit index` to write it again."


class Entry(msgspec.Struct, kw_only=True, omit_defaults=True):
    name: str
    version: str = ""
    file: str
    hash: str
    files: dict[str, str] = field(default_factory=dict)
    """The hash of each other file, by its path from the skill's folder."""
    profiles: list[str] = field(default_factory=list)


class _File(msgspec.Struct):
    format: int
    written_by: str
    skills: list[Entry]


def entry_of(skill: Skill, bundles: Bundles) -> Entry:
    home = dirname(skill.file)
    files = {_printable(file): _hash(bundles.tree.path(join(home, file))) for file in bundles.of(skill)}
    return Entry(
        name=mask(skill.name), version=mask(skill.version), file=_printable(skill.file), hash=skill.hash, files=files
    )


def _printable(name: str) -> str:
    """A file name need not be UTF-8, and JSON must be."""
    return mask(name.encode(errors="backslashreplace").decode())


def _hash(path: Path) -> str:
    """Line ends are normalised in text, so that a checkout on Windows has the same hash."""
    hashed = hashlib.sha256()
    with path.open("rb") as stream:
        binary = b"\0" in stream.peek(1)[:4000]
        while block := stream.read(2**20) + stream.readline(2**20):
            hashed.update(block if binary else block.replace(b"\r\n", b"\n"))
    return hashed.hexdigest()[:32]


def changes(old: Entry, new: Entry) -> list[str]:
    """The files that differ. Moving a skill changes nothing."""
    others = sorted({file for file, _ in old.files.items() ^ new.files.items()})
    return [basename(new.file)] * (old.hash != new.hash) + others


def lock_text(projects: Sequence["Project"]) -> str:
    """One lock for all the profiles of a project."""
    entries: dict[tuple[str, str], Entry] = {}
    for project in sorted(projects, key=lambda project: project.profile):
        bundles = Bundles(project.tree)
        for skill in project.library:
            if (key := (skill.name, skill.file)) not in entries:
                entries[key] = entry_of(skill, bundles)
            entries[key].profiles.append(project.profile)
    stored = _File(FORMAT, WRITER, [entries[key] for key in sorted(entries)])
    return msgspec.json.format(msgspec.json.encode(stored), indent=1).decode() + "\n"


def read_lock(tree: Tree, profile: str) -> dict[str, Entry] | None:
    """A profile's entries by name, or None if there is no lock file."""
    if not (path := tree.path(LOCK_FILE)).exists():
        return None
    stored = decode_stored(read_text(path, LOCK_FILE, limit=2**28), _File, FORMAT, LOCK_FILE, _REMEDY)
    return {entry.name: entry for entry in stored.skills if profile in entry.profiles}


def lock_problems(project: "Project") -> list[str]:
    """A sentence for each way in which the profile's skills differ from the lock. A damaged lock is an `InputError`."""
    locked = read_lock(project.tree, project.profile)
    if locked is None:
        return [f"there is no {LOCK_FILE}. Run `evalkit index` and commit it."]
    if not locked:
        return [f"{LOCK_FILE} has no skill of the profile {project.profile}. {_REMEDY}"]
    bundles, problems = Bundles(project.tree), []
    for skill in project.library:
        new = entry_of(skill, bundles)
        if (old := locked.pop(new.name, None)) is None:
            problems.append(f"{new.name} is not in {LOCK_FILE}. {_REMEDY}")
        elif old.version != new.version:
            versions = f"{new.version or 'unversioned'}, and {LOCK_FILE} has {old.version or 'no version'}"
            problems.append(f"{new.name} is {versions}. {_REMEDY}")
        elif changed := changes(old, new):
            bump = f" Raise its version from {new.version}." if new.version else ""
            problems.append(f"{new.name} differs from {LOCK_FILE} in {listed(changed)}.{bump} {_REMEDY}")
    problems += [f"{name} is in {LOCK_FILE}, but is gone or cannot be loaded. {_REMEDY}" for name in locked]
    return [mask(problem) for problem in problems]


def refuse_newer(tree: Tree) -> None:
    """A damaged lock may be written again, but not one from a later evalkit."""
    try:
        read_lock(tree, "")
    except InputError as error:
        if not error.problem.endswith(_REMEDY):
            raise
