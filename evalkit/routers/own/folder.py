"""A trial's folder, for an agent that reads skills from disk: the case's files, and the library under test."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import msgspec
import yaml

from evalkit._util.errors import TrialError
from evalkit._util.secrets import hide_live
from evalkit.agent.session import Session
from evalkit.core.permissions import in_workspace
from evalkit.core.skill import LISTED_FIELDS, Library, Skill
from evalkit.routers.hosts.listing import folder_of
from evalkit.routers.hosts.workspace import DUMPER, installed_files, write_file

SKILLS = ".agents/skills"
MOST_BYTES = 32 * 2**20

# These run code or approve tools, and a skill under test may be a stranger's.
_LEFT_OUT = ("hooks", "allowed-tools")
_LONG_AGO = 1_000_000_000


class _Copy(NamedTuple):
    """A library on disk, and how its files stood when it was written."""

    library: Library
    path: Path
    state: dict[str, tuple[int, int, int]]


class Folders:
    """Each trial gets a new folder. Its skills move on to a later trial's if untouched, as writing them is slow."""

    def __init__(self, concurrency: int) -> None:
        self._spare: list[_Copy] = []
        self._most_spare = 2 * concurrency  # the gate alternates between two libraries

    def of(self, session: Session) -> Path:
        """It is made when first asked for, and lasts for all turns of the trial."""
        if session.folder is None:
            try:
                session.folder = session.cleanup.enter_context(self._filled(session.library, session.files))
            except (OSError, ValueError) as error:
                raise TrialError(f"cannot write the trial's files ({error}). Check their names and TMPDIR.") from None
        return session.folder

    @cached_property
    def _home(self) -> Path:
        home = Path(mkdtemp(prefix="evalkit-skills-"))
        weakref.finalize(self, rmtree, home, ignore_errors=True)
        return home

    @contextmanager
    def _filled(self, library: Library, files: dict[str, str]) -> Iterator[Path]:
        with TemporaryDirectory(prefix="evalkit-agent-", ignore_cleanup_errors=True) as made:
            folder = Path(made).resolve()
            for name, text in files.items():
                if not (path := in_workspace(name)) or f"{path}/".startswith(f"{SKILLS}/"):
                    raise TrialError(f"the case's file {name} lies outside the folder, or among the skills. Rename it.")
                write_file(folder / path, text)
            copy, skills = self._take(library), folder / SKILLS
            skills.parent.mkdir(exist_ok=True)
            copy.path.rename(skills)
            yield folder
            # This is not reached after an error, when the agent may still be at work there.
            with suppress(OSError):
                if _state(skills) == copy.state:
                    skills.rename(copy.path)
                    self._keep(copy)

    def _take(self, library: Library) -> _Copy:
        for place, spare in enumerate(self._spare):
            if spare.library.hash == library.hash:
                return self._spare.pop(place)
        path = Path(mkdtemp(dir=self._home))
        for name, text in _library_files(library).items():
            write_file(path / name, text)
            os.utime(path / name, (_LONG_AGO, _LONG_AGO))  # so that a write shows, however coarse the clock
        return _Copy(library, path, _state(path))

    def _keep(self, copy: _Copy) -> None:
        self._spare.append(copy)
        if len(self._spare) > self._most_spare:
            rmtree(self._spare.pop(0).path, ignore_errors=True)


def _state(folder: Path) -> dict[str, tuple[int, int, int]]:
    """The mode, size and time of all that is in a folder."""
    state, start = {}, len(str(folder))
    for parent, folders, names in os.walk(folder):
        for path in (f"{parent}/{name}" for name in (*folders, *names)):
            status = os.lstat(path)
            state[path[start:]] = status.st_mode, status.st_size, status.st_mtime_ns
    return state


@lru_cache(maxsize=4)
def _library_files(library: Library) -> dict[str, str]:
    """As for a host, but with the rest of the frontmatter, which the user's agent may act on."""
    return installed_files(library) | {f"{folder_of(skill.name)}/SKILL.md": _skill_file(skill) for skill in library}


def _skill_file(skill: Skill) -> str:
    front = {key: value for key in ("name", *LISTED_FIELDS, "version", "tags") if (value := getattr(skill, key))}
    front |= {key: value for key, value in msgspec.to_builtins(skill.meta).items() if key not in _LEFT_OUT}
    head = yaml.dump(front, Dumper=DUMPER, sort_keys=False, allow_unicode=True, width=2**30)
    return f"---\n{head}---\n{skill.body}\n"


def files_in(folder: Path) -> dict[str, str]:
    """The workspace as the agent has left it. No link is followed."""
    files, size = {}, 0
    try:
        for parent, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if Path(parent, name) != folder / SKILLS]
            for path in (Path(parent, name) for name in names):
                if path.is_symlink() or not path.is_file():
                    continue
                if (size := size + path.stat().st_size) > MOST_BYTES:
                    raise TrialError(f"the agent left over {MOST_BYTES // 2**20} MB in its folder. Have it write less.")
                name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")
                files[name] = hide_live(path.read_bytes().decode(errors="replace"))
    except OSError as error:
        raise TrialError(f"cannot read what the agent left in its folder ({error}). Check the permissions.") from None
    return files
