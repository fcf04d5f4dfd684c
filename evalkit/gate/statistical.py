"""The policy under a noisy router. docs/gate.md has the method.

Stored counts choose what to run, and only fresh pairs of trials convict an edit. Counts that have gone stale can
therefore cost calls, but cannot raise a false alarm.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import median

from evalkit.core.evidence import Counts, Trials
from evalkit.core.findings import Findings, Gain, Regression, State, Unjudged, Unstable
from evalkit.core.notes import PooledLoss, Sensitivity, ThinCounts
from evalkit.core.outcome import Tally, broken_scores
from evalkit.core.results import Result, Sampler, Snapshot, typical
from evalkit.core.router import View
from evalkit.core.skill import Library
from evalkit.gate import gains, losses, newcomers
from evalkit.gate.blame import assign_blame
from evalkit.gate.drift import find_drift
from evalkit.gate.edits import SkillChange, skill_changes
from evalkit.gate.effort import GLANCE, Effort
from evalkit.gate.experiment import Experiments
from evalkit.gate.odds import SKILL_LOSS, SUITE_LOSS
from evalkit.gate.paired import PairedTest
from evalkit.gate.stored import CountsTest
from evalkit.gate.subjects import Subject, Table, TrialNumbers

_THIN_BELOW = 2
_CLEARLY = 0.65
"""A stored outcome is replaced once this share of the trials goes against it."""


@dataclass
class StatisticalPolicy:
    view: View
    effort: Effort

    async def judge(self, before: Snapshot, now: Snapshot, sampler: Sampler, *, blame: bool = True) -> Findings:
        subjects = self._subjects(before, now)
        table = Table(sampler, now.library, TrialNumbers(before, now, "edits"))
        edited = self._feeling_an_edit(subjects, now.library)

        paired = PairedTest([subject for subject in subjects if subject in edited], table)
        await paired.run()
        proved = list(losses.of_edits(paired.proved))
        findings = Findings(notes=tuple(note for _, notes in proved for note in notes))
        findings = findings.stating(*(found for loss, _ in proved for found in loss.regressions))

        findings = await self._against_counts(_unexplained(subjects, findings), edited, now, table) | findings
        findings = findings.stating(*await _failing_newcomers(_unexplained(subjects, findings), table))
        if blame:
            hopeful = [
                s for s in _unexplained(subjects, findings) if s in edited and not s.is_new and s.effort is not GLANCE
            ]
            findings = findings.stating(*await gains.find_gains(hopeful, table))
            experiments = Experiments(sampler, table.numbers.next)
            blamed = await assign_blame(
                [loss for loss, _ in proved], now.library, self.view, experiments, before.library
            )
            findings = findings.stating(*blamed)
        return _concluded(subjects, edited, findings).noting(*self._sensitivity(paired))

    async def judge_model(self, before: Snapshot, upgraded: Snapshot, sampler: Sampler) -> Findings:
        subjects = [replace(s, effort=self.effort) for s in self._subjects(before, upgraded) if s.record]
        table = Table(sampler, upgraded.library, TrialNumbers(before, upgraded, "model"))
        falls = await CountsTest(subjects, table, "Trying the new model").run()
        # A new baseline starts from these trials, whatever the old one said.
        findings = _concluded(subjects, set(), losses.of_falls(falls, "model"))
        usual = {subject.case.id: typical([subject.first, *subject.on_today]) for subject in subjects}
        stored = median(subject.stored.trials for subject in subjects) if subjects else _THIN_BELOW
        return replace(findings, typical=usual).noting(
            *([ThinCounts(trials=int(stored))] if stored < _THIN_BELOW else [])
        )

    def _subjects(self, before: Snapshot, now: Snapshot) -> list[Subject]:
        subjects = []
        for result in now.results.values():
            if result.reused or result.outcome.error:
                continue
            record = before.counterpart(result)
            evidence = record and record.evidence
            stored = evidence.counts if evidence else Counts.of(record.outcome) if record else Counts()
            anchor = before.anchors.get(evidence.anchor, before.library) if evidence else before.library
            judged_already = record and record.fingerprint == result.fingerprint
            subjects.append(Subject(result, record, stored, anchor, GLANCE if judged_already else self.effort))
        return subjects

    def _feeling_an_edit(self, subjects: Sequence[Subject], today: Library) -> set[Subject]:
        """Those for which today's library is not the same as their anchor."""

        @cache
        def changes(anchor: Library) -> list[SkillChange]:
            return skill_changes(anchor, today, self.view)

        @cache
        def changed_for_all(anchor: Library) -> bool:
            return any(change.bears_on_every_case for change in changes(anchor))

        def feels_one(subject: Subject) -> bool:
            if not subject.stored.trials and any(key not in subject.anchor.by_key for key in subject.case.expected):
                return False  # it is for a new skill, and could never have passed before
            reached = {*subject.first.trace.reached, *(subject.record.trace.reached if subject.record else ())}
            return changed_for_all(subject.anchor) or any(change.key in reached for change in changes(subject.anchor))

        return set(filter(feels_one, subjects))

    async def _against_counts(
        self, subjects: list[Subject], edited: set[Subject], now: Snapshot, table: Table
    ) -> Findings:
        """What no edit to a skill explains: a change to the router's code, or drift in the model."""
        known = [subject for subject in subjects if not (subject.is_new or subject.cannot_be_judged)]
        other_code = {s for s in known if s.record and s.record.evidence and s.record.evidence.code != now.code}
        of_code = await CountsTest([s for s in known if s in other_code], table, "Confirming").run()

        same_code = [subject for subject in known if subject not in other_code]
        return losses.of_falls(await find_drift(same_code, edited, table), "drift") | losses.of_falls(of_code, "record")

    def _sensitivity(self, paired: PairedTest) -> list[Sensitivity]:
        """From the trials that were really made, and not from those that a typical suite would get."""
        effort = self.effort
        if all(subject.effort is GLANCE for subject in paired.tracks):
            return []

        def least_seen(scope: str, looked_for: float) -> float | None:
            pools = [each for each in paired.suspicions if each.scope == scope and each.score == "path"]
            trials = [sum(t.new.trials for t in pool.tracks if t.is_worth_running(pool.scope)) for pool in pools]
            usual = median(trials) if trials else 0
            return max(looked_for, effort.failures_to_notice / usual) if usual > effort.failures_to_notice else None

        unguarded = sum(
            not any(track.odds.rate > effort.guarded_above for track in own if track.score != "misuse")
            for own in paired.tracks.values()
        )
        skill, suite = least_seen("skill", SKILL_LOSS), least_seen("suite", SUITE_LOSS)
        return [Sensitivity(case=effort.sees_case_loss, skill=skill, suite=suite, unguarded=unguarded)]


