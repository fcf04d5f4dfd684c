"""Every finding but a regression, in words. Each says what was seen, and what to do about it."""

import json
from collections.abc import Iterable, Sequence
from shlex import quote
from typing import Any

from msgspec import structs

from evalkit._util.errors import place
from evalkit._util.text import count, listed, percent
from evalkit.core import notes
from evalkit.core.findings import Drifted, Finding, Gain, Level, Regression, Unjudged, Unstable
from evalkit.core.run import Run
from evalkit.report.report import Notice

_TOLD_TOGETHER = (Drifted, Unjudged, notes.LostScore, notes.Departed, notes.Weakened)
"""There is one of these for each case, and one notice for all of a kind."""


def all_notices(run: Run) -> list[Notice]:
    """Moved probes are left out, as a report has a part for them."""
    decision = run.decision
    notices = notices_of(each for each in (*decision.blocking, *decision.other) if not isinstance(each, notes.Moved))
    by_reason: dict[str, list[Finding]] = {}
    for finding, waiver in decision.waived:
        if not isinstance(finding, notes.Moved):
            by_reason.setdefault(waiver.reason, []).append(finding)
    notices += [notice for reason, findings in by_reason.items() for notice in _waived(findings, reason)]
    return [structs.replace(notice, standing=_is_standing(notice, run)) for notice in notices]


def _is_standing(notice: Notice, run: Run) -> bool:
    if notice.kind in (notes.NoBaselineYet.__name__, notes.Unprobed.__name__):
        return notice.level == "info" and not notice.waived
    # A pull request may have brought its own waivers and known gaps, and its reviewer must see them.
    if run.before is None or run.invocation.base:
        return False
    if notice.waived:
        return notice.kind in (notes.Unread.__name__, notes.FloorMissed.__name__)
    return notice.kind in (notes.RubricsIgnored.__name__, notes.KnownGaps.__name__)


def notices_of(findings: Iterable[Finding]) -> list[Notice]:
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        if not isinstance(finding, Regression | Unstable | Gain | notes.Sensitivity | notes.Probed):
            groups.setdefault(finding.kind if isinstance(finding, _TOLD_TOGETHER) else id(finding), []).append(finding)
    return [
        Notice(
            level=first.level,
            text=_of_cases(group) if isinstance(first, _TOLD_TOGETHER) else _text(first),
            skill=first.skill if isinstance(first, notes.SpoiledDescription) else "",
            kind=first.kind,
        )
        for group in groups.values()
        for first in group[:1]
    ]


def _waived(findings: list[Finding], reason: str) -> list[Notice]:
    told = []
    if cases := [found.case for found in findings if isinstance(found, Regression)]:
        told.append(
            Notice(
                level="info",
                text=f"approved regression in {listed(cases, 10)}: {reason}",
                kind="Regression",
                waived=True,
            )
        )
    for notice in notices_of(findings):
        what = notice.text.partition(_REMEDY)[0]
        level: Level = "warning" if notice.kind == notes.Unread.__name__ else "info"
        told.append(Notice(level=level, text=f"{what} Let through: {reason}.", kind=notice.kind, waived=True))
    return told


_REMEDY = " To go on: "
"""Starts the part of a notice that no longer applies once its finding is waived."""


def _of_cases(group: Sequence[Any]) -> str:
    cases, ids = count(len(group), "case"), listed(sorted(each.case for each in group))
    match group[0]:
        case Drifted():
            return (
                f"the model has drifted: the baseline's own skills now fail {cases} that they passed ({ids}). "
                "No edit to a skill is at fault. If you changed the settings or the endpoint, that may be. "
                "Re-baseline: evalkit check --upgrade"
            )
        case Unjudged(error=error):
            return f"{cases} could not be confirmed ({ids})" + (f": {error}" if error else ".")
        case notes.LostScore():
            remedy = "restore the check, or accept with a reason"
            return f"{cases} lost a score that the baseline has ({ids}).{_REMEDY}{remedy}."
        case notes.Departed():
            return (
                f"the suite no longer has {cases} of the baseline ({ids}). The gate replays such a case until "
                '`evalkit accept --reason "..."` retires it.'
            )
    each = [f"{w.case} ({'removed' if w.removed else 'weakened or reworded'}, {place(w.file, w.line)})" for w in group]
    return (
        f"{cases} removed or weakened: {listed(each, 10)}."
        f"{_REMEDY}restore them, or have a maintainer run the check with --approve."
    )


def _text(note: Finding) -> str:
    text = (
        _of_reading(note)
        or _of_measuring(note)
        or _of_limits(note)
        or _of_baseline(note)
        or _of_pull_request(note)
        or _of_probes(note)
    )
    assert text, f"{note.kind} has no wording"
    return text


