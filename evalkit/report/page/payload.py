"""The data that the page's scripts draw, in JSON blocks that the browser parses only when it needs them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from evalkit.core.outcome import Status
from evalkit.core.results import Result
from evalkit.core.run import Run
from evalkit.report import changes
from evalkit.report.page.cards import cards, other_edits
from evalkit.report.report import CaseRow, Report
from evalkit.report.shown import as_shown
from evalkit.scoring.checks import checks, wanted_skills
from evalkit.scoring.tables import Pick, picks
from evalkit.scoring.upkeep import Fault, faults

_CASES_PER_BLOCK = 500
_LONG_TEXT = 120
_SENT_IN_ANOTHER_FORM = ("cases", "causes", "regressions", "waived", "advice")


class Row(NamedTuple):
    """What the list needs to show, search and filter a case.

    What it is counted with comes from the functions that did the counting, so a number opens exactly its cases.
    """

    id: str
    kind: str
    query: str
    later: list[str]
    """The user's other messages."""
    wanted: str
    expected: list[str]
    named: list[str]
    """The other skills that it stands in for, allows or forbids."""
    loaded: list[str]
    status: Status
    cause: str
    why: str
    change: str | None
    picks: list[Pick]
    faults: list[tuple[str, Fault]]
    lucky: bool
    forbid_only: bool
    tokens: int
    file: str
    tags: list[str]


def payload(run: Run, result: Report) -> Iterator[tuple[str, Any]]:
    """Each block's id and value. data.js reads them."""
    summary = {key: value for key, value in asdict(result).items() if key not in _SENT_IN_ANOTHER_FORM}
    told = cards(run, result)
    summary |= {
        "cards": told,
        "edits": other_edits(run, (name for card in told for name in card["skills"])),
        "causes": list(result.causes),
        "change_names": changes.NAMES,
        "change_groups": changes.groups(result),
        "row_fields": Row._fields,
        "cases_per_block": _CASES_PER_BLOCK,
    }
    yield "summary", summary
    shown = list(zip(as_shown(run).results.values(), result.cases, strict=True))
    yield "rows", [_row(now, case) for now, case in shown]
    details = _Details(run)
    for number, start in enumerate(range(0, len(shown), _CASES_PER_BLOCK)):
        yield f"details-{number}", [details.of(*each) for each in shown[start : start + _CASES_PER_BLOCK]]
    yield "texts", list(details.texts)


def _row(result: Result, row: CaseRow) -> Row:
    case, outcome = result.case, result.outcome
    expects = [case.expect, *(turn.expect for turn in case.turns)]
    return Row(
        id=row.id,
        kind=row.kind,
        query=row.query,
        later=[turn.query for turn in case.turns],
        wanted=" → ".join(wanted_skills(expect) for expect in expects if expect.routes) or "any skill",
        expected=case.expected,
        named=[name for expect in expects for name in (*expect.instead, *expect.forbid)],
        loaded=outcome.loaded,
        status=outcome.status,
        cause=outcome.cause,
        why=outcome.error or outcome.detail,
        change=changes.of(row),
        picks=picks(result),
        faults=[] if row.finding == "unstable" else list(faults(result).items()),
        lucky=outcome.lucky,
        forbid_only=case.expect.skills is None and bool(case.expect.forbid),
        tokens=result.usage.total,
        file=case.file,
        tags=case.tags,
    )


class _Details:
    """The checks and traces of each case, with every long text swapped for its place in `texts`."""

    def __init__(self, run: Run) -> None:
        self.texts: dict[str, str] = {}
        self._before = run.before.results if run.before else {}
        self._upgraded = run.upgraded.results if run.upgraded else {}

    def of(self, now: Result, row: CaseRow) -> dict[str, Any]:
        case = now.case
        detail: dict[str, Any] = {"now": self._trial(now), "line": case.line, "print": now.fingerprint}
        if case.repeat or case.context or case.attachments or case.inferred:
            attachments = [(name, self._ref(text)) for name, text in case.attachments.items()]
            detail["given"] = case.repeat, case.context, attachments, case.inferred
        if case.expect.allow:
            detail["allowed"] = case.expect.allow
        if row.finding == "unsettled":
            detail["gate"] = row.why
        # Where the pick is all that a case checks, its row has said everything.
        if (
            case.turns
            or case.expect.task_checks
            or case.expect.rubric
            or now.trace.of("arguments")
            or now.outcome.completion is not None
        ):
            detail["checks"] = checks(now)
        # An earlier trace that came to the same outcome would double the file and explain nothing.
        for key, results in (("before", self._before), ("upgraded", self._upgraded)):
            other = results.get(case.id)
            if other and (other.outcome != now.outcome or row.finding):
                outcome = other.outcome
                told = {"status": outcome.status, "cause": outcome.cause, "why": outcome.error or outcome.detail}
                detail[key] = self._trial(other) | told
        return detail

    def _trial(self, result: Result) -> dict[str, Any]:
        events = [
            event if len(event.text) < _LONG_TEXT else replace(event, text="", ref=self._ref(event.text))
            for event in result.trace.events
        ]
        trial: dict[str, Any] = {"trace": replace(result.trace, case="", library="", events=events)}
        if result.reused or result.passes or result.reason:
            trial |= {"reused": result.reused, "passes": result.passes, "reason": result.reason}
        return trial

    def _ref(self, text: str) -> str:
        return self.texts.setdefault(text, str(len(self.texts)))
