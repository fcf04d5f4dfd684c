"""Turn the skill files of a project into one library."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from posixpath import basename, dirname, join, splitext

from evalkit._util.errors import InputError
from evalkit._util.files import read_text
from evalkit.core.skill import Library, Skill
from evalkit.project.skills.parse import MAX_SKILL_BYTES, YAML_SUFFIXES, parse_skill
from evalkit.project.tree import TEST_FOLDERS, Tree, among_tests, normalised, under

_TOP_KEY = re.compile(rb"""^(?:\xef\xbb\xbf)?["']?(\w+)["']?[ \t]*:""", re.MULTILINE)
_NOT_SKILLS = {"agents", ".github", "recipes", *TEST_FOLDERS}


@dataclass
class Found:
    """Every skill found in a project, before a profile picks from them."""

    skills: list[Skill] = field(default_factory=list)
    broken: list[InputError] = field(default_factory=list)


@dataclass
class Selection:
    library: Library
    homes: dict[str, str]
    """The name of the skill that lives in each folder, copies included."""
    notes: list[str]


def read_skills(tree: Tree, root_name: str = "") -> Found:
    found = Found()
    for file in (*tree.skill_files, *_yaml_skills(tree)):
        try:
            text = read_text(tree.path(file), file, MAX_SKILL_BYTES)
            found.skills.append(parse_skill(text, file, basename(home_of(file)) or root_name or tree.root.name))
        except InputError as error:
            found.broken.append(error)
    return found


def home_of(skill_file: str) -> str:
    """A skill's folder. That of `skills/pdf.yaml` is `skills/pdf`, whether or not it exists."""
    folder, stem = dirname(skill_file), splitext(basename(skill_file))[0].removesuffix(".skill")
    return folder if stem.lower() == "skill" or stem == basename(folder) else join(folder, stem)


def _yaml_skills(tree: Tree) -> Iterator[str]:
    """Files with `instructions` that are not an agent's config, a test, or a part of another skill."""
    folders = {dirname(file) for file in tree.skill_files}
    for file in tree.data_files:
        if not file.lower().endswith(YAML_SUFFIXES):
            continue
        keys = set(_TOP_KEY.findall(tree.head(file).replace(b"\0", b"")))
        if b"instructions" not in keys or among_tests(file):
            continue
        parts = file.lower().split("/")
        if parts[-1].split(".")[-2] == "skill":
            wanted = dirname(file) not in folders
        elif any("/".join(file.split("/")[:depth]) in folders for depth in range(1, len(parts))):
            wanted = False
        elif "skills" in parts or any(under(file, path) for path in tree.named if path != "."):
            wanted = not keys.isdisjoint({b"name", b"description"})
        else:
            wanted = {b"name", b"description"} <= keys and b"model" not in keys and _NOT_SKILLS.isdisjoint(parts)
        if wanted:
            yield file


def select(found: Found, folders: Sequence[str]) -> Selection:
    """The skills under `folders`. A later folder's skill replaces an earlier folder's of the same name."""
    chosen: dict[str, Skill] = {}
    homes: dict[str, str] = {}
    notes: list[str] = []
    for folder in map(normalised, folders):
        versions: dict[str, dict[str, Skill]] = {}
        here = [skill for skill in found.skills if under(skill.file, folder)]
        for skill in sorted(here, key=_precedence):
            known = versions.setdefault(skill.name, {})
            if skill.hash not in known:
                known[skill.hash] = _qualified(skill) if known else skill
                if len(known) > 1:
                    notes.append(
                        f"{skill.file}: a different skill is also called {skill.name!r} "
                        f"({chosen[skill.name].file}). This one is listed as {known[skill.hash].name!r}."
                    )
                chosen[known[skill.hash].name] = known[skill.hash]
            homes[home_of(skill.file)] = known[skill.hash].name
    return Selection(Library(chosen.values()), homes, notes)


def _precedence(skill: Skill) -> tuple[bool, bool, int, str]:
    """Of two skills with one name, the one in a folder of that name, in plain sight, nearest the root keeps it."""
    parts = skill.file.split("/")
    misplaced = basename(home_of(skill.file)) != skill.name
    return misplaced, any(part.startswith(".") for part in parts), len(parts), skill.file


def _qualified(skill: Skill) -> Skill:
    return skill.edited(name=f"{skill.name}@{home_of(skill.file) or '.'}")
