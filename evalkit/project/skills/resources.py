"""Read the files that lie beside a skill into its snapshot, so that no trial touches the disk."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.files import read_text
from evalkit._util.secrets import mask
from evalkit.core.skill import Library, Skill
from evalkit.project.skills.bundles import Bundles
from evalkit.project.tree import Tree, inside

MAX_FILE_BYTES = 256 * 2**10
MAX_SKILL_CHARACTERS = 4 * 2**20

_KEY_FILE = re.compile(
    r"(.*[._-]|api)?(keys?|token|secrets?|credentials?|passwords?|passwd)(\.(txt|json|ya?ml|toml|ini|cfg))?"
    r"|.*\.(pem|env)|id_(rsa|ecdsa|ed25519)",
    re.IGNORECASE,
)


def with_resources(library: Library, tree: Tree) -> Library:
    bundles = Bundles(tree)
    return Library(skill.edited(resources=_resources(skill, bundles)) for skill in library)


def _resources(skill: Skill, bundles: Bundles) -> dict[str, str]:
    home = bundles.tree.path(skill.file).parent
    files: dict[str, str] = {}
    size = 0
    for folder, paths in _folders(skill, bundles):
        for path in sorted(paths, key=lambda path: (not path.is_relative_to(folder / "scripts"), path)):
            name = Path(os.path.relpath(path, home)).as_posix()
            if _may_hold_keys(path, folder):
                continue
            with suppress(InputError):  # binary, or too large to show to a model
                text = mask(read_text(path, name, MAX_FILE_BYTES))
                if (size := size + len(text)) > MAX_SKILL_CHARACTERS:
                    return files
                files[name] = text
    return files


def _may_hold_keys(path: Path, folder: Path) -> bool:
    """A .env file can, a file that is named for them can, and so can whatever a link leads out to."""
    hidden = any(
        part[0] == "." or part.lower() in ("secrets", "credentials") for part in path.relative_to(folder).parts
    )
    return hidden or bool(_KEY_FILE.fullmatch(path.name)) or not inside(path, folder)


def _folders(skill: Skill, bundles: Bundles) -> Iterator[tuple[Path, list[Path]]]:
    """The skill's own folder and each shared one that it declares, with the files in them."""
    root = bundles.tree.root
    home = bundles.tree.path(skill.file).parent
    yield home, [home / name for name in bundles.of(skill)]
    for declared in skill.names_in("shared_scripts"):
        shared = Path(os.path.normpath(home / declared if declared.startswith(".") else root / declared))
        real = shared.resolve()
        if real == root.resolve() or not inside(shared, root) or not shared.is_dir() or ".git" in real.parts:
            raise InputError(f"`shared_scripts` names {declared!r}, which is no folder inside the project.", skill.file)
        below = Path(os.path.relpath(shared, root)).as_posix()
        yield shared, [shared / os.path.relpath(name, below) for name in bundles.under(below, top=True)]
