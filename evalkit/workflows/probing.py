"""Have a model write queries that are aimed at the change, and see which of them it moves."""

import asyncio
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from evalkit._util.digest import digest
from evalkit.config.settings import ModelSettings
from evalkit.core.findings import Finding
from evalkit.core.notes import Probed, Unprobed, Untouched
from evalkit.core.router import changed_skills, model_view
from evalkit.core.skill import Library
from evalkit.gate.edits import SkillChange, skill_changes
from evalkit.gate.probes import Allowance, Probe, ProbeTest
from evalkit.replay.runner import Runner
from evalkit.workflows.aims import Aim, aims_at, hands_over, more_like
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options
from evalkit.workflows.writing import Writer, writer_of

CALLS_A_SKILL = 150
_MOST_CHARACTERS = 600


def last_probed(project: Project) -> Library:
    """The old side. It is older than the baseline's library if edits were accepted that had not been probed.

    For a pull request it is the target's skills. Its baseline may lag, and what others have changed since then would
    count as this change's own edits, whose losses fail nothing.
    """
    assert project.baseline
    if (target := project.target) and project.baseline.stored:
        renamed = {target.renamed.get(old, old): new for old, new in project.renamed.items()}
        renamed = {old: new for old, new in renamed.items() if old != new}
        return target.library.renaming(renamed).borrowing_resources(project.library)
    return project.baseline.anchors.get(project.baseline.unprobed_since, project.baseline.library)


def changes_to_probe(project: Project) -> list[SkillChange]:
    """Those to a skill's entry in the listing, where the router can feel them."""
    if not (project.router.noisy and project.baseline):
        return []
    old = last_probed(project)
    listed = set(changed_skills(old, project.library, lambda skill: model_view(skill).listed))
    changes = skill_changes(old, project.library, project.router.view)
    return [
        change
        for change in changes
        if change.key in listed
        and change.bears_on_every_case
        and not all(skill.manual_only for skill in (change.old, change.new) if skill)
    ]


def is_probed(project: Project, options: Options) -> bool:
    """A run of chosen cases is asked about those alone, and a shard leaves the probes to the merge."""
    chosen = options.select
    is_partial = chosen is not None and any(case.id not in chosen for case in project.cases)
    is_untouched = any(isinstance(note, Untouched) for note in options.notes)
    return options.gate and not (options.shard or is_partial or is_untouched)


def probe_writer(project: Project) -> ModelSettings | None:
    return writer_of(project) if project.settings.probes else None


def will_probe(project: Project, options: Options) -> bool:
    return bool(is_probed(project, options) and probe_writer(project) and changes_to_probe(project))


def calls_a_skill(project: Project) -> int:
    return CALLS_A_SKILL if project.settings.probes is True else int(project.settings.probes)


async def probe(project: Project, runner: Runner) -> list[Finding]:
    if not (changes := changes_to_probe(project)):
        return []
    if (settings := probe_writer(project)) is None:
        why = "this router has no model to write them. Set `[writer]`" if project.settings.probes else "probes are off"
        return [replace(_unprobed(project, change, why), by_choice=True) for change in changes]
    old, allowance = last_probed(project), Allowance(runner, calls_a_skill(project) * len(changes))
    # A query that a case has too is still a probe. Else cases that expect the thief would switch the probes off.
    writer = Writer(runner, settings, cases=())

    async def write(aims: Sequence[tuple[str, Aim]]) -> list[Probe]:
        aims = aims[: allowance.left]
        allowance.left -= len(aims)
        runner.watch.stage("Writing probes", len(aims))
        return await _written(writer, aims)

    async def write_more(moving: Sequence[Probe]) -> list[Probe]:
        aim = more_like([each.query for each in moving], old.by_key[moving[0].was or ""])
        return await write([(moving[0].edited, aim)])

    edited = {change.key: change for change in changes if not _only_renames(change)}

    def is_handed_over(giver: str, taker: str) -> bool:
        return hands_over(edited[giver], edited[taker])

    test = ProbeTest(old, project.library, project.router.view, edited, is_handed_over, allowance)
    first_round = await write([(change.key, aim) for change in changes for aim in aims_at(change, old)])
    found: list[Finding] = [*await test.run(first_round, write_more)]

    was_halted = runner.was_halted or writer.was_halted
    found += filter(None, (_shortfall(project, change, test, dict(writer.errors), was_halted) for change in changes))
    return [Probed(probes=test.rows(), calls=allowance.total - allowance.left), *found]


def _only_renames(change: SkillChange) -> bool:
    """To rename a skill is not to give up any of its queries."""
    if not (change.old and change.new):
        return False
    under_its_old_name = change.undoing([edit for edit in change.edits if edit.kind == "name"])
    return model_view(under_its_old_name).listed == model_view(change.old).listed


def _shortfall(
    project: Project, change: SkillChange, test: ProbeTest, unwritten: Mapping[str, str], was_halted: bool
) -> Unprobed | None:
    """What kept this change from being probed in full. `unwritten` has the writer's error for each skill."""
    errored = [(each, error) for each, error in test.errors if each.edited == change.key]
    kept = sum(each.edited == change.key and bool(each.was) for each in test.probes)
    for each, error in test.unsettled:
        if each.edited == change.key:
            return replace(_unprobed(project, change, error, kept), unsettled=True)
    if not errored and change.key not in unwritten:
        why = "no query that was written loads a skill on the old library"
        return None if kept else _unprobed(project, change, why)

    # Only a query written for a neighbour can show a loss. One may error, as it may trip a filter at every try.
    are_too_many = sum(each.written_for not in ("", change.key) for each, _ in errored) > 1
    note = _unprobed(project, change, errored[-1][1] if errored else unwritten[change.key], kept)
    # The request that failed may be the one aimed at a neighbour, so the others do not stand in for cases.
    guarded = note.guarded or (bool(kept) and change.key not in unwritten)
    return replace(note, guarded=guarded, cut_short=was_halted or are_too_many, unwritten=change.key in unwritten)


def _unprobed(project: Project, change: SkillChange, why: str, kept: int = 0) -> Unprobed:
    needs_no_cases = change.new is None or change.key in project.guests
    return Unprobed(
        skill=change.key,
        wording=digest(model_view(change.new).listed if change.new else "", length=8),
        why=why.rstrip("."),
        kept=kept,
        guarded=needs_no_cases or any(change.key in case.covers for case in project.cases),
    )


async def _written(writer: Writer, aims: Sequence[tuple[str, Aim]]) -> list[Probe]:
    """The first query of each request, then the second of each, so that a small allowance reaches every aim."""
    replies = await asyncio.gather(*(writer.ask(skill, aim.task, aim.number) for skill, aim in aims))
    placed = [
        (place, Probe(query[:_MOST_CHARACTERS], aim.name, skill, aim.written_for))
        for (skill, aim), queries in zip(aims, replies, strict=True)
        for place, query in enumerate(queries)
    ]
    return [each for _, each in sorted(placed, key=lambda pair: pair[0]) if writer.admit(each.edited, each.query)]