def _of_reading(note: Finding) -> str | None:
    match note:
        case notes.Unread(what="skill"):
            lead = "a skill has stopped loading" if note.guarded else "a skill was left out"
            lead += f", and so {count(note.cases, 'case')} cannot run" if note.cases else ""
            return f"{lead}: {place(note.file, note.line)}: {note.problem}"
        case notes.Unread(what="file"):
            lead = "cases of the baseline can no longer be read" if note.guarded else "not read"
            return f"{lead}: {place(note.file, note.line)}: {note.problem}"
        case notes.Unread():
            problem = note.problem if note.problem.endswith((".", "?")) else f"{note.problem}."
            return f"{count(note.cases, 'case')} cannot be used, such as {place(note.file, note.line)}: {problem}"
        case notes.VariantUnmeasured():
            return (
                f"{note.file} changed and was not measured, as the agent sees {note.seen}.{_REMEDY}"
                "accept it with a reason, or add a profile that names its folder under `skills`."
            )
        case notes.VariantGone():
            return f"{note.file} was a copy or translation of {note.skill}, and is gone or is now another skill."
        case notes.MaybeArchived():
            return (
                f"{note.skill} has moved into {note.folder}, which may be an archive, and was measured as live."
                f"{_REMEDY}if it is live, accept it with a reason. If not, list the folder under `exclude`."
            )
        case notes.OrphanBaseline():
            return (
                f"reports/baselines/{note.profile}.json belongs to no profile, so what it guards was not checked. "
                "If the profile has a new name, give the file that name. If it is gone, delete the file."
            )
        case notes.ProfileUnchecked(has_baseline=True):
            return f"the profile {note.profile} was not checked, as a flag chose the agent."
        case notes.ProfileUnchecked():
            return f"the profile {note.profile} has no baseline, so it was not checked."
        case notes.Remark():
            return note.text
        case notes.HostIgnored():
            return f"only the agent router lists skills as {note.host} does. Use --router agent."
        case notes.ModelIgnored():
            return f"the model {note.model} was not asked, as the router is {note.router}. Drop `router` to measure it."
    return None


def _of_measuring(note: Finding) -> str | None:
    match note:
        case notes.Errors():
            share = "" if note.cases == note.of else f"; in {note.cases:,}"
            return f"{count(note.of, 'case')} errored{share}: {note.error}"
        case notes.NoCases():
            return "no case ran. `evalkit cases` says what was read and skipped, and `evalkit init` starts a suite."
        case notes.NothingCheckable():
            return "this router can make none of the cases' checks. Use a model."
        case notes.TaskUnmeasured():
            return f"the task was not measured in {count(note.cases, 'case')}: {note.why}"
        case notes.StartersOnly():
            remedy = "Add queries as users type them, or run `evalkit init --model MODEL`."
            return f"only starters expect {listed(note.skills)}, and they catch only gross damage. {remedy}"
        case notes.RubricsIgnored():
            return f"the rubrics of {count(note.cases, 'case')} are not measured. Pass --judge MODEL."
        case notes.HostSample():
            return f"a host runs a sample of {note.size} cases. Pass --all-cases for the other {note.passed_over:,}."
        case notes.Partial():
            return f"partial run: {count(note.left_out, 'case')} left out, and floors are not checked."
        case notes.Shard():
            return f"shard {note.index} of {note.total}: `evalkit merge` gives the verdict."
        case notes.MissingShards():
            return f"of {note.total} shards, these are missing: {listed(list(map(str, note.missing)), 10)}."
        case notes.AdviceOnly():
            return (
                f"this is only a proxy's advice. The gate needs a run with {note.needed}, which a maintainer can start."
            )
        case notes.BeyondProxy():
            return (
                f"a model would see the change to {listed(note.skills)}, and the keyword proxy cannot clear it. "
                'Measure it with a model (--model), or set router = "lexical" in evalkit.toml to rely on the proxy.'
            )
        case notes.Recorded(replies=0):
            return "nothing was recorded, as no model replied."
        case notes.Recorded():
            return f"recorded {note.replies:,} replies. Commit {note.file}."
    return None


def _of_limits(note: Finding) -> str | None:
    match note:
        case notes.FloorMissed():
            side = "above its limit" if note.value > note.limit else "below its floor"
            return f"{_score(note.score, note.skill)} is {percent(note.value)}, {side} of {percent(note.limit)}."
        case notes.FloorUnmeasured():
            return f"{_score(note.score, note.skill)} has a floor, but no case measured it."
        case notes.FloorOutsideProfile():
            return f"{note.skill} has a floor, but is not in this profile. Take it out of the profile's `skill_floors`."
        case notes.LockMismatch():
            return note.problem
        case notes.TokenGrowth():
            return f"tokens grew by {percent(note.growth)}, past max_token_growth of {percent(note.limit)}."
    return None


def _score(name: str, skill: str) -> str:
    return f"{name} of {skill}" if skill else name


