"""Set two snapshots side by side, case by case. This says what differs, not whether it is noise."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from evalkit.core.case import Case
from evalkit.core.outcome import SCORES, broken_scores
from evalkit.core.results import Result, Snapshot


def matched(records: Collection[Result], cases: Sequence[Case], judged: bool = False) -> dict[str, Result]:
    """Earlier results by the ids that their cases have today.

    A case is known by what it asks, since its id can change with its file. A record that matches no case has left
    the suite: it gets a `former_id`, and a new id if today's suite uses its old one. Unless rubrics are `judged`,
    a case stays the same case whatever its rubric says.
    """
    by_id = {case.id: case for case in cases}
    found = {r.case.id: r for r in records if r.case.id in by_id and by_id[r.case.id].hash == r.case.hash}
    found = {key: _of(record, by_id[key]) for key, record in found.items()}
    waiting = [
        record for record in records if record.case.id not in found or by_id[record.case.id].hash != record.case.hash
    ]
    if not waiting:
        return found
    exact = {case.hash: case for case in reversed(cases) if case.id not in found}
    unjudged = {case.without_rubrics().hash: case for case in exact.values()}
    still_asked = {record.case.hash for record in found.values()}
    for record in waiting:
        old = record.case
        twin = exact.get(old.hash)
        if twin is None and not (judged or record.trace.of("judge")):
            twin = unjudged.get(old.without_rubrics().hash)
        if twin and twin.id not in found:
            found[twin.id] = _of(record, twin)
        elif old.hash not in still_asked:
            key = f"{old.id}.was-{old.hash[:6]}" if old.id in by_id else old.id
            found[key] = _of(record, old.edited(id=key, former_id=old.former_id or old.id))
        still_asked.add(old.hash)
    return found


def _of(record: Result, case: Case) -> Result:
    return replace(record, case=case, trace=replace(record.trace, case=case.id))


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
    token_change: float | None = None


def compare(before: Snapshot, after: Snapshot, left_out: Collection[str] = ()) -> Diff:
    diff = Diff()
    earlier_ids = {r.case.former_id or key for key, r in before.results.items() if not r.outcome.error}
    for key, result in after.results.items():
        if (old := before.counterpart(result)) is None:
            (diff.changed if key in earlier_ids else diff.new).append(key)
            continue
        if result.outcome.error:
            continue
        diff.tokens_before += old.usage.total
        diff.tokens_after += result.usage.total
        lost = _lost_a_score(old, result)
        if lost:
            diff.lost.append(key)
        if broken_scores(old.outcome, result.outcome):
            diff.regressed.append(key)
        elif result.outcome.status == "failed":
            diff.still_failing.append(key)
        elif old.outcome.status == "failed" and not lost:
            diff.fixed.append(key)
    in_the_suite = {*left_out, *(key for key, result in after.results.items() if not result.case.former_id)}
    diff.removed = sorted(key for key, old in before.results.items() if (old.case.former_id or key) not in in_the_suite)
    if diff.tokens_before and diff.tokens_after:
        diff.token_change = diff.tokens_after / diff.tokens_before - 1
    return diff


def _lost_a_score(old: Result, new: Result) -> bool:
    if new.outcome.path is False or new.trace.of("too long"):
        return False
    if any(old.outcome.good(score) is not None and new.outcome.good(score) is None for score in SCORES):
        return True
    was_judged = bool(old.trace.of("judge"))
    return new.outcome.unchecked > old.outcome.unchecked or (was_judged and not new.trace.of("judge"))
