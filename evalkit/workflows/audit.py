"""All that bears on the verdict and needs no further trial: what was not read, errors, floors and limits."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from evalkit._util.digest import digest
from evalkit._util.files import read_text
from evalkit.config.settings import Floors, Settings
from evalkit.core import notes
from evalkit.core.case import with_starters_only
from evalkit.core.findings import Finding, Waiver
from evalkit.core.results import Snapshot
from evalkit.core.run import Run
from evalkit.project.skills.discover import home_of
from evalkit.project.suites.skipped import Skipped
from evalkit.scoring import tables
from evalkit.scoring.compare import compare
from evalkit.workflows.opening import Project

QUARTER_DAYS = 92
STANDING_KINDS = (notes.Unread.__name__, notes.FloorMissed.__name__)


def standing_waivers(project: Project) -> tuple[Waiver, ...]:
    """The baseline's waivers for what is found in every run. The rest were for differences that it has taken in."""
    return tuple(each for each in project.baseline.waivers if each.kind in STANDING_KINDS) if project.baseline else ()


def of_project(project: Project, gated: bool) -> Iterator[Finding]:
    yield from unread(project, gated)
    if gated and project.settings.lock and not project.guests:
        from evalkit.workflows.locking import lock_problems

        yield from (notes.LockMismatch(problem=problem) for problem in lock_problems(project))
    if project.guests:
        yield notes.Guests(skills=project.guests)
    if project.baseline and project.baseline.conflicted:
        yield notes.ConflictedBaseline()
    yield from project.router.ignored_settings()
    yield from (notes.Remark(text=text) for text in project.notes)


def unread(project: Project, gated: bool, *, as_if_listed: bool = False) -> Iterator[notes.Unread]:
    before = project.baseline if gated else None
    guarded = {each.file for each in (*before.library, *(r.case for r in before.results.values()))} if before else set()
    # Format 1 does not say what was unreadable already, so under it only a loss of cases can be told to be new.
    binding = as_if_listed or bool(before and before.lists_unread)

    def content(file: str) -> str:
        return digest(project.tree.head(file).splitlines(), length=8)

    waiting = Counter(skipped.waits_for for skipped in project.skipped if skipped.waits_for)
    for error in project.broken:
        cases = waiting[home_of(error.file).rpartition("/")[2]]
        yield notes.Unread(
            what="skill",
            file=error.file,
            line=error.line,
            problem=error.problem,
            content=content(error.file),
            cases=cases,
            guarded=error.file in guarded,
            binding=binding or error.file in guarded or bool(before and cases),
        )
    by_file: dict[str, list[Skipped]] = defaultdict(list)
    for skipped in project.skipped:
        if skipped.broken or (skipped.unusable and binding):
            by_file[skipped.file].append(skipped)
    for file, its in by_file.items():
        broken = next((skipped for skipped in its if skipped.broken), None)
        shown = broken or its[-1]
        yield notes.Unread(
            what="file" if broken else "cases",
            file=file,
            line=shown.line,
            problem=shown.reason,
            content=content(file) if broken else "",
            cases=sum(skipped.unusable for skipped in its),
            rows=() if broken else _rows(project, file, its),
            guarded=bool(broken) and file in guarded,
            binding=binding or file in guarded,
        )


def _rows(project: Project, file: str, skipped: list[Skipped]) -> tuple[str, ...]:
    """Something to know each skipped case by, wherever in its file it moves: why it was skipped, and how it starts."""
    lines = ["", *read_text(project.tree.path(file), file).split("\n")]
    return tuple(
        sorted({digest(each.reason, "".join(lines[each.line : each.line + 1]).split(), length=6) for each in skipped})
    )


