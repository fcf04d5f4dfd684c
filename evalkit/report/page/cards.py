"""The page's cards: one for each edit, with all that it did and its words once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalkit._util.text import listed
from evalkit.core.run import Run
from evalkit.core.skill import LISTED_FIELDS, Skill
from evalkit.report import story
from evalkit.report.causes import Cause, Loss, causes
from evalkit.report.page.words import word_diff
from evalkit.report.report import BlameRow, MoveRow, Notice, RegressionRow, Report
from evalkit.report.wording import of

Document = dict[str, Any]

_MOST_EDITS = 40
_WITH_NO_EDIT = {"new": "New or changed cases", "model": "The new model", "record": "The router's code"}


@dataclass
class _Card:
    skills: set[str]
    causes: list[Cause] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def cards(run: Run, result: Report) -> list[Document]:
    """Those that fail the gate first."""
    moves = result.probes.moves if result.probes else []
    found = [
        _Card(cause.skills, [cause]) for cause in causes([*result.regressions, *result.waived, *result.advice], moves)
    ]
    found += [_Card({notice.skill}, notices=[notice]) for notice in result.notices if notice.skill]
    findings = {case.id: case.finding for case in result.cases if case.finding}
    return sorted((_card(run, card, findings) for card in _joined(found)), key=lambda card: not card["fails"])


def other_edits(run: Run, told: Iterable[str]) -> list[Document]:
    """The skills that differ from the baseline's and have no card, the first few with the words that changed."""
    if not run.before:
        return []
    edits: list[Document] = []
    for name in sorted({*run.now.library.by_key, *run.before.library.by_key}.difference(told)):
        old, new = _versions(run, name)
        if not (old and new and old.hash == new.hash):
            change = "added" if not old else "deleted" if not new else "edited"
            edits.append(
                {"skill": name, "change": change, "fields": _diff(run, name) if len(edits) < _MOST_EDITS else []}
            )
    return edits


def _joined(found: list[_Card]) -> list[_Card]:
    """Cards that share a skill become one, so edits that harm only together are told together."""
    joined: list[_Card] = []
    for card in found:
        first, *others = [*(earlier for earlier in joined if earlier.skills & card.skills), card]
        if not others:
            joined.append(card)
        for other in others:
            first.skills |= other.skills
            first.causes += other.causes
            first.notices += other.notices
        joined = [each for each in joined if all(each is not other for other in others)]
    return joined


def _card(run: Run, card: _Card, findings: dict[str, Any]) -> Document:
    skills = sorted(card.skills)
    told: list[Document] = [
        {
            "blames": cause.blames,
            "note": cause.note,
            "losses": [
                _loss(part, kind) for loss in cause.losses for kind, part in _by_finding(loss, findings).items()
            ],
            "moves": [_move(move) for move in cause.moves],
        }
        for cause in card.causes
    ]
    fails = [any(effect["kind"] == "regression" for effect in (*cause["losses"], *cause["moves"])) for cause in told]
    guilty = [
        b for cause, failed in zip(card.causes, fails, strict=True) if failed or not any(fails) for b in cause.blames
    ]
    return {
        "title": _title(run, card),
        "skills": skills,
        "fails": any(fails) or any(notice.level == "fail" for notice in card.notices),
        "causes": [cause for _, cause in sorted(zip(fails, told, strict=True), key=lambda pair: not pair[0])],
        "notices": card.notices,
        "diffs": [
            {"skill": name, "fields": _diff(run, name, [b for b in guilty if b.skill == name])} for name in skills
        ],
    }


def _title(run: Run, card: _Card) -> str:
    if not card.skills:
        return _WITH_NO_EDIT.get(card.causes[0].losses[0][0].basis, "Losses with no single cause")
    if len(card.skills) > 1:
        return f"The edits to {listed(sorted(card.skills))}"
    [name] = card.skills
    old, new = _versions(run, name)
    return f"The edit to {name}" if old and new else f"The new skill {name}" if new else f"Deleting {name}"


def _by_finding(loss: Loss, findings: dict[str, Any]) -> dict[str, Loss]:
    parts: dict[str, Loss] = {}
    for found in loss:
        parts.setdefault(findings[found.case], []).append(found)
    return parts


def _loss(loss: Loss, kind: str) -> Document:
    return {
        "kind": kind,
        "title": story.loss(loss),
        "score": loss[0].score,
        "remarks": story.remarks(loss),
        "cases": [{"id": found.case, "evidence": found.evidence, "undone": _undone(found)} for found in loss],
    }


def _undone(found: RegressionRow) -> str:
    tallies = [of(blame.passes) for blame in found.blame if blame.passes.trials]
    return f"With the edit undone, {' and '.join(tallies)} trials passed." if tallies else ""


def _move(move: MoveRow) -> Document:
    kind = "effect" if not move.fails else "waived" if move.reason else "regression"
    return {"from": move.source, "to": move.to, "queries": move.queries, "kind": kind, "remarks": story.grounds(move)}


def _versions(run: Run, name: str) -> tuple[Skill | None, Skill | None]:
    """A skill as the baseline has it and as it is now, across a change of name."""
    return run.before.library.by_key.get(name) if run.before else None, run.now.library.by_key.get(name)


def _diff(run: Run, name: str, blames: Sequence[BlameRow] = ()) -> list[Document]:
    """Each field that changed, word by word, with the blamed sentences marked."""
    old, new = _versions(run, name)
    compared = ("name", *LISTED_FIELDS, "body") if old and new else LISTED_FIELDS
    fields = []
    for part in compared:
        was, now = getattr(old, part, ""), getattr(new, part, "")
        if was != now:
            own = [blame for blame in blames if blame.field == part]
            before = [blame.text if blame.action == "removed" else blame.before for blame in own]
            after = [blame.text for blame in own if blame.action != "removed"]
            fields.append({"name": part, "pieces": word_diff(was, now, before, after)})
    return fields
