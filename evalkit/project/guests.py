"""Another pack's skills, tried beside the project's own without being copied in."""

import os
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit.core.skill import Library, Skill
from evalkit.project.skills.discover import read_skills, select
from evalkit.project.skills.resources import with_resources
from evalkit.project.tree import walk


def read_guests(folder: Path, root: Path, own: Library, resources: bool) -> Iterator[Skill]:
    """One whose name is taken competes as `PACK:NAME`, as a plugin's skill does. Their cases are not read."""
    if not folder.is_dir():
        raise InputError("is not a folder. Give --with the folder that holds the other skills.", str(folder))
    tree = walk(folder.resolve(), [], [], confined=False)
    found = read_skills(tree)
    if found.broken:
        problem = found.broken[0]
        raise InputError(problem.problem, str(folder / problem.file), problem.line)
    if not (pack := select(found, ["."], Library(), "").library):
        raise InputError("holds no SKILL.md. Give --with the folder that holds the other skills.", str(folder))
    for skill in with_resources(pack, tree) if resources else pack:
        file = Path(os.path.relpath(tree.root / skill.file, root)).as_posix()
        if skill.name in own and own[skill.name].file == file:
            raise InputError("is part of the project already. Keep the pack outside it, or `exclude` it.", str(folder))
        yield skill.edited(name=_free_name(skill.name, tree.root.name, own), file=file)


def _free_name(name: str, pack: str, taken: Library) -> str:
    """Two packs may be in folders of one name, such as `skills`."""
    numbered = (f"{pack}-{number}:{name}" for number in count(2))
    return next(each for each in chain([name, f"{pack}:{name}"], numbered) if each not in taken)
