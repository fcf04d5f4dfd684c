"""Turn the skill files of a project into one library."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from posixpath import basename, dirname, join, splitext

from evalkit._util.errors import InputError
from evalkit._util.files import read_text
from evalkit.config.hosts import NEED_NO_DESCRIPTION
from evalkit.core.notes import VariantGone, VariantUnmeasured
from evalkit.core.skill import Library, Skill
from evalkit.project.skills.choice import Chooser, variant_of
from evalkit.project.skills.parse import MAX_SKILL_BYTES, YAML_SUFFIXES, parse_skill
from evalkit.project.skills.plugins import Plugins
from evalkit.project.skills.variants import Copy, families
from evalkit.project.tree import TEST_FOLDERS, Tree, among_tests, normalised, under

_TOP_KEY = re.compile(rb"""^(?:\xef\xbb\xbf)?["']?(\w+)["']?[ \t]*:""", re.MULTILINE)
_OWN_TESTS = re.compile(r"(.*)/(?:evals?|tests?)/")
_NOT_SKILLS = {"agents", ".github", "recipes", *TEST_FOLDERS}


@dataclass
class Found:
    """Every skill found in a project, before a profile picks from them."""

    plugins: Plugins
    tested: set[str]
    """The folders that have evals or tests of their own."""
    files: set[str]
    """Every skill file, of whichever profile, and whether or not it loads."""
    skills: list[Skill] = field(default_factory=list)
    broken: list[InputError] = field(default_factory=list)


def read_skills(tree: Tree, root_name: str = "", host: str = "") -> Found:
    """`host` is the agent CLI that the profile names."""
    tests = (_OWN_TESTS.match(file) for file in (*tree.data_files, *tree.text_files))
    files = (*tree.skill_files, *_yaml_skills(tree))
    found = Found(Plugins(tree), {match[1] for match in tests if match}, set(files))
    for file in files:
        name = basename(home_of(file)) or root_name or tree.root.name
        lenient = host in NEED_NO_DESCRIPTION or not NEED_NO_DESCRIPTION.isdisjoint(found.plugins.hosts(file))
        try:
            skill = parse_skill(read_text(tree.path(file), file, MAX_SKILL_BYTES), file, name, lenient)
        except InputError as error:
            found.broken.append(error)
        else:
            found.skills.append(skill.edited(plugin=plugin) if (plugin := found.plugins.name(file)) else skill)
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


@dataclass
class Selection:
    library: Library
    homes: dict[str, str]
    """The key of the skill that lives in each folder, variants included."""
    notes: list[str] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)
    """The key that each variant would have as a skill of its own, with its skill's key."""
    unseen_changes: list[VariantUnmeasured | VariantGone] = field(default_factory=list)


def select(found: Found, folders: Sequence[str], earlier: Library | None = None, host: str = "") -> Selection:
    """The skills under `folders`. A later folder's skill replaces an earlier folder's of the same name and plugin.

    `earlier` is the baseline's library, and `host` the agent CLI that the profile names.
    """
    tested = (copy_of(skill) for skill in found.skills if home_of(skill.file) in found.tested)
    chooser = Chooser(tested, earlier or Library(), host)
    chosen: dict[str, tuple[Copy, list[Copy]]] = {}
    homes: dict[str, str] = {}
    for folder in map(normalised, folders):
        skills = [skill for skill in found.skills if under(skill.file, folder)]
        here = sorted((Copy(s, home_of(s.file), found.plugins.manifests(s.file)) for s in skills), key=_precedence)
        taken: set[str] = set()
        for family in sorted(families(here), key=lambda family: not chooser.had_its_name(family)):
            seen = chooser.seen(family)
            key = seen.skill.name
            if key in taken or (key in chosen and seen.in_another_plugin(chosen[key][0])):
                key = qualified(key, family[0].file)
            # An earlier folder may have held this very skill, seen as a translation with another name.
            if (
                (before := homes.get(seen.home, key)) != key
                and before == chosen[before][0].skill.name
                and before not in taken
            ):
                homes |= {copy.home: key for copy in chosen.pop(before)[1]}
            taken.add(key)
            chosen[key] = seen, family
            homes |= {copy.home: key for copy in family}
    library = Library(_as_listed(key, seen, family) for key, (seen, family) in chosen.items())
    selection = Selection(library, homes)
    # A file that has stopped loading is reported as that, and one of another profile is gated there.
    elsewhere = found.files - {copy.file for _, family in chosen.values() for copy in family}
    for key, (seen, family) in chosen.items():
        selection.notes += chooser.remarks(key, seen, family) if len(family) > 1 else ()
        selection.unseen_changes += [*chooser.unmeasured(key, seen, family), *chooser.gone(key, family, elsewhere)]
        if key != seen.skill.name and not seen.in_another_plugin(holder := chosen[seen.skill.name][0]):
            selection.notes.append(
                f"{seen.file}: a different skill is also called {seen.skill.name!r} ({holder.file}). "
                f"This one is listed as {key!r}."
            )
        for copy in family if len(family) > 1 else ():
            former = (copy.skill.name, qualified(copy.skill.name, copy.file))
            selection.merged |= {name: key for name in former if name not in library}
    return selection


def homes_beyond(selection: Selection, everything: Found) -> dict[str, str]:
    """The keys of the skills that a profile leaves out. Another version of one of its own has that one's key."""
    whole = select(everything, ["."])
    ours = {whole.homes[home]: key for home, key in selection.homes.items()}
    homes = {}
    for home, key in whole.homes.items():
        skill, namesake = whole.library[key], selection.library.get(key)
        if key not in ours and namesake and copy_of(skill).in_another_plugin(copy_of(namesake)):
            homes[home] = qualified(key, skill.file)
        else:
            homes[home] = ours.get(key, key)
    return homes


def copy_of(skill: Skill) -> Copy:
    return Copy(skill, home_of(skill.file))


def qualified(name: str, file: str) -> str:
    """The key of a skill whose name another skill has."""
    return f"{name}@{home_of(file) or '.'}"


def written_name(skill: Skill) -> str:
    """Its name without the `@folder` that sets it apart from a namesake."""
    endings = (qualified("", file) for file in (skill.file, *skill.variants))
    return next((skill.name.removesuffix(end) for end in endings if skill.name.endswith(end)), skill.name)


def _as_listed(key: str, seen: Copy, family: list[Copy]) -> Skill:
    if len(family) == 1 and key == seen.skill.name:
        return seen.skill
    variants = {copy.file: variant_of(copy.skill) for copy in family if len(family) > 1}
    return seen.skill.edited(name=key, variants=variants)


def _precedence(copy: Copy) -> tuple[bool, bool, int, str]:
    """Of two skills with one name, the one in a folder of that name, in plain sight, nearest the root keeps it."""
    parts = copy.file.split("/")
    misplaced = basename(copy.home) != copy.skill.name
    return misplaced, any(part.startswith(".") for part in parts), len(parts), copy.file
