"""Open a project as one profile sees it: settings, skills, cases and baseline."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import structs

from evalkit._util.errors import InputError
from evalkit.config.credentials import protect_credentials
from evalkit.config.settings import CONFIG_FILES, DEFAULT_PROFILE, Config, Settings
from evalkit.core.case import Case
from evalkit.core.evidence import Counts, Evidence, anchor_name
from evalkit.core.results import Result
from evalkit.core.run import Baseline
from evalkit.core.skill import Library
from evalkit.gate.effort import EFFORTS
from evalkit.models import sdk
from evalkit.project.contents import Contents, Earlier, project_root, read_contents
from evalkit.project.guests import read_guests
from evalkit.project.skills.resources import with_resources
from evalkit.project.tree import Tree, matches, normalised, walk
from evalkit.replay.fingerprint import Fingerprints
from evalkit.routers.spec import Spec
from evalkit.scoring.compare import matched
from evalkit.store.baseline import baseline_file, read_baseline
from evalkit.workflows.branches import Branches


@dataclass(kw_only=True)
class Project(Contents):
    home: Path
    """Where the settings, baseline and recording come from: the root, or the target branch."""
    profile: str
    settings: Settings
    baseline: Baseline | None
    """Its cases have the ids, and its skills the keys, that they have today."""
    target: Project | None = None
    """Of a pull request: the project as its target branch has it, if that has skills."""
    has_commits: bool = False
    """Of a pull request: it is a branch of its own."""
    runs_own_code: bool = False
    """Of a pull request: a maintainer has let its router code run."""
    guests: tuple[str, ...] = ()
    """The skills that --with has put in the library."""

    @property
    def code_root(self) -> Path:
        return self.root if self.runs_own_code else self.home

    @cached_property
    def router(self) -> Spec:
        return Spec(self.settings, self.code_root)

    @property
    def effort(self) -> str:
        return self.settings.effort or ("lean" if self.router.hosted else "standard")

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
    branches: Branches | None = None,
    *,
    mask_keys: bool = True,
    run_code: bool = False,
) -> Project:
    """Of a pull request, only skills and suites are read, and no link out of it is followed."""
    root, profile = branches.merged if branches else project_root(path), profile or DEFAULT_PROFILE
    base = branches.target if branches else None
    home = base or root
    config = Config(home)
    settings = config.settings(profile, overrides or {})
    all_settings = [settings, *(config.settings(name, {}) for name in config.profiles)]
    for each in all_settings if mask_keys else ():
        protect_credentials(each)
    everyones = [folder for each in all_settings[1:] for folder in each.skills]
    target = _open_target(base, profile, overrides) if base else None
    if base:
        everyones = [folder for folder in everyones if (root / folder).exists()]
        proposed = _proposed_settings(root, profile)
        settings = _for_a_pull_request(settings, proposed, root, target)
        settings.command = (run_code and proposed.command) or settings.command
    tree = walk(root, [*everyones, *settings.skills, *settings.suites], settings.exclude, confined=bool(base))
    if base:
        settings = _without_retired(settings, proposed, tree)

    baseline = read_baseline(home, baseline_file(profile))
    earlier = Earlier()
    if baseline:
        earlier = Earlier(baseline.library, {r.case.file for r in baseline.results.values()}, renamed=baseline.renamed)
    elif target:
        earlier = Earlier(target.library, {case.file for case in target.cases})
    if base:
        earlier.retired = _skills_named(settings) - _skills_named(proposed)
    contents = read_contents(tree, settings, config.folders_of_others(profile), earlier, config.file)
    floors = {contents.renamed.get(name, name): floor for name, floor in settings.skill_floors.items()}
    deleted = {name for name in earlier.retired if name not in contents.library} - {"*"}
    settings.skill_floors = {name: floor for name, floor in floors.items() if name not in deleted}
    baseline = baseline and _as_of_today(baseline, contents, judged=bool(settings.judge))
    if baseline and target:
        # The target has let these go, and its next baseline retires them. They are not this change's to answer for.
        let_go = {case.former_id for case in target.departed}
        baseline.results = {key: r for key, r in baseline.results.items() if r.case.former_id not in let_go}
    project = Project(**vars(contents), home=home, profile=profile, settings=settings, baseline=baseline)
    if branches:
        project.target, project.has_commits, project.runs_own_code = target, branches.has_commits, run_code
    if project.router.own:
        sdk.keep_private(False)  # every profile is opened before any calls a model

    routing_only = all(case.routing_only for case in (*project.cases, *project.departed))
    if project.router.needs_resources(any_task=bool(settings.full or settings.judge or not routing_only)):
        project.library = with_resources(project.library, tree)
    if baseline:
        _complete(baseline, project)
    elif base:
        project.baseline = _standing_in(project)
    return project


def with_guests(project: Project, folders: Sequence[str | Path]) -> Project:
    """The project as it would be with other packs installed."""
    if folders and project.is_pull_request:
        raise InputError("--with cannot go with --base, which reads nothing outside the project. Drop one.")
    resources = any(skill.resources is not None for skill in project.library)
    for folder in {Path(each).resolve(): each for each in folders}.values():
        guests = list(read_guests(Path(folder), project.root, project.library, resources))
        names = (*project.guests, *(skill.name for skill in guests))
        project = replace(project, library=Library([*project.library, *guests]), guests=names)
    return project


def _open_target(base: Path, profile: str, overrides: Mapping[str, Any] | None) -> Project | None:
    """None before its first skill. A pull request that adds the first has nothing to lose."""
    has_baseline = (base / baseline_file(profile)).exists()
    if has_baseline or Config(base).found or walk(base, [], [], confined=False).skill_files:
        return open_project(base, profile, overrides)
    return None


def _standing_in(project: Project) -> Baseline:
    """The target's skills as a baseline that has no results yet. `stand_in` measures them."""
    library = project.target.library if project.target else project.library
    if project.target and any(skill.resources is not None for skill in project.library):
        library = with_resources(library, project.target.tree)
    today = date.today().isoformat()
    return Baseline(project.router.identity, library.renaming(project.renamed), {}, today, stored=False)


