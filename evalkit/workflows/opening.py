"""Open a project as one profile sees it: settings, skills, cases and baseline."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import structs

from evalkit.config.credentials import protect_credentials
from evalkit.config.settings import CONFIG_FILES, DEFAULT_PROFILE, Config, Settings
from evalkit.core.case import Case
from evalkit.core.results import Result
from evalkit.core.run import Baseline
from evalkit.project.contents import Contents, Earlier, project_root, read_contents
from evalkit.project.skills.resources import with_resources
from evalkit.project.tree import Tree, matches, normalised, walk
from evalkit.routers.spec import Spec
from evalkit.scoring.compare import matched
from evalkit.store.baseline import baseline_file, read_baseline


@dataclass(kw_only=True)
class Project(Contents):
    home: Path
    """Where the settings, baseline, recording and router code come from: the root, or the target branch."""
    profile: str
    settings: Settings
    baseline: Baseline | None
    """Its cases have the ids, and its skills the keys, that they have today."""

    @cached_property
    def router(self) -> Spec:
        return Spec(self.settings, self.home)

    @property
    def is_pull_request(self) -> bool:
        return self.home != self.root

    @property
    def departed(self) -> list[Case]:
        """The baseline's cases that have left the suite, for whatever cause. The gate still replays them."""
        records = self.baseline.results.values() if self.baseline else ()
        return [record.case for record in records if record.case.former_id]

    @property
    def suite_folder(self) -> str:
        """Where new suites go."""
        return next((name for name in self.settings.suites if (self.root / name).is_dir()), "suites")


def open_project(
    path: str | Path,
    profile: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    base: Path | None = None,
    *,
    mask_keys: bool = True,
) -> Project:
    """With `base`, only skills and suites come from `path`, and no link out of it is followed."""
    root, profile = project_root(path), profile or DEFAULT_PROFILE
    home = base or root
    config = Config(home)
    settings = config.settings(profile, overrides or {})
    if mask_keys:
        protect_credentials(settings)
    everyones = [folder for name in config.profiles for folder in config.settings(name, {}).skills]
    if base:
        everyones = [folder for folder in everyones if (root / folder).exists()]
        proposed = _proposed_settings(root, profile)
        settings = _for_a_pull_request(settings, proposed, root, base, profile)
    tree = walk(root, [*everyones, *settings.skills, *settings.suites], settings.exclude, confined=bool(base))
    if base:
        settings = _without_retired(settings, proposed, tree)

    baseline = read_baseline(home, baseline_file(profile))
    earlier = Earlier(baseline.library, {r.case.file for r in baseline.results.values()}) if baseline else Earlier()
    if base:
        earlier.retired = {*(settings.only or ()), *settings.pinned} - {*(proposed.only or ()), *proposed.pinned}
    contents = read_contents(tree, settings, config.folders_of_others(profile), earlier, config.file)
    baseline = baseline and _as_of_today(baseline, contents)
    project = Project(**vars(contents), home=home, profile=profile, settings=settings, baseline=baseline)

    routing_only = all(case.routing_only for case in (*project.cases, *project.departed))
    if project.router.needs_resources(any_task=bool(settings.full or settings.judge or not routing_only)):
        project.library = with_resources(project.library, tree)
    if baseline:
        baseline.library = baseline.library.borrowing_resources(project.library)
    return project


def _as_of_today(baseline: Baseline, contents: Contents) -> Baseline:
    """Renames are applied here, once. Nothing after this knows of an old name."""
    renamed = contents.renamed
    records = [_renamed(record, renamed) if renamed else record for record in baseline.results.values()]
    return replace(baseline, library=baseline.library.renaming(renamed), results=matched(records, contents.cases))


def _renamed(record: Result, renamed: dict[str, str]) -> Result:
    def today(names: list[str]) -> list[str]:
        return [renamed.get(name, name) for name in names]

    outcome = structs.replace(
        record.outcome, loaded=today(record.outcome.loaded), misused=today(record.outcome.misused)
    )
    events = [
        structs.replace(event, name=renamed.get(event.name, event.name)) if event.type == "load" else event
        for event in record.trace.events
    ]
    trace = structs.replace(record.trace, events=events)
    return structs.replace(record, case=record.case.renaming(renamed), outcome=outcome, trace=trace)


def _proposed_settings(root: Path, profile: str) -> Settings:
    """Reading them also refuses a broken config, which once merged would stop every check, even that of its repair."""
    for name in CONFIG_FILES:
        Tree(root, confined=True).path(name)
    config = Config(root)
    return config.settings(profile if profile in config.profiles else DEFAULT_PROFILE, {})


def _for_a_pull_request(settings: Settings, proposed: Settings, root: Path, base: Path, profile: str) -> Settings:
    """The target's settings. A path that the pull request deletes, and drops from its config, is not looked for."""

    def still_there(paths: list[str], kept: list[str]) -> list[str]:
        return [path for path in paths if path in kept or (root / path).exists()]

    return structs.replace(
        settings,
        skills=still_there(settings.skills, proposed.skills),
        suites=still_there(settings.suites, proposed.suites),
        renamed=_fair_renames(proposed.renamed, settings.renamed, base, profile) | settings.renamed,
        credentials={},  # a pull request's script could print them in any disguise
    )


def _without_retired(settings: Settings, proposed: Settings, tree: Tree) -> Settings:
    """Nor are the files of a `[[formats]]` entry that goes with them."""
    kept = {pattern for each in proposed.formats for pattern in each.files}

    def is_live(pattern: str) -> bool:
        return pattern in kept or any(matches(file, normalised(pattern)) for file in tree.data_files)

    live = [(each, list(filter(is_live, each.files))) for each in settings.formats]
    return structs.replace(settings, formats=[structs.replace(each, files=files) for each, files in live if files])


def _fair_renames(proposed: dict[str, str], known: dict[str, str], base: Path, profile: str) -> dict[str, str]:
    """A pull request may give a skill a name of its own, but not pass its cases to another skill."""
    if not (new_ones := {old: new for old, new in proposed.items() if old not in known}):
        return {}
    uses = Counter([*new_ones.values(), *known, *open_project(base, profile).library.names])
    return {old: new for old, new in new_ones.items() if uses[new] == 1}
