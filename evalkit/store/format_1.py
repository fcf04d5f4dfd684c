"""Bring what the first release stored up to date."""

import re
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from evalkit._util.shapes import Data
from evalkit.config.credentials import storable
from evalkit.core.findings import Drifted, Finding, Findings, Level, Regression, State, Unjudged, Unstable, Waiver
from evalkit.core.notes import Remark
from evalkit.core.outcome import Tally
from evalkit.core.results import Result
from evalkit.core.router import Identity

_SEARCHES = {
    "No single edit": "no single edit",
    "The loss is spread": "no single edit",
    "No single sentence": "no single sentence",
    "These edits harm": "only together",
    "None of the edits": "too many",
    "The search for": "stopped",
}


class Notice(Data):
    level: Level
    text: str


class StoredFindings(Data):
    regressions: list[dict[str, Any]] = field(default_factory=list)
    advice: list[dict[str, Any]] = field(default_factory=list)
    unstable: dict[str, str] = field(default_factory=dict)
    unjudged: list[str] = field(default_factory=list)
    error: str = ""
    drifted: list[str] = field(default_factory=list)
    confirmed: dict[str, Result] = field(default_factory=dict)


def identity(stored: Identity) -> Identity:
    return replace(stored, parameters=storable(stored.parameters))


def result(stored: Result) -> Result:
    """It counted the checks that could not be made together with the statements that no judge had seen."""
    unjudged = 0 if stored.trace.of("judge") else sum(len(step.expect.rubric) for step in stored.case.steps)
    return replace(stored, outcome=replace(stored.outcome, unchecked=max(0, stored.outcome.not_applicable - unjudged)))


def waivers(results: dict[str, Result]) -> tuple[Waiver, ...]:
    """A reason stood beside its case."""
    accepted = (each for each in results.values() if each.reason and each.outcome.failing)
    return tuple(Regression.shown_by(r, r.outcome.failing[0], "case").waiver(r.reason) for r in accepted)


def findings(stored: StoredFindings | None, notices: list[Notice], results: dict[str, Result]) -> Findings:
    """Notices were sentences already. Those that only put the cases' states into words are worded again."""
    stored = stored or StoredFindings()
    states: list[State] = [Unstable(case=key, **_tallies(told)) for key, told in stored.unstable.items()]
    states += [Unjudged(case=key, error=stored.error) for key in stored.unjudged]
    states += [Drifted(case=key) for key in stored.drifted]
    states += [_regression(each, results, advice=True) for each in stored.advice]
    states += [_regression(each, results, advice=False) for each in stored.regressions]
    worded_again = re.compile(r"the model has drifted|[\d,]+ cases? could not be confirmed")
    notes: list[Finding] = [Remark(text=n.text, severity=n.level) for n in notices if not worded_again.match(n.text)]
    return Findings(notes=tuple(notes), typical=stored.confirmed).stating(*states)


def _tallies(told: str) -> dict[str, Any]:
    tallies = [Tally(int(passed), int(trials)) for passed, trials in re.findall(r"(\d+) of (\d+)", told)]
    return dict(zip(("new", "old"), tallies, strict=False))


def _regression(stored: dict[str, Any], results: dict[str, Result], advice: bool) -> Regression:
    note = stored.get("note", "")
    search = next((ending for start, ending in _SEARCHES.items() if note.startswith(start)), "")
    added = {"advice": advice, "search": search, "error": note.partition("stopped: ")[2]}
    return msgspec.convert(stored | added | {"case_hash": results[stored["case"]].case.hash}, Regression)