def _unexplained(subjects: Sequence[Subject], findings: Findings) -> list[Subject]:
    pooled = {key for note in findings.notes if isinstance(note, PooledLoss) for key in note.cases}
    return [subject for subject in subjects if subject.case.id not in findings.cases and subject.case.id not in pooled]


async def _failing_newcomers(subjects: Sequence[Subject], table: Table) -> list[Regression]:
    new = [s for s in subjects if s.is_new and not s.case.xfail and s.first.outcome.scored]
    found = []
    for subject in await newcomers.failing_newcomers(new, table):
        shown = next(each for each in (subject.first, *subject.on_today) if each.outcome.failing)
        old = Tally(sum(each.outcome.held for each in subject.on_anchor), len(subject.on_anchor))
        found.append(
            Regression.shown_by(shown, shown.outcome.failing[0], "new", old=old, new=newcomers.passing(subject))
        )
    return found


def _concluded(subjects: Sequence[Subject], edited: set[Subject], findings: Findings) -> Findings:
    """With a state for each other case that needs one, and with what `accept` is to store."""
    states: list[State] = []
    usual: dict[str, Result] = {}
    trials: dict[str, Trials] = {}
    failures: dict[str, Result] = {}
    for subject in subjects:
        key, state = subject.case.id, findings.cases.get(subject.case.id)
        if subject.cannot_be_judged and not isinstance(state, Regression):
            states.append(Unjudged(case=key, error=subject.errors[-1]))
            continue
        if state is None and _got_worse_at_first(subject):
            old = Tally(sum(each.outcome.held for each in subject.on_anchor), len(subject.on_anchor))
            states.append(Unstable(case=key, old=old, new=newcomers.passing(subject)))
        mended = (
            subject in edited
            and not isinstance(state, Regression)
            and gains.is_mended(subject, isinstance(state, Gain))
        )
        # Where today's library is the anchor, its trials are the anchor's.
        on_anchor = subject.anchor_counts if subject in edited else subject.today_counts
        trials[key] = Trials(on_anchor=on_anchor, on_today=subject.all_today, mended=mended, effort=subject.effort.name)
        if isinstance(state, Regression):
            if (failure := subject.failing(state.score)) is not subject.first:
                failures[key] = failure
            today = [subject.first, *subject.on_today]
            mostly_fails = subject.all_today.tally(state.score).rate < 0.5
            usual[key] = failure if mostly_fails else typical(today)
        elif mended or isinstance(state, Gain) or _record_is_untypical(subject):
            usual[key] = typical([subject.first, *subject.on_today])
    return replace(findings.stating(*states), typical=usual, trials=trials, failures=failures)


def _got_worse_at_first(subject: Subject) -> bool:
    if subject.record and not subject.is_new:
        return bool(broken_scores(subject.record.outcome, subject.first.outcome))
    return bool(subject.first.outcome.failing) and not subject.case.xfail


def _record_is_untypical(subject: Subject) -> bool:
    """Whether all that is known of the case goes against its stored outcome. Near half and half, it stays as it is."""
    if subject.record is None or subject.is_new:
        return True
    known = subject.stored.plus(subject.anchor_counts).plus(subject.all_today)
    for score in subject.scores:
        rate = known.tally(score).rate
        against = 1 - rate if subject.record.outcome.good(score) else rate
        if against >= _CLEARLY:
            return True
    return False
