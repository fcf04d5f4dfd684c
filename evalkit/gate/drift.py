"""Has the model changed under the baseline? Then the anchors themselves no longer earn their counts."""

from collections import Counter
from collections.abc import Collection, Sequence

from evalkit.core.evidence import Counts
from evalkit.gate.stored import CountsTest, Fall
from evalkit.gate.subjects import Subject, Table
from evalkit.scoring.stats import stratified_fisher

_BUDGET_SHARE = 0.3
"""Drift has this much of an error budget, beside the edit's."""
_SIGN_IN_FIRST_TRIALS, _SIGN_ON_ANCHORS = 0.1, 0.002
_TELLING_TRIALS = 4


async def find_drift(subjects: Sequence[Subject], edited: Collection[Subject], table: Table) -> list[Fall]:
    """For a case that is not `edited`, today's library is the anchor."""
    quiet = _has_no_noise(subjects)
    on_today = [subject for subject in subjects if subject not in edited]
    on_anchor = [subject for subject in subjects if subject in edited]
    whole_skills: list[Subject] = []
    if not (pooled := _fell_broadly(on_anchor)):
        whole_skills = _of_collapsed_skills(on_anchor)
        on_anchor = [subject for subject in on_anchor if subject not in whole_skills]
        # On a noisy model, a collapse from a trial or two is most likely a hopeless case that once got lucky.
        on_anchor = [s for s in on_anchor if _collapsed(s) and (quiet or s.stored.trials >= _TELLING_TRIALS)]
    stage = "Testing for drift"
    return [
        *await CountsTest(on_today, table, stage, _BUDGET_SHARE, trust_thin_counts=quiet).run(),
        *await CountsTest(on_anchor, table, stage, _BUDGET_SHARE, quiet, on_anchor=True, pooled=pooled).run(),
        *await CountsTest(whole_skills, table, stage, _BUDGET_SHARE, quiet, on_anchor=True).run(),
    ]


def _of_collapsed_skills(subjects: Sequence[Subject]) -> list[Subject]:
    """The cases of each skill in which several collapsed, and most. Luck seldom does that."""
    sizes = Counter(subject.case.group for subject in subjects)
    collapsed = Counter(subject.case.group for subject in subjects if _collapsed(subject))
    return [s for s in subjects if collapsed[s.case.group] > max(1, sizes[s.case.group] // 2)]


def _fell_broadly(subjects: Sequence[Subject]) -> bool:
    """The anchors' trials were made because cases looked bad, so they only raise the question."""
    for score in ("path", "completion"):
        own = [subject for subject in subjects if score in subject.scores]
        first = stratified_fisher((*s.stored.tally(score), *Counts.of(s.first.outcome).tally(score)) for s in own)
        anchors = stratified_fisher((*s.stored.tally(score), *s.anchor_counts.tally(score)) for s in own)
        if first < _SIGN_IN_FIRST_TRIALS and anchors < _SIGN_ON_ANCHORS:
            return True
    return False


def _collapsed(subject: Subject) -> bool:
    """It never failed, and now its anchor has not passed."""
    sides = ((subject.stored.tally(score), subject.anchor_counts.tally(score)) for score in subject.scores)
    return any(stored.failed == 0 and fresh.trials > 0 and fresh.passed == 0 for stored, fresh in sides)


def _has_no_noise(subjects: Sequence[Subject]) -> bool:
    """If no case has both passed and failed on one library, or begun to pass, luck explains nothing."""
    for subject in subjects:
        for score in subject.scores:
            stored, *fresh = (side.tally(score) for side in (subject.stored, subject.anchor_counts, subject.all_today))
            if any(tally.passed and tally.failed for tally in (stored, *fresh)) or fresh[0].rate > stored.rate:
                return False
    return True
