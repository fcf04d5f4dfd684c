"""The data that the page's scripts draw, in JSON blocks that the browser parses only when it needs them."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict, replace

from evalkit.core.results import Result
from evalkit.core.run import Run
from evalkit.core.skill import LISTED_FIELDS, Skill
from evalkit.report.page.words import word_diff
from evalkit.report.report import BlameRow, RegressionRow, Report
from evalkit.report.story import grouped, loss

_CASES_PER_BLOCK = 500
_LONG_TEXT = 120
_MOST_EDITS = 40
_SENT_IN_ANOTHER_FORM = ("cases", "causes", "regressions", "waived", "advice")

Document = dict[str, Any]


def payload(run: Run, result: Report) -> Iterator[tuple[str, Any]]:
    """Each block's id and value. data.js reads them."""
    summary = {key: value for key, value in asdict(result).items() if key not in _SENT_IN_ANOTHER_FORM}
    summary |= {
        **_findings(run, result),
        "causes": list(result.causes),
        "edits": _edits(run),
        "cases_per_block": _CASES_PER_BLOCK,
    }
    yield "summary", summary
    results, cases = list(run.now.results.values()), result.cases
    yield "rows", [_row(now, case.change) for now, case in zip(results, cases, strict=True)]
    details = _Details(run)
    for number, start in enumerate(range(0, len(results), _CASES_PER_BLOCK)):
        yield f"details-{number}", [details.of(now) for now in results[start : start + _CASES_PER_BLOCK]]
    yield "texts", list(details.texts)


def _row(result: Result, change: str | None) -> tuple[object, ...]:
    """What the list needs to show, search and filter a case."""
    case, tokens = result.case, result.usage.total
    return case.id, case.kind, case.query, case.expect, result.outcome, change, tokens, case.file, case.tags


class _Details:
    """The traces of each case, with every long text swapped for its place in `texts`."""

    def __init__(self, run: Run) -> None:
        findings = run.findings
        self.texts: dict[str, str] = {}
        self._before = run.before.results if run.before else {}
        self._upgraded = run.upgraded.results if run.upgraded else {}
        self._confirmed = findings.typical
        self._judged = findings.cases

    def of(self, now: Result) -> dict[str, Any]:
        case = now.case
        detail: dict[str, Any] = {"now": self._trial(now), "line": case.line, "print": now.fingerprint}
        if case.repeat or case.context or case.attachments or case.inferred:
            attachments = [(name, self._ref(text)) for name, text in case.attachments.items()]
            detail["given"] = case.repeat, case.context, attachments, case.inferred
        # An earlier trace that came to the same outcome would double the file and explain nothing.
        for key, results in (("before", self._before), ("upgraded", self._upgraded)):
            other = results.get(case.id)
            if other and (other.outcome != now.outcome or case.id in self._judged):
                detail[key] = self._trial(other) | {"outcome": other.outcome}
        confirmed = self._confirmed.get(case.id)
        if confirmed and confirmed.trace != now.trace:
            detail["confirmed"] = self._trial(confirmed) | {"outcome": confirmed.outcome}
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


def _findings(run: Run, result: Report) -> Document:
    """Regressions and advice in groups. One edit often explains many groups, so they refer to it by number."""
    numbers: dict[tuple[str, ...], int] = {}
    blames: list[Document] = []

    def number(blame: BlameRow) -> int:
        key = blame.skill, blame.field, blame.text, blame.before
        if key not in numbers:
            numbers[key] = len(blames)
            blames.append(asdict(blame) | {"fields": _blamed_fields(run, blame)})
        return numbers[key]

    def told(group: list[RegressionRow]) -> Document:
        cases = [(f.case, f.evidence, f.note, [b.passes for b in f.blame]) for f in group]
        blamed = [number(blame) for blame in group[0].blame]
        return {"title": loss(group), "score": group[0].score, "blamed": blamed, "cases": cases}

    groups = {
        key: [told(group) for group in grouped(getattr(result, key))] for key in ("regressions", "waived", "advice")
    }
    return groups | {"blames": blames}


def _blamed_fields(run: Run, blame: BlameRow) -> list[Document]:
    old, new = _versions(run, blame.skill)
    sentences = (blame.text, "") if blame.action == "removed" else (blame.before, blame.text)
    # With no one sentence to blame, the fault may lie anywhere in the edit, the body included.
    whole = old and new and old.body != new.body and not blame.field
    names = dict.fromkeys((*LISTED_FIELDS, "body" if whole else blame.field))
    return [
        _field(name, old, new, *(sentences if blame.field == name else ()))
        for name in names
        if getattr(old, name, "") or getattr(new, name, "")
    ]


def _edits(run: Run) -> list[Document]:
    """The skills that differ from the baseline's, the first few with the words that changed."""
    if not run.before:
        return []
    names = {*run.now.library.by_key, *run.before.library.by_key}
    edits: list[Document] = []
    for name in sorted(names):
        old, new = _versions(run, name)
        if old and new and old.hash == new.hash:
            continue
        compared = ("name", *LISTED_FIELDS, "body") if old and new else LISTED_FIELDS
        changed = [field for field in compared if getattr(old, field, "") != getattr(new, field, "")]
        fields = [_field(field, old, new) for field in changed] if len(edits) < _MOST_EDITS else []
        change = "added" if not old else "deleted" if not new else "edited"
        edits.append({"skill": name, "change": change, "fields": fields})
    return edits


def _versions(run: Run, name: str) -> tuple[Skill | None, Skill | None]:
    """A skill as the baseline has it and as it is now, across a change of name."""
    return run.before.library.by_key.get(name) if run.before else None, run.now.library.by_key.get(name)


def _field(name: str, old: Skill | None, new: Skill | None, *sentences: str) -> Document:
    return {"name": name, "pieces": word_diff(getattr(old, name, ""), getattr(new, name, ""), *sentences)}