def _as_of_today(baseline: Baseline, contents: Contents, judged: bool) -> Baseline:
    """Renames are applied here, once. Nothing after this knows of an old name."""
    renamed = contents.renamed
    records = [_renamed(record, renamed) if renamed else record for record in baseline.results.values()]
    anchors = {name: library.renaming(renamed) for name, library in baseline.anchors.items()}
    results = matched(records, contents.cases, judged)
    return replace(baseline, library=baseline.library.renaming(renamed), anchors=anchors, results=results)


def _complete(baseline: Baseline, project: Project) -> None:
    """Fill in what the file leaves out: skills' files that no case reached, and the evidence of a bare record."""
    baseline.library = baseline.library.borrowing_resources(project.library)
    anchors = {name: library.borrowing_resources(project.library) for name, library in baseline.anchors.items()}
    # Format 1 has no evidence, and a merge can lose an anchor. Such a record is one trial of the baseline's skills.
    bare = [r for r in baseline.results.values() if not (r.evidence and r.evidence.anchor in anchors)]
    if bare and not baseline.identity.proxy:
        anchors[own := anchor_name(baseline.library)] = baseline.library
        fingerprints = Fingerprints(project.router)
        for record in bare:
            code = project.router.code if fingerprints.measured_on(baseline.library, record) else ""
            record.evidence = Evidence(anchor=own, counts=Counts.of(record.outcome), code=code)
    baseline.anchors = anchors
    if not project.settings.offline:
        _reopen_for_more_effort(baseline, project.effort)


def _reopen_for_more_effort(baseline: Baseline, effort: str) -> None:
    """Edits that were judged with less effort than is now asked for are judged again."""
    lesser, own = list(EFFORTS)[: list(EFFORTS).index(effort)], anchor_name(baseline.library)
    for record in baseline.results.values():
        if record.evidence and record.evidence.effort in lesser and record.evidence.anchor != own:
            record.fingerprint = ""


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


def _skills_named(settings: Settings) -> set[str]:
    return {*(settings.only or ()), *settings.pinned, *settings.skill_floors}


def _proposed_settings(root: Path, profile: str) -> Settings:
    """Reading them also refuses a broken config, which once merged would stop every check, even that of its repair."""
    for name in CONFIG_FILES:
        Tree(root, confined=True).path(name)
    config = Config(root)
    return config.settings(profile if profile in config.profiles else DEFAULT_PROFILE, {})


def _for_a_pull_request(settings: Settings, proposed: Settings, root: Path, target: Project | None) -> Settings:
    """The target's settings. A path that the pull request deletes, and drops from its config, is not looked for.

    It may have moved, so the paths that the pull request names in its place are then read too.
    """

    def still_there(paths: list[str], kept: list[str]) -> list[str]:
        left = [path for path in paths if path in kept or (root / path).exists()]
        return left if left == paths else left + [path for path in kept if path not in paths]

    return structs.replace(
        settings,
        skills=still_there(settings.skills, proposed.skills),
        suites=still_there(settings.suites, proposed.suites),
        renamed=_fair_renames(proposed.renamed, settings.renamed, target) | settings.renamed,
        credentials={},  # a pull request's script could print them in any disguise
    )


def _without_retired(settings: Settings, proposed: Settings, tree: Tree) -> Settings:
    """Nor are the files of a `[[formats]]` entry that goes with them."""
    kept = {pattern for each in proposed.formats for pattern in each.files}

    def is_live(pattern: str) -> bool:
        return pattern in kept or any(matches(file, normalised(pattern)) for file in tree.data_files)

    live = [(each, list(filter(is_live, each.files))) for each in settings.formats]
    return structs.replace(settings, formats=[structs.replace(each, files=files) for each, files in live if files])


def _fair_renames(proposed: dict[str, str], known: dict[str, str], target: Project | None) -> dict[str, str]:
    """A pull request may give a skill a name of its own, but not pass its cases to another skill."""
    new_ones = {old: new for old, new in proposed.items() if old not in known}
    uses = Counter([*new_ones.values(), *known, *(target.library.names if target else ())])
    return {old: new for old, new in new_ones.items() if uses[new] == 1 or not new}