def of_run(project: Project, run: Run) -> Iterator[Finding]:
    results, settings = run.now.results.values(), project.settings
    yield from errors(run.now)
    if not results and not run.left_out:
        # Where the baseline has no case either, probes alone can gate.
        has_probes = run.gated and project.router.noisy and settings.probes
        if not (has_probes and project.baseline and not project.baseline.results):
            yield notes.NoCases()
    elif results and not any(result.outcome.scored or result.outcome.error for result in results):
        yield notes.NothingCheckable()
    for why, cases in Counter(event.text for r in results for event in r.trace.of("unavailable")[:1]).most_common(3):
        yield notes.TaskUnmeasured(why=why, cases=cases)
    if project.router.noisy and not settings.judge and (cases := sum(bool(r.case.expect.rubric) for r in results)):
        yield notes.RubricsIgnored(cases=cases)
    if started := with_starters_only(project.library.names, project.cases):
        yield notes.StartersOnly(skills=tuple(started))
    if gaps := [result for result in results if result.case.xfail and not result.outcome.error]:
        failing, passing = ([r.case.id for r in gaps if r.outcome.held is held] for held in (False, True))
        yield notes.KnownGaps(failing=tuple(failing), passing=tuple(passing))
    if run.shard:
        yield notes.Shard(index=run.shard[0], total=run.shard[1])
    elif run.left_out:
        if not any(isinstance(note, notes.Untouched) for note in run.findings.notes):
            yield notes.Partial(left_out=len(run.left_out))
    elif settings.floors != Floors() or settings.skill_floors:
        in_the_suite = {
            key: result for key, result in run.now.results.items() if not (result.case.former_id or result.case.xfail)
        }
        yield from _floors(replace(run.now, results=in_the_suite), settings)


def errors(now: Snapshot) -> Iterator[notes.Errors]:
    """The commonest three."""
    counts = Counter(result.outcome.error for result in now.results.values() if result.outcome.error)
    return (notes.Errors(error=error, cases=cases, of=counts.total()) for error, cases in counts.most_common(3))


def _floors(now: Snapshot, settings: Settings) -> Iterator[Finding]:
    yield from _missed(settings.floors, tables.totals(now), "")
    rows = tables.by_skill(now) if settings.skill_floors else {}
    for name, floors in settings.skill_floors.items():
        if name == "*":
            for skill in sorted(rows.keys() - settings.skill_floors.keys()):
                yield from (note for note in _missed(floors, rows[skill], skill) if isinstance(note, notes.FloorMissed))
        elif name in rows:
            yield from _missed(floors, rows[name], name)
        else:
            yield notes.FloorOutsideProfile(skill=name)


def _missed(floors: Floors, scores: tables.Scores, skill: str) -> Iterator[Finding]:
    for name in tables.RATES:
        limit, value, is_ceiling = getattr(floors, name), scores.rate(name), name == "misuse_rate"
        if limit is None:
            continue
        if value is None:
            # A skill that never loaded was never misused.
            if not (is_ceiling and skill):
                yield notes.FloorUnmeasured(score=name, skill=skill)
        elif value > limit if is_ceiling else value < limit:
            yield notes.FloorMissed(score=name, skill=skill, value=value, limit=limit)


def against_baseline(project: Project, run: Run, before: Snapshot) -> Iterator[Finding]:
    now = run.now
    diff = compare(before, now, run.left_out)
    yield from (notes.LostScore(case=key, case_hash=now.results[key].case.hash) for key in diff.lost)
    yield from (notes.Departed(case=case.id, case_hash=case.hash) for case in project.departed)
    yield from project.unseen_changes
    renames = [(old.name, old.key) for old in before.library if old.renamed_to]
    if found := tuple((old, new) for old, new in renames if old not in project.settings.renamed):
        yield notes.Renamed(names=found)
    limit = project.settings.max_token_growth
    if limit is not None and diff.token_change is not None and before.identity == now.identity:
        # The cases that were left out count as unchanged, so that a few cases cannot fail what all would pass.
        others = sum(before.results[key].usage.total for key in run.left_out if key in before.results)
        if (growth := (diff.tokens_after - diff.tokens_before) / (diff.tokens_before + others)) > limit:
            yield notes.TokenGrowth(growth=growth, limit=limit)
    if run.upgraded or before.identity.proxy:
        return
    if (days := (date.today() - date.fromisoformat(before.date)).days) > QUARTER_DAYS:
        yield notes.OldBaseline(days=days)
    if before.served_model and now.served_model != before.served_model:
        yield notes.ServedModelChanged(was=before.served_model, now=now.served_model)
