"""The lock file: the version and hashes of every skill, and of the files that ship with it."""

from pathlib import Path
from posixpath import basename

import msgspec
from msgspec import field

from evalkit._util.errors import InputError
from evalkit._util.files import read_text
from evalkit.store.versions import decode, version_of

FORMAT = 1
LOCK_FILE = "evalkit.lock"
WRITER = "evalkit index"

REMEDY = "Run `evalkit index` to write it again."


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


def changes(old: Entry, new: Entry) -> list[str]:
    """The files that differ. Moving a skill changes nothing."""
    others = sorted({file for file, _ in old.files.items() ^ new.files.items()})
    return [basename(new.file)] * (old.hash != new.hash) + others


def lock_text(entries: list[Entry]) -> str:
    return msgspec.json.format(msgspec.json.encode(_File(FORMAT, WRITER, entries)), indent=1).decode() + "\n"


def read_lock(path: Path, profile: str) -> dict[str, Entry] | None:
    """A profile's entries by name, or None if there is no lock file."""
    if not path.exists():
        return None
    text = read_text(path, LOCK_FILE, limit=2**28)
    version_of(text, FORMAT, LOCK_FILE, REMEDY)
    stored = decode(text, _File, LOCK_FILE, REMEDY)
    return {entry.name: entry for entry in stored.skills if profile in entry.profiles}


def refuse_newer(path: Path) -> None:
    """A damaged lock may be written again, but not one from a later evalkit."""
    try:
        read_lock(path, "")
    except InputError as error:
        if not error.problem.endswith(REMEDY):
            raise
