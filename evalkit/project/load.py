"""A project as one profile sees it: settings, skills, cases and baseline."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit._util.errors import InputError, suggest
from evalkit.config.settings import CONFIG_FILES, DEFAULT_PROFILE, Config, Settings
from evalkit.core.case import Case
from evalkit.core.results import Snapshot
from evalkit.core.skill import Library
from evalkit.project.skills.discover import Shelf, home_of, read_shelf, select
from evalkit.project.skills.resources import borrowing_resources, with_resources
from evalkit.project.suites.collect import Skipped, collect
from evalkit.project.tree import Tree, walk
from evalkit.routers import traits_of
from evalkit.store.baseline import baseline_file, read_baseline


@dataclass
class Project:
    tree: Tree
    home: Path
    """Where the settings, baseline, recording and router code come from: the root, or the target branch."""
    profile: str
    settings: Settings
    library: Library
    cases: list[Case]
    baseline: Snapshot | None
    skipped: list[Skipped]
    broken: list[InputError]
    """Skill files that could not be loaded."""
    notes: list[str]

    @property
    def root(self) -> Path:
        return self.tree.root

    def chosen(self, names: Sequence[str] | None) -> list[str]:
        """The skills that the user named, or else all."""
        for name in names or ():
            if name not in self.library:
                raise InputError(f"no skill is called {name!r}. {suggest(name, self.library.names)}")
        return list(dict.fromkeys(names or self.library.names))

    @property
    def suite_folder(self) -> str:
        """Where new suites go."""
        return next((name for name in self.settings.suites if (self.root / name).is_dir()), "suites")

    @property
    def recording_file(self) -> str:
        return f"reports/recordings/{self.profile}.json"


def project_root(path: str | Path) -> Path:
    if not Path(path).is_dir():
        raise InputError("is not a folder. Give the folder that holds the skills.", str(path))
    return Path(path).resolve()


def open_project(
    path: str | Path, profile: str | None = None, overrides: Mapping[str, Any] | None = None, base: Path | None = None
) -> Project:
    """With `base`, only skills and suites come from `path`, and no link out of it is followed."""
    root, profile = project_root(path), profile or DEFAULT_PROFILE
    config = Config(base or root)
    settings = config.settings(profile, overrides or {})
    everyones = [folder for name in config.profiles for folder in config.settings(name, {}).skills]
    tree = walk(root, [*everyones, *settings.skills, *settings.suites], settings.exclude, confined=bool(base))
    if base:
        settings.renamed = _proposed_renames(tree, base, profile, settings.renamed) | settings.renamed
    shelf = read_shelf(tree, _root_skills_name(tree, base or root, profile))
    selection = select(shelf, settings.skills or ["."])
    library = _narrowed(selection.library, settings, config.file)
    settings.renamed = _live_renames(settings.renamed, library)
    baseline = read_baseline(base or root, baseline_file(profile), settings.renamed)

    if base:
        settings.credentials = {}  # a pull request's script could print them in any disguise

    # A skill that the baseline has and the library lacks was deleted: its cases run, and fail.
    ours = {*library.names, *(baseline.library.names if baseline else ()), *settings.renamed}
    homes = select(shelf, ["."]).homes | selection.homes if settings.skills else selection.homes
    unloadable = _unloadable(shelf)
    known = ours | {*homes.values(), *unloadable.values()}
    for name in sorted(settings.skill_floors.keys() - known - {"*"}):
        raise InputError(f"`skill_floors` names {name!r}, which is no skill. {suggest(name, known)}", config.file)
    if not library and not baseline:
        raise shelf.broken[0] if shelf.broken else _no_skills(path)
    had = {result.case.file for result in baseline.results.values()} if baseline else set()
    found = collect(tree, settings, unloadable | homes, known, had)
    cases = []
    for case in found.cases:
        if case.unreviewed and not settings.drafts:
            found.skipped.append(
                Skipped(case.file, "a draft: review it and remove `unreviewed`, or run with --drafts", case.line)
            )
        elif absent := [name for name in case.expected if name not in ours]:
            why = "cannot be loaded" if absent[0] in unloadable.values() else "is not in this profile"
            found.skipped.append(Skipped(case.file, f"it expects {absent[0]}, which {why}", case.line))
        elif case.expect.skills is None and case.expect.forbid and ours.isdisjoint(case.expect.forbid):
            found.skipped.append(Skipped(case.file, "it forbids only skills that are not here", case.line))
        else:
            cases.append(case.renaming(settings.renamed))
    traits = traits_of(settings)
    works = settings.full or settings.judge or not all(case.routing_only for case in cases)
    if traits.hosted or settings.host or (traits.uses_tools and works):
        library = with_resources(library, tree)
        if baseline:
            baseline.library = borrowing_resources(baseline.library, library)
    return Project(
        tree, base or root, profile, settings, library, cases, baseline, found.skipped, shelf.broken, selection.notes
    )


def _narrowed(library: Library, settings: Settings, file: str) -> Library:
    only = [name if name in library else settings.renamed.get(name, name) for name in settings.only or ()]
    for key, names in (("only", only), ("pinned", settings.pinned)):
        for name in names:
            if name not in library:
                raise InputError(f"`{key}` names {name!r}, which is no skill. {suggest(name, library.names)}", file)
    if settings.only is not None:
        library = Library(library[name] for name in only)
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


def _root_skills_name(tree: Tree, home: Path, profile: str) -> str:
    """For a skill at the root that has no `name`. A checkout may be called anything, so the baseline says."""
    at_root = [file for file in tree.skill_files if "/" not in file]
    baseline = read_baseline(home, baseline_file(profile), {}) if at_root else None
    return next((skill.name for skill in baseline.library if skill.file in at_root), "") if baseline else ""


def _proposed_renames(tree: Tree, base: Path, profile: str, known: dict[str, str]) -> dict[str, str]:
    """A pull request may give a skill a name of its own, but not pass its cases to another skill.

    Reading its config also refuses a broken one, which once merged would stop every check, even that of its repair.
    """
    for name in CONFIG_FILES:
        tree.path(name)
    config = Config(tree.root)
    renamed = config.settings(profile, {}).renamed if profile in config.profiles else {}
    if not (proposed := {old: new for old, new in renamed.items() if old not in known}):
        return {}
    uses = Counter([*proposed.values(), *known, *open_project(base, profile).library.names])
    return {old: new for old, new in proposed.items() if uses[new] == 1}


def _live_renames(renamed: dict[str, str], library: Library) -> dict[str, str]:
    """Old names that are gone, each mapped to today's name however many renames lie between."""
    live = {}
    for old, new in renamed.items():
        for _ in renamed:
            new = new if new in library else renamed.get(new, new)
        if old not in library and new in library:
            live[old] = new
    return live


def _unloadable(shelf: Shelf) -> dict[str, str]:
    """The folders of broken skills, with their likely names, so that their cases are not taken for typos."""
    folders = [home_of(error.file) for error in shelf.broken]
    return {folder: folder.rpartition("/")[2] for folder in folders if folder}


def _no_skills(path: str | Path) -> InputError:
    return InputError(f"no SKILL.md under {path}. Give the folder that holds your skills, or try `evalkit init`.")
