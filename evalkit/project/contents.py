"""The skills and cases of one profile, as they are on disk."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename

from evalkit._util.errors import InputError, suggest
from evalkit.config.hosts import HOST_OF_FOLDER
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.findings import Finding
from evalkit.core.notes import MaybeArchived
from evalkit.core.skill import Library, Skill
from evalkit.project.renames import with_found_renames
from evalkit.project.skills.discover import Found, copy_of, home_of, homes_beyond, read_skills, select, written_name
from evalkit.project.skills.names import Entry, Names
from evalkit.project.skills.variants import side_by_side
from evalkit.project.suites.collect import collect
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.skipped import Skipped
from evalkit.project.tree import Tree, normalised, under, upwards


@dataclass
class Contents:
    tree: Tree
    library: Library
    cases: list[Case]
    skipped: list[Skipped] = field(default_factory=list)
    broken: list[InputError] = field(default_factory=list)
    """Skill files that could not be loaded."""
    notes: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    """Old names that are gone, each with today's."""
    names: Names = field(default_factory=Names)
    unread_checks: list[Skipped] = field(default_factory=list)
    """Checks that were left out of cases which still run."""
    borrowed: set[str] = field(default_factory=set)
    """The eval files in other tools' formats, whose cases the overlay may change."""
    hosts: dict[str, set[str]] = field(default_factory=dict)
    """For each skill, the hosts that its place, or a variant's, is meant for."""
    unseen_changes: list[Finding] = field(default_factory=list)
    """Changes to skills since the baseline that no trial can show."""

    @property
    def root(self) -> Path:
        return self.tree.root

    def chosen(self, names: Sequence[str] | None) -> list[str]:
        """The skills that the user named, or else all."""
        for name in names or ():
            if name not in self.library:
                raise InputError(f"no skill is called {name!r}. {suggest(name, self.library.names)}")
        return list(dict.fromkeys(names or self.library.names))


@dataclass
class Earlier:
    """What the baseline had. A deleted skill's cases still run, and a file that gave cases must still be readable."""

    library: Library = field(default_factory=Library)
    case_files: Collection[str] = ()
    retired: Collection[str] = ()
    """Skills that the target branch's settings name, and that a pull request may have deleted."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """Renames that earlier baselines took in, as a suite may still use the old names."""


def project_root(path: str | Path) -> Path:
    if not Path(path).is_dir():
        raise InputError("is not a folder. Give the folder that holds the skills.", str(path))
    return Path(path).resolve()


def read_contents(
    tree: Tree, settings: Settings, others: Sequence[str], earlier: Earlier, config_file: str
) -> Contents:
    """`others` are the folders that belong to other profiles."""
    # A checkout may be called anything, so a nameless skill at the root keeps the name that the baseline has.
    root_name = next((skill.name for skill in earlier.library if "/" not in skill.file), "")
    host = next((name for name in (settings.router, settings.host) if name and name in HOST_OF_FOLDER.values()), "")
    everything = read_skills(tree, root_name, host)
    found = _without(everything, others, but=settings.skills)
    selection = select(found, settings.skills or ["."], earlier.library, host)
    known_renames = {**earlier.renamed, **selection.merged, **settings.renamed}
    renames = with_found_renames(known_renames, earlier.library, selection.library)
    library = _narrowed(selection.library, settings, renames, earlier.retired, config_file)
    renamed = _live_renames(renames, library)
    if not library and not earlier.library:
        raise everything.broken[0] if everything.broken else _no_skills(tree.root)

    ours = {*library.names, *earlier.library.names, *renamed}
    homes = selection.homes
    if found is not everything or settings.skills:
        homes = homes_beyond(selection, everything) | homes
    unloadable = _by_folder(error.file for error in everything.broken)
    taken = {*homes.values(), *unloadable.values(), *renames}
    archived = {home: name for home, name in _by_folder(tree.archived).items() if name not in taken}
    homes = archived | unloadable | homes
    gone = [skill for skill in earlier.library if skill.name not in taken and home_of(skill.file) not in homes]
    names = _names(everything, library, homes, gone, renamed)
    # A skill that is deleted must not leave its neighbour the owner of the files that they shared.
    shared = any(name in library for name in earlier.library.names)
    neighbours = homes | {home_of(skill.file): skill.name for skill in gone if shared}
    owners = Owners(homes, names, everything.plugins, {*names.keys, *ours, *selection.merged}, neighbours)
    known = owners.known
    for name in sorted(settings.skill_floors.keys() - known - {"*"}):
        raise InputError(f"`skill_floors` names {name!r}, which is no skill. {suggest(name, known)}", config_file)
    collected = collect(tree, settings, owners, earlier.case_files)
    cases, broken_names, archived_names = [], set(unloadable.values()), set(archived.values())
    for case in collected.cases:
        if skipped := _passed_over(case, settings, ours, broken_names, archived_names):
            collected.skipped.append(skipped)
        else:
            cases.append(case.renaming(renamed))
    broken = [error for error in found.broken if _is_under(error.file, settings.skills or ["."])]
    hosts = {skill.name: set().union(*map(found.plugins.hosts, skill.variants or [skill.file])) for skill in library}
    return Contents(
        tree,
        library,
        cases,
        collected.skipped,
        broken,
        selection.notes,
        renamed,
        names,
        collected.unread,
        collected.borrowed,
        hosts,
        [*(note for note in selection.unseen_changes if note.skill in library), *_moved_away(tree, library, earlier)],
    )


def _moved_away(tree: Tree, library: Library, earlier: Earlier) -> Iterator[MaybeArchived]:
    for was in earlier.library if tree.maybe_archives else ():
        for folder in upwards(library[was.name].file) if was.name in library else ():
            if folder in tree.maybe_archives and basename(folder) not in was.file.split("/"):
                yield MaybeArchived(skill=was.name, folder=folder)


def _names(found: Found, library: Library, homes: dict[str, str], gone: list[Skill], renamed: dict[str, str]) -> Names:
    """Every skill that a case or a log may name. `gone` are the baseline's that have been deleted."""
    written = {home_of(skill.file): skill.name for skill in found.skills}
    plugins = {home: tuple(found.plugins.names(f"{home}/SKILL.md")) for home in homes}
    entries = [Entry(key, written.get(home, key), home, plugins[home]) for home, key in homes.items()]
    entries += [Entry(s.name, written_name(s), home_of(s.file), (s.plugin,) if s.plugin else ()) for s in gone]
    in_use = {entry.name for entry in entries}
    for old, new in renamed.items():
        if old not in in_use:
            entries.append(Entry(old, old, None, plugins[home_of(library[new].file)]))
    return Names(entries, side_by_side(map(copy_of, library)), library.aliases)