def _of_baseline(note: Finding) -> str | None:
    match note:
        case notes.SpoiledDescription():
            return _spoiled(note)
        case notes.PooledLoss():
            whose = "the suite" if note.skill is None else note.skill or "the cases that expect no skill"
            return (
                f"{whose} fell as a whole, from {percent(note.old.rate)} to {percent(note.new.rate)} on {note.score} "
                f"({note.old.trials:,} and {note.new.trials:,} trials of {count(len(note.cases), 'case')})."
            )
        case notes.ThinCounts():
            return (
                f"the baseline has only {count(note.trials, 'trial')} of most cases, so the new model could lose up "
                "to half of a skill unseen. Each accepted check of an edit adds trials, as does an --upgrade to the "
                "old model itself."
            )
        case notes.KnownGaps():
            failing = f"{count(len(note.failing), 'known gap')}, marked xfail: {listed(note.failing)}."
            passing = f"Marked xfail, but passed this time: {listed(note.passing)}."
            return " ".join([*([failing] if note.failing else []), *([passing] if note.passing else [])])
        case notes.ConflictedBaseline():
            return "the baseline has merge conflicts, and both sides were read. `evalkit accept` resolves them."
        case notes.Renamed():
            old = json.dumps(note.names[0][0], ensure_ascii=False)
            return (
                f"taken as renamed, with their cases: {listed([f'{was} to {now}' for was, now in note.names], 20)}. "
                f'If one was deleted instead, say so in the config: renamed = {{{old} = ""}}'
            )
        case notes.Guests():
            return f"tried with {count(len(note.skills), 'skill')} of another pack: {listed(note.skills)}."
        case notes.OldBaseline():
            return f"the baseline is {note.days} days old. Refresh it: evalkit check --upgrade"
        case notes.ServedModelChanged():
            return (
                f"the server now answers as {note.now}, but as {note.was} in the baseline. "
                "Re-baseline: evalkit check --upgrade"
            )
        case notes.OtherBaseline():
            return f"not compared with the baseline, which is from {note.was}, not {note.now}."
        case notes.NewlyFailing():
            return (
                f"{count(len(note.cases), 'case')} newly failing ({listed(note.cases)}). "
                "Only `evalkit check` can tell that from noise."
            )
    return None


def _of_pull_request(note: Finding) -> str | None:
    match note:
        case notes.SettingsIgnored():
            return (
                f"this change to the config is not measured until it is merged: {listed(note.keys)}. "
                "Run `evalkit check` without --base to try it."
            )
        case notes.Behind():
            return f"this branch is behind {note.base}, so the merge of the two was judged."
        case notes.NoSharedHistory():
            return (
                f"this clone has no commit that the branch shares with {note.base}, so the branch was judged as it is "
                "and not as merged. Fetch the history: git fetch --unshallow"
            )
        case notes.Untouched():
            return (
                f"nothing was measured for this change. The target branch has no result to reuse for "
                f"{count(note.left_out, 'case')}, which `evalkit check` there would run."
            )
        case notes.CodeNotRun():
            return (
                "this change edits the router's own code, which --base does not run. "
                "A maintainer who has read it can have it measured with --run-code."
            )
        case notes.NoBaselineYet():
            return "the target branch has no baseline, so its skills were measured now, on this change's cases."
        case notes.FirstBaseline():
            stale = "" if note.current else " Skills or cases have changed since, which the next check will measure."
            return (
                f"this change adds the first baseline, from {note.identity}: {note.passes.passed:,} of "
                f"{count(note.passes.trials, 'case')} pass. It guards every change after this one.{stale}"
            )
        case notes.ProfileRemoved():
            return (
                f"this change takes away the profile {note.profile}, or its baseline."
                f"{_REMEDY}restore it, or have a maintainer run the check with --approve."
            )
    return None


def _of_probes(note: Finding) -> str | None:
    match note:
        case notes.Moved():
            return f"the change to {note.edited} takes queries from {note.source}."
        case notes.Unprobed(unsettled=True):
            return (
                f"probes suggest that the change to {note.skill} takes queries, and that was not settled: {note.why}."
            )
        case notes.Unprobed():
            text = f"the change to {note.skill} was {'only partly' if note.kept else 'not'} probed: {note.why}."
            remedy = "give it cases, have it probed, or accept with a reason"
            return text if note.guarded or note.cut_short else f"{text} It has no cases either.{_REMEDY}{remedy}."
    return None


def _spoiled(note: notes.SpoiledDescription) -> str:
    cases = count(note.cases, "case")
    if note.crowded:
        problem = (
            f"now matches the {cases} of {note.crowded} {note.share:.0%} as well as that skill's own does, "
            f"up from {note.earlier_share:.0%}.{_REMEDY}narrow it"
        )
    else:
        problem = f"keeps {note.share:.0%} of its match with its {cases}.{_REMEDY}say again what it is for"
    return f'the description of {note.skill} {problem}, or `evalkit accept --skill {quote(note.skill)} --reason "..."`.'
