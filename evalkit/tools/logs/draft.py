"""Choose which logged requests become draft cases."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from evalkit._util.digest import digest
from evalkit._util.secrets import mask
from evalkit.core.case import Case, Expect, WrittenCase, safe_id
from evalkit.tools.logs.tally import Candidate, Tally, wording

TAG = "imported"


class Draft(NamedTuple):
    case: WrittenCase
    origin: Candidate


def choose_drafts(tally: Tally, existing: Sequence[Case], limit: int) -> tuple[list[Draft], Counter[str]]:
    """Up to `limit` for each skill and for none, and how many requests were passed over for each reason.

    Drafts that still await review count against the limit, so importing a log twice adds nothing.
    """
    had = {wording(mask(case.query or "")) for case in existing}
    ids = {case.id for case in existing}
    taken = Counter(tuple(case.expected[:1]) for case in existing if case.unreviewed and TAG in case.tags)
    drafts: dict[str, Draft] = {}
    passed_over = tally.passed_over.copy()
    for found in sorted(tally.candidates.values(), key=lambda each: (not each.opening, -sum(each.picks.values()))):
        picks = max(found.picks, key=found.picks.__getitem__)
        if taken[picks[:1]] >= limit and wording(found.query) not in had:
            passed_over["over the limit"] += 1
            continue
        case = _case(found, picks)
        # Two queries may differ only in a secret, and a reviewer may have reworded a draft but kept its id.
        if (key := wording(case.query or "")) in had or case.id in ids:
            passed_over["already a case"] += 1
        elif key in drafts:
            passed_over["repeats"] += 1
        else:
            taken[picks[:1]] += 1
            drafts[key] = Draft(case, found)
    return sorted(drafts.values(), key=lambda draft: draft.case.expect.skills or []), passed_over


def _case(found: Candidate, picks: tuple[str, ...]) -> WrittenCase:
    """The first pick is the routing decision. Later loads may follow from its body, so they are only allowed."""
    query = mask(found.query)
    disputed = len({each[:1] for each in found.picks}) > 1
    return WrittenCase(
        id=f"{safe_id(picks[0]) if picks else 'none'}-{TAG}-{digest(wording(query), length=8)}",
        query=query,
        expect=Expect(skills=list(picks[:1]), allow=list(picks[1:])),
        tags=[TAG, found.source, *["follow-up"] * (not found.opening), *["disputed"] * disputed],
    )