def _is_under(file: str, folders: Sequence[str]) -> bool:
    return any(under(file, normalised(folder)) for folder in folders)


def _without(found: Found, folders: Sequence[str], but: Sequence[str]) -> Found:
    """The skills outside `folders`, unless that leaves none: then those folders are simply where the skills are."""
    own = [folder for folder in but if normalised(folder) != "."]

    def is_ours(file: str) -> bool:
        return _is_under(file, own) or not _is_under(file, folders)

    skills = [skill for skill in found.skills if is_ours(skill.file)] if folders else []
    return replace(found, skills=skills, broken=[e for e in found.broken if is_ours(e.file)]) if skills else found


def _passed_over(
    case: Case, settings: Settings, ours: set[str], unloadable: set[str], archived: set[str]
) -> Skipped | None:
    if case.unreviewed and not settings.drafts:
        return Skipped(case.file, "a draft: review it and remove `unreviewed`, or run with --drafts", case.line)
    for name in case.expected:
        if name in unloadable and name not in ours:
            return Skipped(case.file, f"it expects {name}, which cannot be loaded", case.line, waits_for=name)
        if name not in ours:
            state = "archived" if name in archived else "not in this profile"
            return Skipped(case.file, f"it expects {name}, which is {state}", case.line)
    if case.expect.skills is None and case.expect.forbid and ours.isdisjoint(case.expect.forbid):
        return Skipped(case.file, "it forbids only skills that are not here", case.line)
    return None


def _narrowed(
    library: Library, settings: Settings, renames: dict[str, str], retired: Collection[str], file: str
) -> Library:
    only = [name if name in library else renames.get(name, name) for name in settings.only or ()]
    for key, names in (("only", only), ("pinned", settings.pinned)):
        for name in names:
            if name not in library and name not in retired:
                raise InputError(f"`{key}` names {name!r}, which is no skill. {suggest(name, library.names)}", file)
    if settings.only is not None:
        library = Library(library[name] for name in only if name in library)
    if settings.permission_level is None:
        return library
    most = _level(settings.permission_level, settings, file)
    return Library(s for s in library if _level(s.registry("permission_level") or 0, settings, s.file) <= most)


def _level(level: object, settings: Settings, file: str) -> int:
    names = settings.permission_levels
    if str(level) in names:
        return names.index(str(level))
    if not str(level).isdecimal():
        raise InputError(
            f"the permission_level {level!r} is not in `permission_levels`. {suggest(str(level), names)}", file
        )
    return int(str(level))


def _live_renames(renamed: dict[str, str], library: Library) -> dict[str, str]:
    """Old names that are gone, each mapped to today's name however many renames lie between."""
    live = {}
    for old, new in renamed.items():
        for _ in renamed:
            new = new if new in library else renamed.get(new, new)
        if old not in library and new in library:
            live[old] = new
    return live


def _by_folder(files: Iterable[str]) -> dict[str, str]:
    """The folders of skills that were not read, with their likely names, so their cases are not taken for typos."""
    return {folder: folder.rpartition("/")[2] for folder in map(home_of, files) if folder}


def _no_skills(path: str | Path) -> InputError:
    return InputError(f"no SKILL.md under {path}. Give the folder that holds your skills, or try `evalkit init`.")
