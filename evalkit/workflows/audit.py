"""All that bears on the verdict besides regressions: errors, floors, limits and the baseline's health."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import date

from evalkit._util.errors import place
from evalkit._util.text import count, listed, percent
from evalkit.config.settings import Floors, Settings
from evalkit.core.results import Findings, Notice, Run, Snapshot
from evalkit.project.load import Project
from evalkit.scoring import tables
from evalkit.scoring.compare import compare

_QUARTER_DAYS = 92


def about_project(project: Project, gated: bool) -> Iterator[Notice]:
    before = project.baseline if gated else None
    skill_files = {skill.file for skill in before.library} if before else set()
    case_files = {result.case.file for result in before.results.values()} if before else set()
    for error in project.broken:
        stopped = error.file in skill_files
        lead = "a skill has stopped loading" if stopped else "a skill was left out"
        yield Notice(level="fail" if stopped else "warning", text=f"{lead}: {error}")
    for skipped in project.skipped:
        if skipped.broken:
            stopped = skipped.file in case_files
            lead = "cases of the baseline can no longer be read" if stopped else "not read"
            text = f"{lead}: {place(skipped.file, skipped.line)}: {skipped.reason}"
            yield Notice(level="fail" if stopped else "warning", text=text)
    if gated and project.settings.lock:
        from evalkit.store.lock import lock_problems

        yield from (Notice(level="fail", text=problem) for problem in lock_problems(project))
    if (host := project.settings.host) and project.settings.router_name not in ("agent", host):
        yield Notice(level="warning", text=f"only the agent router lists skills as {host} does. Use --router agent.")
    yield from (Notice(level="warning", text=note) for note in project.notes)


def about_run(run: Run, settings: Settings) -> Iterator[Notice]:
    results = run.now.results.values()
    errors = Counter(result.outcome.error for result in results if result.outcome.error)
    for error, times in errors.most_common(3):
        share = "" if times == errors.total() else f"; in {times:,}"
        yield Notice(level="unmeasured", text=f"{count(errors.total(), 'case')} errored{share}: {error}")
    if not results and not run.shard:
        text = "no case ran. `evalkit cases` says what was read and skipped, and `evalkit init` starts a suite."
        yield Notice(level="unmeasured", text=text)
    elif results and not errors and all(r.outcome.path is None and r.outcome.completion is None for r in results):
        yield Notice(level="unmeasured", text="this router can make none of the cases' checks. Use a model.")
    for text, times in Counter(event.text for r in results for event in r.trace.of("unavailable")[:1]).most_common(3):
        yield Notice(level="warning", text=f"the task was not measured in {count(times, 'case')}: {text}")
    if (
        not settings.judge
        and not run.now.identity.proxy
        and (rubrics := sum(bool(r.case.expect.rubric) for r in results))
    ):
        yield Notice(
            level="info", text=f"the rubrics of {count(rubrics, 'case')} are not measured. Pass --judge MODEL."
        )
    if run.shard:
        yield Notice(level="info", text="shard {} of {}: `evalkit merge` gives the verdict.".format(*run.shard))
    elif run.left_out:
        text = f"partial run: {count(len(run.left_out), 'case')} left out, and floors are not checked."
        yield Notice(level="info", text=text)
    else:
        yield from _floors(run.now, settings)
    if run.before and run.findings:
        yield from _about_gate(run, run.before, run.findings, settings)


def _floors(now: Snapshot, settings: Settings) -> Iterator[Notice]:
    if settings.floors != Floors():
        yield from _missed(settings.floors, tables.totals(now), "")
    rows = tables.by_skill(now) if settings.skill_floors else {}
    for name, floors in settings.skill_floors.items():
        if name == "*":
            for skill, row in rows.items():
                if skill not in settings.skill_floors:
                    yield from (notice for notice in _missed(floors, row, f" of {skill}") if notice.level == "fail")
        elif name in rows:
            yield from _missed(floors, rows[name], f" of {name}")
        else:
            text = f"{name} has a floor, but is not in this profile. Take it out of the profile's `skill_floors`."
            yield Notice(level="unmeasured", text=text)


def _missed(floors: Floors, row: tables.Row, whose: str) -> Iterator[Notice]:
    for name in tables.RATES:
        limit, value, upper = getattr(floors, name), row[name], name == "misuse_rate"
        if limit is None:
            continue
        if value is None:
            # A skill that never loaded was never misused.
            if not (upper and whose):
                yield Notice(level="unmeasured", text=f"{name}{whose} has a floor, but no case measured it.")
        elif value > limit if upper else value < limit:
            side = "above its limit" if upper else "below its floor"
            yield Notice(level="fail", text=f"{name}{whose} is {percent(value)}, {side} of {percent(limit)}.")


def _about_gate(run: Run, before: Snapshot, findings: Findings, settings: Settings) -> Iterator[Notice]:
    diff = compare(before, run.now, run.left_out)
    if findings.drifted:
        yield Notice(
            level="unmeasured",
            text=f"the model has drifted: the baseline's own skills now fail {count(len(findings.drifted), 'case')} "
            f"that they passed ({listed(findings.drifted)}). No edit is at fault. Re-baseline: evalkit check --upgrade",
        )
    if unjudged := sorted(set(findings.unjudged)):
        why = f": {findings.error}" if findings.error else "."
        yield Notice(
            level="unmeasured", text=f"{count(len(unjudged), 'case')} could not be confirmed ({listed(unjudged)}){why}"
        )
    if diff.lost:
        text = f"{count(len(diff.lost), 'case')} lost a score that the baseline has ({listed(diff.lost)}). "
        yield Notice(level="unmeasured", text=text + "Restore the check, or accept them with a reason.")
    if diff.removed:
        yield Notice(
            level="info", text=f"gone since the baseline: {count(len(diff.removed), 'case')} ({listed(diff.removed)})."
        )
    was, now = before.library, run.now.library
    added = {skill.description: skill.name for skill in now if skill.name not in was}
    for old in (skill for skill in was if skill.name not in now and skill.name not in settings.renamed):
        if new := added.get(old.description):
            line = f"renamed = {{{json.dumps(old.name, ensure_ascii=False)} = {json.dumps(new, ensure_ascii=False)}}}"
            yield Notice(level="warning", text=f"if {new} is {old.name} renamed, say so in the config: {line}")
    growth, limit = diff.token_change, settings.max_token_growth
    if limit is not None and growth is not None and growth > limit and not run.upgraded:
        yield Notice(level="fail", text=f"tokens grew by {percent(growth)}, past max_token_growth of {percent(limit)}.")
    if run.upgraded or before.identity.proxy:
        return
    if (age := (date.today() - date.fromisoformat(before.date)).days) > _QUARTER_DAYS:
        yield Notice(level="warning", text=f"the baseline is {age} days old. Refresh it: evalkit check --upgrade")
    if before.served_model and run.now.served_model != before.served_model:
        text = f"the server now answers as {run.now.served_model}, but as {before.served_model} in the baseline. "
        yield Notice(level="warning", text=text + "Re-baseline: evalkit check --upgrade")
