"""Compare two snapshots case by case. This says what differs, not whether it is noise."""

from dataclasses import dataclass, field

from evalkit.core.results import Result, Snapshot
from evalkit.scoring.outcome import SCORES, Outcome, Score


@dataclass
class Diff:
    """Lists of case ids."""

    regressed: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    still_failing: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    """The same id, but another query or expectation."""
    removed: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    """A score that the baseline had is no longer measured."""
    tokens_before: int = 0
    tokens_after: int = 0
    """Over the cases that both measured."""

    @property
    def token_change(self) -> float | None:
        return self.tokens_after / self.tokens_before - 1 if self.tokens_before and self.tokens_after else None


def broken_scores(before: Outcome, after: Outcome) -> list[Score]:
    return [score for score in SCORES if before.good(score) and after.good(score) is False]


def counterpart(before: Snapshot, result: Result) -> Result | None:
    """The earlier result of the very same case, if it has one that was measured."""
    old = before.results.get(result.case.id)
    return old if old and old.case.hash == result.case.hash and not old.outcome.error else None


def compare(before: Snapshot, after: Snapshot, left_out: list[str]) -> Diff:
    diff = Diff()
    for key, result in after.results.items():
        if (old := counterpart(before, result)) is None:
            known = key in before.results and not before.results[key].outcome.error
            (diff.changed if known else diff.new).append(key)
            continue
        if result.outcome.error:
            continue
        diff.tokens_before += old.usage.total
        diff.tokens_after += result.usage.total
        gone = any(old.outcome.good(s) is not None and result.outcome.good(s) is None for s in SCORES)
        fewer_checks = result.outcome.not_applicable > old.outcome.not_applicable
        if (gone or fewer_checks) and result.outcome.path is not False and not result.trace.of("too long"):
            diff.lost.append(key)
        if broken_scores(old.outcome, result.outcome):
            diff.regressed.append(key)
        elif result.outcome.status == "failed":
            diff.still_failing.append(key)
        elif old.outcome.status == "failed" and key not in diff.lost[-1:]:
            diff.fixed.append(key)
    diff.removed = sorted(before.results.keys() - after.results.keys() - set(left_out))
    return diff
