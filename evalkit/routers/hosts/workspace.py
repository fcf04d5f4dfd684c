"""A trial's own folders: a home that holds the library, and a workspace that holds the case's files."""

import re
import shutil
import tempfile
from functools import lru_cache
from pathlib import Path
from posixpath import normpath

import yaml

from evalkit._util.errors import TrialError
from evalkit.core.permissions import in_workspace
from evalkit.core.skill import LISTED_FIELDS, Library, Skill
from evalkit.routers.hosts.listing import folder_of

DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
# Other keys can approve tools, run hooks or change the model, and a skill under test may be a stranger's.
_KEPT_KEYS = ("disable-model-invocation", "user-invocable", "paths")
# Through these, a case's files could configure a host, its runtime or git, and so run code.
_CONFIGURATION = re.compile(
    r"(^|/)(\.(git|agents|codex|claude|opencode|mcp\.json)|opencode\.jsonc?|bunfig\.toml)(/|$)|^\.env(\.|$)",
    re.IGNORECASE,
)


class Workspace:
    def __init__(self, skills_folder: str) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="evalkit-host-")).resolve()
        self.home, self.work, self.scratch = (self.root / name for name in ("home", "work", "tmp"))
        self.skills = self.home / skills_folder

    def fill(self, library: Library, files: dict[str, str]) -> None:
        try:
            # An empty repository ends every host's upward search for a project.
            for folder in (self.skills, self.scratch, self.work / ".git/objects", self.work / ".git/refs"):
                folder.mkdir(parents=True)
            write_file(self.work / ".git/HEAD", "ref: refs/heads/main\n")
            for name, text in files.items():
                if not (path := in_workspace(name)) or _CONFIGURATION.search(path):
                    raise TrialError(f"the case's file {name} could configure the host. Rename it.")
                write_file(self.work / path, text)
            for name, text in installed_files(library).items():
                write_file(self.skills / name, text)
        except (OSError, ValueError) as error:
            raise TrialError(f"cannot write the trial's files ({error}). Check their names and TMPDIR.") from None

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)


def write_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(errors="replace"))


@lru_cache(maxsize=4)
def installed_files(library: Library) -> dict[str, str]:
    """Text by path from the skills' folder. A shared script that would lie outside that is left out."""
    files = {}
    for skill in library:
        for name, text in (skill.resources or {}).items():
            path = normpath(f"{folder_of(skill.name)}/{name}".replace("\\", "/"))
            if not path.startswith(("../", "/")):
                files[path] = text
    return files | {f"{folder_of(skill.name)}/SKILL.md": _skill_file(skill) for skill in library}


def _skill_file(skill: Skill) -> str:
    front = {key: text for key in ("name", *LISTED_FIELDS) if (text := getattr(skill, key))}
    if skill.undescribed:
        del front["description"]
    front |= {key: skill.meta[key] for key in _KEPT_KEYS if key in skill.meta}
    head = yaml.dump(front, Dumper=DUMPER, sort_keys=False, allow_unicode=True, width=2**30)
    return f"---\n{head}---\n{skill.body}\n"
