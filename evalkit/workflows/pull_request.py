"""`check --base`: a pull request is judged by the target branch's rules, not its own."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs, to_builtins

from evalkit.config.settings import CONFIG_FILES, Config
from evalkit.core.case import Case
from evalkit.core.findings import Finding, Waiver
from evalkit.core.notes import (
    BeyondProxy,
    CodeNotRun,
    FirstBaseline,
    NoBaselineYet,
    NoCases,
    ProfileRemoved,
    SettingsIgnored,
    Weakened,
)
from evalkit.core.outcome import Tally
from evalkit.core.router import changed_skills, model_view
from evalkit.core.run import Baseline, Run
from evalkit.core.strictness import is_as_strict
from evalkit.routers.spec import Spec
from evalkit.store.baseline import baseline_file, read_baseline
from evalkit.workflows.opening import Project

APPROVED = "approved by a maintainer"


def is_untouched(project: Project) -> bool:
    """Whether it is a pull request that leaves all that the gate reads as its target has it."""
    target = project.target
    if target is None or not project.has_commits or _changes_code(project):
        return False
    library = target.library.borrowing_resources(project.library)
    if changed_skills(library, project.library, lambda skill: (skill.hash, skill.loaded_hash, skill.variants)):
        return False
    cases = [{(case.hash, case.xfail) for case in side.cases} for side in (target, project)]
    return cases[0] == cases[1]


def reviewed(project: Project, run: Run, approve: bool) -> Run:
    """The run with what the pull request does to the gate itself, and with what a maintainer can let through."""
    assert project.baseline
    config, file = Config(project.root), baseline_file(project.profile)
    project.tree.path(file)
    proposed = read_baseline(project.root, file)
    taken_away: list[Finding] = [*_weakened_cases(project.target, project)] if project.target else []
    if project.profile not in config.profiles or (project.baseline.stored and proposed is None):
        taken_away.append(ProfileRemoved(profile=project.profile))
    found = [*taken_away, *_ignored_settings(project, config)]
    if _changes_code(project) and project.code_root != project.root:
        found.append(CodeNotRun())
    elif _changes_code(project) and not (run.now.results or run.left_out) and NoCases() not in run.findings.notes:
        # Probes compare two libraries under one router, so only cases can judge its code.
        found.append(NoCases())

    if project.baseline.stored:
        # To approve the removal of a case is to approve whatever becomes of it.
        removed = {note.case for note in taken_away if isinstance(note, Weakened)}
        results = run.now.results
        meant: list[Finding] = [r for r in run.findings.regressions if results[r.case].case.former_id in removed]
    else:
        # There is no baseline to keep a reason in, so approving is all that can be done about a finding.
        meant = [each for each in run.decision.blocking if each.claim]
        found.append(_first_baseline(project, proposed) if proposed else NoBaselineYet())
    on_approval = [each.waiver(APPROVED) for each in (*taken_away, *meant)]
    on_approval += _proposed_waivers(project, proposed, run) if proposed else []
    run = replace(run, findings=run.findings.noting(*found))
    if approve:
        return replace(run, waivers=(*run.waivers, *on_approval))
    return replace(run, awaiting_approval=tuple(on_approval))


def _changes_code(project: Project) -> bool:
    if not project.router.own or project.target is None:
        return False
    config = Config(project.root)
    command = config.settings(project.profile, {}).command if project.profile in config.profiles else []
    settings = project.target.settings
    proposed = structs.replace(settings, command=command or settings.command)
    if proposed.command != settings.command or Spec(proposed, project.root).code != project.target.router.code:
        return True
    data = {each.file for each in (*project.target.library, *project.target.cases)} | {*CONFIG_FILES}
    for file in project.target.router.code_files:
        name = file.relative_to(project.home).as_posix()
        twin = project.tree.path(name)
        if name not in data and not (
            twin.is_file() and twin.read_bytes().splitlines() == file.read_bytes().splitlines()
        ):
            return True
    return False


def _first_baseline(project: Project, proposed: Baseline) -> FirstBaseline:
    records = proposed.results.values()
    edited = changed_skills(proposed.library, project.library, lambda skill: skill.hash)
    return FirstBaseline(
        identity=proposed.identity,
        passes=Tally(sum(record.outcome.held for record in records), len(records)),
        current=not edited and {record.case.hash for record in records} >= {case.hash for case in project.cases},
    )


def _weakened_cases(target: Project, proposed: Project) -> Iterator[Weakened]:
    """The cases of the target branch that are gone, or ask for less."""

    def measurable(case: Case) -> Case:
        return case if proposed.settings.judge else case.without_rubrics()

    by_id = {case.id: measurable(case) for case in proposed.cases}
    hashes = {case.hash for case in by_id.values()}
    for old in (measurable(case.renaming(proposed.renamed)) for case in target.cases):
        new = by_id.get(old.id)
        record = proposed.baseline.results.get(old.id) if proposed.baseline else None
        excused = bool(new and new.xfail and not old.xfail and not (record and record.outcome.failing))
        if excused or (old.hash not in hashes and not (new and is_as_strict(new, than=old))):
            yield Weakened(case=old.id, removed=new is None, file=old.file, line=old.line)


def _proposed_waivers(project: Project, proposed: Baseline, run: Run) -> list[Waiver]:
    """Those that the pull request adds to the baseline. One that the target has was written for an earlier finding."""
    earlier = set(project.baseline.waivers if project.baseline else ())
    # What a proxy cannot clear is accepted with no reason, so there the accepting itself is what gets approved.
    unaccepted = changed_skills(proposed.library.borrowing_resources(project.library), project.library, model_view)
    taken_in = [n for n in run.findings.notes if isinstance(n, BeyondProxy) and set(n.skills).isdisjoint(unaccepted)]
    return [*(waiver for waiver in proposed.waivers if waiver not in earlier), *(n.waiver(APPROVED) for n in taken_in)]


def _ignored_settings(project: Project, proposed: Config) -> Iterator[SettingsIgnored]:
    in_force = ("renamed", "command") if project.code_root == project.root else ("renamed",)

    def read(config: Config) -> dict[str, object]:
        settings = to_builtins(config.settings(project.profile, {})) if project.profile in config.profiles else {}
        return {"profiles": config.profiles, **settings, **dict.fromkeys(in_force)}

    old, new = read(Config(project.home)), read(proposed)
    if keys := sorted(key for key in {*old, *new} if old.get(key) != new.get(key)):
        yield SettingsIgnored(keys=tuple(keys))
