"""From what the tests proved to regressions, and to the losses that blame must explain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from evalkit.core.findings import Basis, Drifted, Findings, Regression
from evalkit.core.notes import PooledLoss
from evalkit.core.outcome import SCORES, Score, Tally
from evalkit.gate.blame import Loss
from evalkit.gate.experiment import Witness
from evalkit.gate.stored import Fall
from evalkit.gate.subjects import Subject
from evalkit.gate.suspicions import Suspicion

_OVERSTATED = 0.15
"""A test stops when the old library looks its best, so this share of a partial loss is taken to be its luck."""


def of_edits(proved: Sequence[Suspicion]) -> Iterator[tuple[Loss, list[PooledLoss]]]:
    """Each case is in one loss at most: that of its narrowest suspicion."""
    told: set[Subject] = set()
    for suspicion in proved:
        subjects = [track.subject for track in suspicion.proved_with if track.subject not in told]
        if not subjects:
            continue
        told.update(subjects)
        score = _main_score(subjects, suspicion.score)
        old, new = _fresh(subjects, score)
        named = _showing_it_most({subject: _fresh([subject], score) for subject in subjects})
        regressions = [_regression(s, score, suspicion.scope, suspicion.p, *sides) for s, sides in named.items()]
        pooled = [] if suspicion.scope == "case" else [_pooled(suspicion.scope, score, subjects, old, new)]
        yield _loss(regressions, subjects, score), pooled


def of_falls(falls: Sequence[Fall], basis: Literal["model", "record", "drift"]) -> Findings:
    findings = Findings()
    for fall in falls:
        score = fall.score
        fresh = {
            s: (s.anchor_counts if basis == "drift" and s.on_anchor else s.all_today).tally(score)
            for s in fall.subjects
        }
        named = _showing_it_most({subject: (subject.stored.tally(score), fresh[subject]) for subject in fall.subjects})
        if basis == "drift":
            findings = findings.stating(*(Drifted(case=subject.case.id) for subject in named))
            continue
        findings = findings.stating(*(_regression(s, score, basis, fall.p, *sides) for s, sides in named.items()))
        if fall.scope != "case":
            findings = findings.noting(_pooled(fall.scope, score, fall.subjects, fall.stored, fall.fresh))
    return findings


def _regression(subject: Subject, score: Score, basis: Basis, p: float | None, old: Tally, new: Tally) -> Regression:
    before, today = subject.stored.plus(subject.anchor_counts), subject.all_today
    others = [other for other in subject.scores if other != score]
    return Regression.shown_by(
        subject.failing(score),
        score,
        basis,
        p=p,
        old=old,
        new=new,
        also_broken=tuple(other for other in others if before.tally(other).rate - today.tally(other).rate > 0.6),
        also_failed=tuple(other for other in others if today.tally(other).failed),
    )


def _pooled(scope: str, score: Score, subjects: Sequence[Subject], old: Tally, new: Tally) -> PooledLoss:
    skill = subjects[0].case.group if scope == "skill" else None
    return PooledLoss(skill=skill, score=score, cases=tuple(each.case.id for each in subjects), old=old, new=new)


def _fresh(subjects: Sequence[Subject], score: Score) -> tuple[Tally, Tally]:
    """The fresh trials on the anchors, and on today's library."""

    def total(tallies: list[Tally]) -> Tally:
        return Tally(sum(tally.passed for tally in tallies), sum(tally.trials for tally in tallies))

    old = total([subject.anchor_counts.tally(score) for subject in subjects])
    return old, total([subject.today_counts.tally(score) for subject in subjects])


def _main_score(subjects: Sequence[Subject], proved: Score) -> Score:
    """A wrong path brings misuse or a failed task with it, and either may be proved first. The path is the news."""

    def gap(score: Score) -> float:
        old, new = _fresh(subjects, score)
        return old.rate - new.rate

    return SCORES[0] if gap(SCORES[0]) >= max(0.01, gap(proved) / 2) else proved


def _showing_it_most(sides: dict[Subject, tuple[Tally, Tally]]) -> dict[Subject, tuple[Tally, Tally]]:
    """The cases that did worse. A pool's proof may weigh its trials so that none stands out, and one is still named."""
    gaps = {subject: old.rate - new.rate for subject, (old, new) in sides.items()}
    worse = {subject: sides[subject] for subject, gap in gaps.items() if gap > 0 and sides[subject][1].failed}
    worst = max(gaps, key=gaps.__getitem__)
    return worse or {worst: sides[worst]}


def _loss(regressions: list[Regression], subjects: Sequence[Subject], score: Score) -> Loss:
    """The witnesses are the cases that were tried in pairs, and that share the commonest anchor."""
    tried = [subject for subject in subjects if subject.on_anchor and subject.on_today]
    tried = [subject for subject in tried if subject.anchor_counts.tally(score).rate >= 0.5] or tried or list(subjects)
    [(anchor, _)] = Counter(subject.anchor for subject in tried).most_common(1)
    witnesses = [subject for subject in tried if subject.anchor is anchor]
    old, new = _fresh(witnesses, score)
    old_rate, new_rate = ((tally.passed + 0.5) / (tally.trials + 1) for tally in (old, new))
    old_rate -= _OVERSTATED * max(0, old_rate - new_rate) * new_rate
    new_rate = min(new_rate, 0.96 * old_rate)
    reached = {name for s in witnesses for each in (s.first, *s.on_anchor, *s.on_today) for name in each.trace.reached}
    return Loss(regressions, [Witness(s.case, score, old_rate, new_rate) for s in witnesses], anchor, reached, old)
