"""Hold a project's skills against its lock file."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from posixpath import dirname, join

from evalkit._util.secrets import mask
from evalkit._util.text import listed
from evalkit.core.skill import Skill
from evalkit.project.skills.bundles import Bundles
from evalkit.store.lock import LOCK_FILE, REMEDY, Entry, changes, read_lock
from evalkit.workflows.opening import Project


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


def entries_of(projects: Sequence[Project]) -> list[Entry]:
    """One lock for all the profiles of a project."""
    entries: dict[tuple[str, str], Entry] = {}
    for project in sorted(projects, key=lambda project: project.profile):
        bundles = Bundles(project.tree)
        for skill in project.library:
            if (key := (skill.name, skill.file)) not in entries:
                entries[key] = entry_of(skill, bundles)
            entries[key].profiles.append(project.profile)
    return [entries[key] for key in sorted(entries)]


def lock_problems(project: Project) -> list[str]:
    """A sentence for each way in which the profile's skills differ from the lock. A damaged lock is an `InputError`."""
    locked = read_lock(project.tree.path(LOCK_FILE), project.profile)
    if locked is None:
        return [f"there is no {LOCK_FILE}. Run `evalkit index` and commit it."]
    if not locked:
        return [f"{LOCK_FILE} has no skill of the profile {project.profile}. {REMEDY}"]
    bundles, problems = Bundles(project.tree), []
    for skill in project.library:
        new = entry_of(skill, bundles)
        if (old := locked.pop(new.name, None)) is None:
            problems.append(f"{new.name} is not in {LOCK_FILE}. {REMEDY}")
        elif old.version != new.version:
            versions = f"{new.version or 'unversioned'}, and {LOCK_FILE} has {old.version or 'no version'}"
            problems.append(f"{new.name} is {versions}. {REMEDY}")
        elif changed := changes(old, new):
            bump = f" Raise its version from {new.version}." if new.version else ""
            problems.append(f"{new.name} differs from {LOCK_FILE} in {listed(changed)}.{bump} {REMEDY}")
    problems += [f"{name} is in {LOCK_FILE}, but is gone or cannot be loaded. {REMEDY}" for name in locked]
    return [mask(problem) for problem in problems]
